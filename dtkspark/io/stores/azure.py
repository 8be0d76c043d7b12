"""Azure Blob Storage and Data Lake Storage, by the URIs that Hadoop gives them."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from functools import cache
from urllib.parse import urlsplit

from pyarrow import ArrowNotImplementedError
from pyarrow import fs as arrow_fs

from dtkspark.errors import DtkError
from dtkspark.io.stores.base import Location
from dtkspark.io.stores.buckets import InBucket, T

_AUTHORITY = re.compile(r"([\w$-]+)@(\w+)\.(?:dfs|blob)(\.[\w.-]+)")
# The client does not repeat a listing that is cut short, nor the failed part of a batch of deletions.
_NOT_RETRIED = re.compile("while reading from network socket|Failed to delete (a blob|blobs)")
_FURTHER_ATTEMPTS = 2


class _InAzure(InBucket):
    credentials = "the Azure credentials"

    def write_bytes(self, data: bytes) -> None:
        """By way of a draft, since pyarrow empties a blob as it opens it."""
        Location.write_bytes(self, data)

    def _ask(self, verb: str, action: Callable[[], T]) -> T:
        with self._request(verb):
            for _ in range(_FURTHER_ATTEMPTS):
                try:
                    return action()
                except OSError as error:
                    if not _NOT_RETRIED.search(str(error)):
                        raise
            return action()

    def _move(self, target: Location) -> None:
        try:
            super()._move(target)
        except ArrowNotImplementedError:  # only an account with a hierarchical namespace can rename
            self.fs.copy_file(self.path, target.path)
            self.fs.delete_file(self.path)


def root(scheme: str, authority: str) -> Location:
    if not (parts := _AUTHORITY.fullmatch(authority)):
        # The name is not echoed, since pyarrow's own form of it may hold a key.
        raise DtkError(
            f"write the URI as {scheme}://CONTAINER@ACCOUNT.dfs.core.windows.net/PATH, and put "
            "credentials in the environment"
        )
    container, account, cloud = parts.groups()
    fs = _client(account, cloud, os.environ.get("AZURE_STORAGE_CONNECTION_STRING", ""))
    return _InAzure(f"{scheme}://{authority}", fs, container)


@cache
def _client(account: str, cloud: str, connection: str) -> arrow_fs.FileSystem:
    """Without a connection string for this account, pyarrow tries Azure's default credentials."""
    fields = {key.strip().lower(): value.strip() for key, value in re.findall("([^;=]+)=([^;]*)", connection)}
    endpoint = urlsplit(fields.get("blobendpoint", ""))
    options = {"blob_storage_authority": f".blob{cloud}", "dfs_storage_authority": f".dfs{cloud}"}
    if fields.get("accountname", endpoint.netloc.partition(".")[0]) == account:
        if key := fields.get("accountkey"):
            options["account_key"] = key
        elif signature := fields.get("sharedaccesssignature"):
            options["sas_token"] = f"?{signature.lstrip('?')}"
        if endpoint.path.strip("/") == account:  # as an emulator has it
            for service in ("blob", "dfs"):
                options[f"{service}_storage_authority"] = endpoint.netloc
                options[f"{service}_storage_scheme"] = endpoint.scheme
    try:
        return arrow_fs.AzureFileSystem(account, **options)
    except TypeError:
        raise DtkError("this pyarrow takes no shared access signature; upgrade it, or give a key") from None
