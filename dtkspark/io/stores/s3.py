"""Amazon S3, and the stores that speak its protocol."""

from __future__ import annotations

import os
import re
from configparser import Error as ConfigError
from configparser import RawConfigParser
from contextlib import suppress
from functools import cache

from pyarrow import fs as arrow_fs

from dtkspark.errors import DtkError
from dtkspark.io.stores import faults
from dtkspark.io.stores.base import Location
from dtkspark.io.stores.buckets import InBucket, check_bucket_name

ATTEMPTS = 6  # with random waits between them, of 15 seconds in all on average
_CONNECT_SECONDS = 5
_SILENCE_SECONDS = 15  # the client's own 3 are too few for the copy of a large part
_ELSEWHERE = re.compile(r"the bucket is located in '([\w-]+)'")


class _InS3(InBucket):
    credentials = "the AWS credentials"


def root(scheme: str, authority: str) -> Location:
    check_bucket_name(scheme, authority)
    endpoint = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")
    name = f"{scheme}://{authority}"
    return _InS3(name, _in_its_region(name, authority, endpoint, users_region()), authority)


def users_region() -> str:
    """As AWS's own tools choose it. Left to itself, the client would also ask for the machine's metadata."""
    if region := os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION"):
        return region
    profile = os.environ.get("AWS_PROFILE") or os.environ.get("AWS_DEFAULT_PROFILE") or "default"
    file, config = os.environ.get("AWS_CONFIG_FILE") or "~/.aws/config", RawConfigParser(strict=False)
    try:
        config.read(os.path.expanduser(file), "utf-8")
    except (ConfigError, UnicodeError):
        # Its lines are not echoed, since they may hold a key.
        raise DtkError(f"{file} cannot be read as AWS's settings; correct it, or set AWS_REGION") from None
    sections = [f"profile {profile}", *(["default"] if profile == "default" else [])]
    return next(filter(None, (config.get(each, "region", fallback="") for each in sections)), "us-east-1")


@cache
def _in_its_region(name: str, bucket: str, endpoint: str | None, guess: str) -> arrow_fs.FileSystem:
    """The store names a bucket's region even as it denies a request, but pyarrow does not follow it there."""
    fs = _client(endpoint, guess)
    with suppress(faults.Denied), faults.explained(name, f"reach {name}", _InS3.credentials):
        try:
            fs.get_file_info(bucket)
        except OSError as error:
            if not (found := _ELSEWHERE.search(str(error))):
                raise
            return _client(endpoint, found[1])
    return fs


def _client(endpoint: str | None, region: str) -> arrow_fs.FileSystem:
    return arrow_fs.S3FileSystem(
        endpoint_override=endpoint,
        region=region,
        connect_timeout=_CONNECT_SECONDS,
        request_timeout=_SILENCE_SECONDS,
        retry_strategy=arrow_fs.AwsStandardS3RetryStrategy(max_attempts=ATTEMPTS),
    )
