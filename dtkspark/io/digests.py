"""Short checksums of settings, and of dtkspark's own code."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable
from typing import Any


def digest(value: Any) -> str:
    """Stored folders hold it, so it may not change."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def _nested() -> Callable[[], str]:
    """A nested function is pickled whole, so this one runs on an executor whatever dtkspark that has."""

    def code_version() -> str:
        """The release and a digest of the source, which may have changed since."""
        import hashlib
        from importlib import import_module, resources

        def add(folder: Any) -> None:
            for entry in sorted(folder.iterdir(), key=lambda entry: entry.name):
                if not entry.name.removesuffix(".py").isidentifier():  # such as an editor's backup
                    continue
                if entry.name.endswith(".py"):
                    hashed.update(entry.read_bytes().replace(b"\r\n", b"\n"))
                elif entry.name != "__pycache__" and entry.is_dir():
                    add(entry)

        package, hashed = vars(import_module("dtkspark")), hashlib.sha256()
        if "_stamp" not in package:  # once a process
            add(resources.files("dtkspark"))
            package["_stamp"] = f"{package.get('__version__')} ({hashed.hexdigest()[:8]})"
        return str(package["_stamp"])

    return code_version


code_version = _nested()
