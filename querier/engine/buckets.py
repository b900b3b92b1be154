"""Let DataFusion read the bucket, at the address and with the credentials that the server uses."""

import os
from tempfile import NamedTemporaryFile
from urllib.parse import urlsplit

from datafusion import SessionContext
from datafusion.object_store import AmazonS3, GoogleCloud, MicrosoftAzure

from common.store.base import DirectAccess


def register(context: SessionContext, access: DirectAccess) -> None:
    """Some options have no argument, and can only be passed in the environment or in a file."""
    url, options = urlsplit(access.root_url), dict(access.options)
    match url.scheme:
        case "s3":
            os.environ.update(options)
            bucket = AmazonS3(url.netloc, allow_http=True)
        case "az":
            os.environ["AZURE_STORAGE_ENDPOINT"] = options.pop("endpoint")
            bucket = MicrosoftAzure(url.netloc, allow_http=True, **options)
        case "gs" if options:
            with NamedTemporaryFile(buffering=0) as key_file:  # Only its owner can read it.
                key_file.write(options["key"].encode())
                bucket = GoogleCloud(url.netloc, key_file.name)
        case "gs":
            bucket = GoogleCloud(url.netloc)
        case _:
            return
    context.register_object_store(f"{url.scheme}://", bucket, url.netloc)
