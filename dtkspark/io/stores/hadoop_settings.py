"""Hadoop's umask, which the hdfs-native client does not apply by itself."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

from dtkspark.errors import DtkError

UMASK = "fs.permissions.umask-mode"
_DEFAULT_UMASK = "022"
# Where Spark puts the submitter's Hadoop configuration in a YARN container, and its spark.hadoop.* settings.
_SHIPPED = Path("__spark_conf__/__hadoop_conf__")
_SHIPPED_BY_SPARK = "../__spark_hadoop_conf__.xml"
_INCLUDE = "{http://www.w3.org/2001/XInclude}include"
_CLAUSE = re.compile(r"([ugoa]*)([-+=])([rwx]*)")
_WHO = {"u": 0o700, "g": 0o070, "o": 0o007}
_RIGHTS = {"r": 0o444, "w": 0o222, "x": 0o111}
_of_spark: list[str] = []


def shipped_folder() -> str | None:
    return os.path.abspath(_SHIPPED) if _SHIPPED.is_dir() else None


@contextmanager
def using_umask(value: str | None) -> Iterator[None]:
    """While a Spark runs whose own settings give this umask, if they give one."""
    _of_spark.extend([value] if value else [])
    try:
        yield
    finally:
        if value:
            _of_spark.remove(value)


def umask() -> int:
    home = os.environ.get("HADOOP_HOME")
    folder = shipped_folder() or os.environ.get("HADOOP_CONF_DIR") or (home and f"{home}/etc/hadoop")
    return _bits(_of_spark[-1] if _of_spark else _umask_in(folder) if folder else _DEFAULT_UMASK)


@cache
def _umask_in(folder: str) -> str:
    """The last value wins, unless an earlier one is final."""
    names = ["core-site.xml", "hdfs-site.xml", *([_SHIPPED_BY_SPARK] if folder == shipped_folder() else [])]
    value = _DEFAULT_UMASK
    for setting in (each for name in names for each in _properties(Path(folder, name))):
        if setting.findtext("name", "").strip() == UMASK:
            value = setting.findtext("value", "").strip() or value
            if setting.findtext("final", "").strip() == "true":
                break
    return value


def _properties(file: Path) -> Iterator[ElementTree.Element]:
    try:
        elements = ElementTree.parse(file).iter() if file.is_file() else ()
    except ElementTree.ParseError as error:
        raise DtkError(f"{file} is not valid XML ({error}); correct it") from None
    for element in elements:
        if element.tag == _INCLUDE:
            yield from _properties(file.parent / element.get("href", "").removeprefix("file:"))
        elif element.tag == "property":
            yield element


def _bits(value: str) -> int:
    """From the octal form, ``077``, or the symbolic one, ``u=rwx,g=,o=``, which names what is allowed."""
    if re.fullmatch("[0-7]{3,4}", value):
        return int(value, 8) & 0o777
    allowed = 0
    for clause in value.split(","):
        if not (found := _CLAUSE.fullmatch(clause.strip())):
            raise DtkError(f"Hadoop's {UMASK} is {value!r}, which dtkspark cannot read; write it as 077 is")
        who = 0o777 if "a" in (found[1] or "a") else sum(_WHO[each] for each in set(found[1]))
        rights = who & sum(_RIGHTS[each] for each in set(found[3]))
        kept = allowed & ~who if found[2] == "=" else allowed
        allowed = kept & ~rights if found[2] == "-" else kept | rights
    return 0o777 & ~allowed
