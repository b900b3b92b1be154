"""Where each kind of store is, and how to sign in to it. docs/stores.md describes each setting."""

from typing import Self

from pydantic import AnyHttpUrl, Field, FilePath, model_validator

from common.settings import Environment

GOOGLE_URL = "https://storage.googleapis.com"


class S3Settings(Environment):
    s3_url: AnyHttpUrl
    s3_region: str
    s3_bucket: str
    s3_access_key: str | None = None
    s3_secret_key: str | None = Field(None, repr=False)
    s3_path_style: bool = True
    s3_tls_skip_verify: bool = False
    s3_ssec_encryption_key: str | None = Field(None, repr=False)

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if bool(self.s3_access_key) != bool(self.s3_secret_key):
            raise ValueError("P_S3_ACCESS_KEY and P_S3_SECRET_KEY: set both or neither")
        if self.s3_ssec_encryption_key:
            raise ValueError(
                "P_S3_SSEC_ENCRYPTION_KEY: customer-provided keys are not supported; "
                "unset it and turn on the bucket's default encryption"
            )
        return self


class AzureSettings(Environment):
    azr_url: AnyHttpUrl
    azr_account: str
    azr_container: str
    azr_access_key: str | None = Field(None, repr=False)
    azr_client_id: str | None = None
    azr_client_secret: str | None = Field(None, repr=False)
    azr_tenant_id: str | None = None

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        principal = self.azr_client_id, self.azr_client_secret, self.azr_tenant_id
        if any(principal) and not all(principal):
            raise ValueError(
                "P_AZR_CLIENT_ID, P_AZR_CLIENT_SECRET and P_AZR_TENANT_ID: set all three or none"
            )
        return self


class GcsSettings(Environment):
    gcs_bucket: str
    gcs_url: AnyHttpUrl = AnyHttpUrl(GOOGLE_URL)
    gcs_key_file: FilePath | None = None
    gcs_tls_skip_verify: bool = False

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.gcs_tls_skip_verify:
            raise ValueError(
                "P_GCS_TLS_SKIP_VERIFY: the query engine always verifies this store's "
                "certificate; unset it and name the certificate's authority in SSL_CERT_FILE"
            )
        return self
