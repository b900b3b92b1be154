"""The OpenID Connect provider. docs/access.md describes each setting."""

from typing import Self

from pydantic import AnyHttpUrl, Field, model_validator

from common.settings import Environment, Seconds


class OidcSettings(Environment):
    oidc_issuer: AnyHttpUrl | None = None
    oidc_client_id: str = ""
    oidc_client_secret: str = Field("", repr=False)
    oidc_scope: str = "openid profile email offline_access"
    oidc_groups_claim: str = "groups"
    oidc_audience: str = ""
    oidc_recheck_interval: Seconds = 60
    oidc_groups_lifetime: Seconds = 30 * 24 * 3600

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        given = self.oidc_issuer, self.oidc_client_id, self.oidc_client_secret
        if any(given) and not all(given):
            raise ValueError(
                "P_OIDC_ISSUER, P_OIDC_CLIENT_ID and P_OIDC_CLIENT_SECRET: set all or none"
            )
        if "openid" not in self.oidc_scope.split():
            raise ValueError("P_OIDC_SCOPE: it must include openid")
        return self
