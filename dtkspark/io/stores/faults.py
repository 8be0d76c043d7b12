"""What to say once an object store's client has given up. The clients themselves retry passing faults."""

from __future__ import annotations

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager

from pyarrow import ArrowException

from dtkspark.errors import StoreFailure

# pyarrow gives a store's faults and a damaged file's the same classes, so only the text tells them apart.
_FROM_A_STORE = re.compile(
    r"(?:AWS Error|google::cloud::Status\(|Azure Error:|^Store error:)\s*(.*)", re.DOTALL
)
_DENIED = re.compile(
    r"ACCESS_DENIED|ACCESS_KEY_ID|SIGNATURE|ExpiredToken|PERMISSION_DENIED|UNAUTHENTICATED"
    r"|Authorization\w+|Authentication\w+|Failed to get token"
)
_NO_BUCKET = re.compile("NO_SUCH_BUCKET|ContainerNotFound|FilesystemNotFound")
_QUERY = re.compile(r"(?<=\S)\?\S+")  # of a URL, where it may hold a signature
# A job that fails goes on to clean up, and each of those requests would wait out all its retries again.
_REST_SECONDS = 5
_last_failures: dict[str, tuple[float, str]] = {}


class Denied(StoreFailure, PermissionError):
    """The credentials are wrong, or do not allow this request."""


def unexplained(symptom: str) -> OSError:
    """A store's fault whose cause pyarrow has dropped, for ``explained`` to catch."""
    return OSError(f"Store error: {symptom}")


@contextmanager
def explained(bucket: str, doing: str, credentials: str) -> Iterator[None]:
    """Around requests to ``bucket``. A file or bucket that is not there gives a FileNotFoundError."""
    until, message = _last_failures.get(bucket, (0.0, ""))
    if time.monotonic() < until:
        raise StoreFailure(message)
    try:
        yield
    except (StoreFailure, FileNotFoundError):
        raise
    except (OSError, ArrowException) as error:
        if not (found := _FROM_A_STORE.search(str(error))):
            raise
        cause = _QUERY.sub("", " ".join(found[1].partition(" error_info=")[0].split()))[:250].rstrip(". )")
        if _NO_BUCKET.search(found[1]):
            raise FileNotFoundError(f"cannot {doing}: there is no such bucket") from None
        if _DENIED.search(found[1]):
            raise Denied(
                f"cannot {doing}: the store denies it ({cause}); check {credentials}, on the driver and on "
                "every executor, and what they allow"
            ) from None
        message = f"cannot {doing}: the store keeps failing ({cause}); check its address and the network"
        _last_failures[bucket] = time.monotonic() + _REST_SECONDS, message
        raise StoreFailure(message) from None
