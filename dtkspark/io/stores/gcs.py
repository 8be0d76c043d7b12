"""Google Cloud Storage."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import cache
from typing import Any

from pyarrow import fs as arrow_fs

from dtkspark.errors import DtkError, StoreFailure
from dtkspark.io.stores import faults
from dtkspark.io.stores.base import Location
from dtkspark.io.stores.buckets import InBucket, check_bucket_name

RETRY_SECONDS = 30  # the client's own limit is 15 minutes


class _InGcs(InBucket):
    credentials = "Google's application default credentials"

    def _selector(self) -> arrow_fs.FileSelector:
        """pyarrow leaves out of a one-level listing each folder that no object marks, which is most."""
        return arrow_fs.FileSelector(self.path, allow_not_found=True, recursive=True)

    @contextmanager
    def open_input(self) -> Iterator[Any]:
        with self._request("read"):
            stream = self.fs.open_input_file(self.path)
            if stream.closed:  # pyarrow's only sign of it, after which any read is a ValueError
                raise faults.unexplained("the download does not start")
            with stream:
                # The store would send it unpacked and from its start, whatever range is asked for.
                if stream.metadata().get("Content-Encoding") == b"gzip":
                    raise DtkError(
                        f"{self} is stored with Content-Encoding: gzip, and cannot be read in parts; clear "
                        "that field with `gcloud storage objects update --clear-content-encoding`"
                    )
                yield stream

    @contextmanager
    def open_output(self) -> Iterator[Any]:
        try:
            with super().open_output() as stream:
                yield stream
        except FileNotFoundError as error:
            if "UploadChunk" not in str(error):
                raise
            raise StoreFailure(f"cannot write {self}: the store has dropped the upload") from None


def root(scheme: str, authority: str) -> Location:
    check_bucket_name(scheme, authority)
    fs = _client(os.environ.get("STORAGE_EMULATOR_HOST"), RETRY_SECONDS)
    return _InGcs(f"{scheme}://{authority}", fs, authority)


@cache
def _client(emulator: str | None, seconds: int) -> arrow_fs.FileSystem:
    limit = timedelta(seconds=seconds)
    if not emulator:
        return arrow_fs.GcsFileSystem(retry_time_limit=limit)
    scheme, _, address = emulator.rstrip("/").rpartition("://")
    return arrow_fs.GcsFileSystem(
        anonymous=True, scheme=scheme or "http", endpoint_override=address, retry_time_limit=limit
    )
