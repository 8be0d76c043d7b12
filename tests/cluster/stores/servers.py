"""Three stores on loopback, each behind a proxy, with clients of their own that bypass dtkspark."""

import base64
import hashlib
import hmac
import json
import os
import re
import sys
from contextlib import contextmanager
from email.utils import formatdate
from subprocess import DEVNULL
from urllib.parse import quote, urlencode
from urllib.request import ProxyHandler, Request, build_opener

import boto3
from pyarrow.fs import GcsFileSystem
from pyspark import cloudpickle

from tests.cluster.stores import tools
from tests.cluster.stores.proxy import Answer, proxy_for
from tests.spark.deployed.support import LOOPBACK, S3_SERVER, S3_SETTINGS, listening, started, wait_for

_ACCOUNT, _KEY = "tests", base64.b64encode(b"the key of a test account").decode()


class Store:
    """A subclass says how to start the server, reach it, fill it, and word its errors."""

    def __init__(self, port, proxy):
        self.direct, self.proxy, self.url = f"http://{LOOPBACK}:{port}", proxy, proxy.url()

    def __getstate__(self):
        """A rule may mention its store, for its errors."""
        return {}

    def spoil(self, rule=lambda request: None):
        """``rule`` gives for a request None, an ``Answer``, or a way to drop the connection."""
        self.proxy.follow(cloudpickle.dumps(rule))

    @classmethod
    @contextmanager
    def running(cls, folder):
        command, variables = cls.server()
        options = {"env": os.environ | variables, "cwd": folder, "stdout": DEVNULL, "stderr": DEVNULL}
        with started(command, **options) as process:
            [(_, port)] = wait_for(lambda: listening(process), process)
            with proxy_for(port) as proxy:
                yield cls(port, proxy)

    def send(self, method, path, body=b"", headers=()):
        request = Request(self.direct + path, body or None, dict(headers), method=method)
        with build_opener(ProxyHandler({})).open(request) as answer:
            return answer.read()


def _xml_error(status, code, **headers):
    body = f'<?xml version="1.0"?><Error><Code>{code}</Code><Message>By the test</Message></Error>'
    return Answer(status, body.encode(), {"content-type": "application/xml"} | headers)


class S3(Store):
    uri = "s3://{}"

    @classmethod
    def server(cls):
        return S3_SERVER, S3_SETTINGS

    @property
    def variables(self):
        return S3_SETTINGS | {"AWS_ENDPOINT_URL": self.url, "AWS_ENDPOINT_URL_S3": self.url}

    @property
    def client(self):
        keys = {"aws_access_key_id": "testing", "aws_secret_access_key": "testing"}
        return boto3.client("s3", "us-east-1", endpoint_url=self.direct, **keys)

    def create(self, bucket):
        self.client.create_bucket(Bucket=bucket)

    def put(self, bucket, key, data):
        self.client.put_object(Bucket=bucket, Key=key, Body=data)

    def keys(self, bucket):
        return {each["Key"] for each in self.client.list_objects_v2(Bucket=bucket).get("Contents", [])}

    def error(self, status):
        codes = {403: "AccessDenied", 429: "Throttling", 500: "InternalError", 503: "SlowDown"}
        return _xml_error(status, codes[status])


class Gcs(Store):
    uri = "gs://{}"

    @classmethod
    def server(cls):
        start = "start", "--host", LOOPBACK, "--port", 0, "--in-memory", "--quiet"
        return [sys.executable, "-m", "gcp_storage_emulator", *start], {
            "PYTHONPATH": str(tools.gcs_emulator())
        }

    @property
    def variables(self):
        return {"STORAGE_EMULATOR_HOST": self.url}

    def create(self, bucket):
        self.send_json("POST", "/storage/v1/b", {"name": bucket})

    def send_json(self, method, path, value):
        self.send(method, path, json.dumps(value).encode(), {"Content-Type": "application/json"})

    def put(self, bucket, key, data):
        address = self.direct.removeprefix("http://")
        client = GcsFileSystem(anonymous=True, scheme="http", endpoint_override=address)
        with client.open_output_stream(f"{bucket}/{key}", compression=None) as stream:
            stream.write(data)

    def keys(self, bucket):
        return {each["name"] for each in json.loads(self.send("GET", f"/storage/v1/b/{bucket}/o"))["items"]}

    def error(self, status):
        body = json.dumps({"error": {"code": status, "message": "By the test"}})
        return Answer(status, body.encode(), {"content-type": "application/json"})


class Azure(Store):
    uri = f"abfss://{{}}@{_ACCOUNT}.dfs.core.windows.net"

    @classmethod
    def server(cls):
        flags = "--disableTelemetry", "--inMemoryPersistence", "--skipApiVersionCheck", "--silent"
        command = [tools.azurite(), "--blobHost", LOOPBACK, "--blobPort", 0, *flags]
        return command, {"AZURITE_ACCOUNTS": f"{_ACCOUNT}:{_KEY}"}

    @property
    def variables(self):
        fields = f"AccountName={_ACCOUNT};AccountKey={_KEY};BlobEndpoint={self.url}/{_ACCOUNT};"
        return {"AZURE_STORAGE_CONNECTION_STRING": fields}

    def signed(self, method, path, body=b"", **query):
        path, kind = f"/{_ACCOUNT}/{quote(path)}", "application/octet-stream"
        ours = {
            "x-ms-blob-type": "BlockBlob",
            "x-ms-date": formatdate(usegmt=True),
            "x-ms-version": "2021-08-06",
        }
        lines = [method, "", "", str(len(body) or ""), "", kind, *[""] * 6, *map(":".join, ours.items())]
        lines += [f"/{_ACCOUNT}{path}", *map(":".join, sorted(query.items()))]
        signature = hmac.digest(base64.b64decode(_KEY), "\n".join(lines).encode(), hashlib.sha256)
        proof = f"SharedKey {_ACCOUNT}:{base64.b64encode(signature).decode()}"
        headers = ours | {"Content-Type": kind, "Authorization": proof}
        return self.send(method, f"{path}?{urlencode(query)}", body, headers)

    def create(self, bucket):
        self.signed("PUT", bucket, restype="container")

    def put(self, bucket, key, data):
        self.signed("PUT", f"{bucket}/{key}", data)

    def keys(self, bucket):
        listing = self.signed("GET", bucket, restype="container", comp="list")
        return set(re.findall("<Name>(.*?)</Name>", listing.decode()))

    def error(self, status):
        """Azure throttles with 503."""
        code = {403: "AuthorizationPermissionMismatch", 500: "InternalError"}.get(status, "ServerBusy")
        return _xml_error(503 if status == 429 else status, code, **{"x-ms-error-code": code})
