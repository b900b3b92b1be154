"""Stores that cannot be installed, and a stranger, as small servers on loopback."""

import asyncio
import hashlib
import itertools
import re
import threading
import time
from base64 import b64encode, urlsafe_b64decode
from collections import Counter, defaultdict
from contextlib import contextmanager
from http.client import HTTPConnection
from xml.sax.saxutils import escape

from aiohttp import web
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from deploy.processes import free_port

PAGE_KEYS = 1000


@contextmanager
def serving(stand_in):
    app = web.Application(client_max_size=2**27)
    app.router.add_route("*", "/{bucket}{slash:/?}{key:.*}", stand_in.handle)
    loop, port = asyncio.new_event_loop(), free_port()
    runner = web.AppRunner(app, shutdown_timeout=1)
    loop.run_until_complete(runner.setup())
    loop.run_until_complete(web.TCPSite(runner, "127.0.0.1", port).start())
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    stand_in.url = f"http://127.0.0.1:{port}"
    try:
        yield stand_in
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.run_until_complete(runner.cleanup())
        loop.close()


def error(status, code):
    return web.Response(status=status, text=f"<Error><Code>{code}</Code></Error>")


class Website:
    async def handle(self, request):
        return web.Response(text="<h1>Welcome</h1>")


class Ceph:
    """MinIO with the ways of some Ceph gateways: a quoted ETag fails, and deletes need an MD5."""

    def __init__(self, minio_port):
        self._minio_port = minio_port

    async def handle(self, request):
        body, headers = await request.read(), request.headers
        if '"' in headers.get("If-Match", ""):
            return error(412, "PreconditionFailed")
        md5 = b64encode(hashlib.md5(body).digest()).decode()
        if "delete" in request.query and headers.get("Content-MD5") != md5:
            return error(400, "MissingContentMD5")
        return await asyncio.to_thread(self._forward, request, body)

    def _forward(self, request, body):
        minio = HTTPConnection("127.0.0.1", self._minio_port, timeout=60)
        try:
            minio.request(request.method, request.raw_path, body, dict(request.headers))
            reply = minio.getresponse()
            headers = [pair for pair in reply.getheaders() if pair[0] != "Transfer-Encoding"]
            return web.Response(status=reply.status, headers=headers, body=reply.read() or None)
        finally:
            minio.close()


class Google:
    """Cloud Storage's XML API: signed tokens, generations, and a pause between writes to a name.

    As there, an ETag is the content's MD5, and a write ignores conditions on it.
    """

    def __init__(self):
        self._key = rsa.generate_private_key(65537, 2048)
        self._buckets, self._pauses, self._written = {}, {}, {}
        self._generations = itertools.count(1_800_000_000_000_000)
        self._parts = defaultdict(dict)
        self.throttled = Counter()

    @property
    def service_account(self):
        pem = self._key.private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.PKCS8,
            serialization.NoEncryption(),
        )
        return {"client_email": "a@example.com", "private_key": pem.decode(), "private_key_id": "1"}

    def create_bucket(self, name, pause_s):
        self._buckets[name], self._pauses[name] = {}, pause_s

    async def handle(self, request):
        bucket, key = request.match_info["bucket"], request.match_info["key"]
        body, query = await request.read(), request.query
        if not self._is_signed(request.headers.get("Authorization", "")):
            return error(403, "AccessDenied")
        if (objects := self._buckets.get(bucket)) is None:
            return error(404, "NoSuchBucket")
        if not key:
            return self._list(objects, query)
        if "uploads" in query:
            upload = f"<UploadId>{next(self._generations)}</UploadId>"
            return web.Response(text=f"<Result>{upload}</Result>")
        if "partNumber" in query:
            self._parts[query["uploadId"]][int(query["partNumber"])] = body
            return web.Response(headers={"ETag": _etag(body)})
        if "uploadId" in query:
            parts = self._parts.pop(query["uploadId"])
            body = b"".join(parts[int(n)] for n in re.findall(rb"<PartNumber>(\d+)", body))
        if request.method in ("PUT", "POST"):
            return self._write(bucket, key, body, request.headers.get("x-goog-if-generation-match"))
        if key not in objects:
            return error(404, "NoSuchKey")
        if request.method == "DELETE":
            del objects[key]
            return web.Response(status=204)
        data, headers = objects[key]
        if "Range" not in request.headers:
            return web.Response(body=data, headers=headers)
        start, end, _ = request.http_range.indices(len(data))
        headers = headers | {"Content-Range": f"bytes {start}-{end - 1}/{len(data)}"}
        return web.Response(status=206, body=data[start:end], headers=headers)

    def _is_signed(self, authorization):
        signed, _, signature = authorization.removeprefix("Bearer ").encode().rpartition(b".")
        try:
            self._key.public_key().verify(
                urlsafe_b64decode(signature + b"=="), signed, padding.PKCS1v15(), hashes.SHA256()
            )
        except (InvalidSignature, ValueError):
            return False
        return True

    def _write(self, bucket, key, data, generation):
        objects, now = self._buckets[bucket], time.monotonic()
        if now < self._written.get((bucket, key), -1e9) + self._pauses[bucket]:
            self.throttled[bucket] += 1
            return error(429, "SlowDown")
        current = objects[key][1]["x-goog-generation"] if key in objects else "0"
        if generation not in (None, current):
            return error(412, "PreconditionFailed")
        headers = {
            "ETag": _etag(data),
            "Last-Modified": "Thu, 01 Jan 2026 00:00:00 GMT",
            "x-goog-generation": str(next(self._generations)),
        }
        objects[key], self._written[bucket, key] = (data, headers), now
        return web.Response(headers=headers, text=f"<Result><ETag>{_etag(data)}</ETag></Result>")

    def _list(self, objects, query):
        prefix, entries = query.get("prefix", ""), {}
        for key in sorted(key for key in objects if key.startswith(prefix)):
            name, slash, _ = key.removeprefix(prefix).partition("/")
            if slash and "delimiter" in query:
                folder = f"<Prefix>{escape(prefix + name)}/</Prefix>"
                entries[f"{prefix}{name}/"] = f"<CommonPrefixes>{folder}</CommonPrefixes>"
            else:
                entries[key] = (
                    f"<Contents><Key>{escape(key)}</Key><Size>{len(objects[key][0])}</Size>"
                    "<LastModified>2026-01-01T00:00:00Z</LastModified></Contents>"
                )
        names = [name for name in entries if name > query.get("continuation-token", "")]
        page = "".join(entries[name] for name in names[:PAGE_KEYS])
        if len(names) > PAGE_KEYS:
            page += f"<NextContinuationToken>{escape(names[PAGE_KEYS - 1])}</NextContinuationToken>"
        return web.Response(text=f"<ListBucketResult>{page}</ListBucketResult>")


def _etag(data):
    return f'"{hashlib.md5(data).hexdigest()}"'
