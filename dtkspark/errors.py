"""Errors that a user can act on. The command line prints them without a traceback."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple, Self

DISK_FULL = "No space left on device"  # Arrow and Java keep the text, but not always the number
# What moves a terminal's cursor, sets its title or reorders its text, and what it cannot encode.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_READER_FLAG = re.compile(
    r"(?<!\S)--(format|encoding|raw-labels|column|header|delimiter|quoting|sheet|read-as)\b"
    r"(?: (\d+ --column \d+|WORD,TAG|\d+|text|trees|tagged|csv|double|none|(?:utf|cp|iso|latin)[-_\w]*)\b)?"
)


def printable(message: object) -> str:
    """A message for a terminal. It may quote a file's name or content, so control codes are spelled out."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], str(message))


class Setting(NamedTuple):
    """A setting by its name in Python, and the value to give it, if a message advises one."""

    name: str
    value: object = None


Spelling = Callable[[Setting], str]


def as_argument(setting: Setting) -> str:
    """``raw_labels=True``, for Python."""
    return setting.name if setting.value is None else f"{setting.name}={setting.value!r}"


def as_flag(setting: Setting) -> str:
    """``--raw-labels``, for the command line."""
    flag = "--" + setting.name.replace("_", "-")
    return flag if setting.value is None or setting.value is True else f"{flag} {setting.value}"


def as_param(setting: Setting) -> str:
    """``rawLabels=True``, for Spark ML."""
    name = "inputFormat" if setting.name == "read_as" else camel_case(setting.name)
    return as_argument(setting._replace(name=name))


def _respelled(flag: re.Match[str], spelling: Spelling) -> str:
    name, given = flag[1].replace("-", "_"), re.split(" --column |,", flag[2] or "")
    values = tuple(int(each) if each.isdecimal() else each for each in given)
    return spelling(Setting(name, values if len(values) > 1 else values[0])) if flag[2] else f"{name}="


def camel_case(name: str) -> str:
    return re.sub(r"_(.)", lambda found: found[1].upper(), name)


class DtkError(ValueError):
    """Bad input or settings. The message names the cause and the remedy.

    Attributes:
        reason: the message without its place. ``{setting}`` stands for the setting in it.
        setting: the one that is at fault, or that would remove the fault, if there is one.
        place: where the bad record is, such as ``"item 3"`` or ``"corpus.txt, line 7"``, if there is one.
    """

    names_flags = False
    """Whether ``reason`` names a reader's settings as flags, which the other doors spell in their own way."""

    def __init__(self, reason: str, setting: Setting | None = None, place: str | None = None) -> None:
        super().__init__(reason)
        self.reason, self.setting, self.place = reason, setting, place
        self.spelling: Spelling = as_argument

    def __str__(self) -> str:
        reason = self.explained(self.spelling)
        return printable(f"{self.place}: {reason}" if self.place else reason)

    def explained(self, spelling: Spelling) -> str:
        """The reason, with its setting spelled out."""
        reason = self.reason
        if self.names_flags and spelling is not as_flag:
            reason = _READER_FLAG.sub(lambda flag: _respelled(flag, spelling), reason)
        return reason.replace("{setting}", spelling(self.setting)) if self.setting else reason

    def at(self, place: str, spelling: Spelling = as_argument) -> Self:
        """This error, placed by the function, command or stage that knows where its record came from."""
        self.place, self.spelling = place, spelling
        return self


class RecordError(DtkError):
    """One record is unusable. Until it is placed, it names its setting as a flag, as a reject does."""

    names_flags = True

    def __init__(self, reason: str, setting: Setting | None = None) -> None:
        super().__init__(reason, setting)
        self.spelling = as_flag

    def at_item(self, index: int) -> Self:
        """This error, as that of an item in a list."""
        return self.at(f"item {index}")


class BadRow(RecordError):
    """A table's row that has its cells, so that its reject can have the kept ones."""

    kept: tuple[object, ...] = ()


class LongSentence(RecordError):
    """A sentence has too many tokens. The remedy depends on whether a splitter has seen it."""

    def after_splitting(self) -> RecordError:
        remedy = "no stop or blank line ends it, so add some, or remove it"
        return RecordError(f"{self.reason.partition(';')[0]}; {remedy}")


class MachineFailure(DtkError):
    """The machines failed, not the input, so the same job may succeed when it is run again."""

    on_executor = ""
    """What to say instead if it happens in a Spark task, which may be on another machine than the driver."""


class StoreFailure(OSError):
    """A remote store refused a request or kept failing. It says nothing against the file itself."""


class DtkWarning(UserWarning):
    """The work goes on, but its result may not be what the user wants."""

    def __str__(self) -> str:
        return printable(super().__str__())


@contextmanager
def spelling_settings(spelling: Spelling) -> Iterator[None]:
    """Around a command or a Spark ML stage, so that its errors name settings as its user writes them."""
    try:
        yield
    except DtkError as error:
        error.spelling = spelling
        raise


@contextmanager
def naming_arguments() -> Iterator[None]:
    """Around a Python function that reads files, whose readers name their settings as flags."""
    try:
        yield
    except DtkError as error:
        error.names_flags = True
        raise


def unshared(location: object) -> MachineFailure:
    """A task cannot see what the driver saw."""
    failure = MachineFailure(f"{location} was moved or deleted during the job")
    failure.on_executor = (
        f"an executor cannot see {location}: a local path works only on a file system that every machine "
        "mounts. Use a shared mount, or an s3://, gs:// or hdfs:// URI."
    )
    return failure


def write_failure(out: object, error: OSError) -> str:
    if DISK_FULL in str(error):
        return f"the disk that holds {out} is full"
    if isinstance(error, StoreFailure):
        return str(error)
    return f"the job that writes {out} failed: {error}"
