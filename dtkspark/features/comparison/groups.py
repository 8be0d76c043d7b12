"""The groups of a comparison, and which of them can be tested. All this is settled before any parsing."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from dtkspark.errors import DtkError, Setting, printable
from dtkspark.messages.plurals import counted

FEWEST_DOCUMENTS = 5
MAX_GROUPS = 1000
_NAMES_LISTED = 8
_SPACES = dict.fromkeys(map(ord, "\t\n\ufffe\uffff"), " ")


@dataclass(frozen=True)
class Groups:
    names: Sequence[str]
    reference: int
    are_paired: bool = False
    doubts: dict[int, str] = field(default_factory=dict)
    """For each group whose input has no independent documents: why that is, and the remedy."""

    @property
    def others(self) -> list[int]:
        return [group for group in range(len(self.names)) if group != self.reference]

    @property
    def cautions(self) -> list[str]:
        """Each doubt once, with the groups that it concerns."""
        concerned = defaultdict(list)
        for group, doubt in self.doubts.items():
            concerned[doubt].append(shown(self.names[group]))
        return [
            f"there is no q or interval for {', '.join(own)}: {doubt}" for doubt, own in concerned.items()
        ]

    def check_sizes(self, sizes: Sequence[int], remedy: str) -> None:
        """Refuse a comparison in which no group could be tested, for want of documents or of pairs."""
        small = [g for g, size in enumerate(sizes) if size < (1 if g in self.doubts else FEWEST_DOCUMENTS)]
        if not small or (self.reference not in small and not set(self.others) <= set(small)):
            return
        if self.are_paired:
            group = max(self.others, key=sizes.__getitem__)
            raise DtkError(
                f"too few pairs to compare: {shown(self.names[group])} has {counted(sizes[group], 'pair')} "
                f"with {shown(self.names[self.reference])}, and needs at least {FEWEST_DOCUMENTS}. A pair is "
                "the documents of two groups that have one value of {setting}.",
                Setting("pair_by"),
            )
        group = self.reference if self.reference in small else small[0]
        raise DtkError(
            f"too few documents to compare: {shown(self.names[group])} has "
            f"{counted(sizes[group], 'document')} with words, and each group needs at least "
            f"{FEWEST_DOCUMENTS}, since documents are the unit of the test. {remedy}"
        )


def reference_among(names: Sequence[str], reference: object) -> int:
    """By default it is the last."""
    if len(set(names)) < max(len(names), 2):
        raise DtkError(f"give two or more groups with different names, not {listed(names) or 'none'}")
    if len(names) > MAX_GROUPS:
        raise DtkError(f"there are over {MAX_GROUPS:,} groups; compare some at a time")
    if reference is None:
        return len(names) - 1
    if str(reference) in names:
        return names.index(str(reference))
    alike = [group for group, name in enumerate(names) if _loosely(name) == _loosely(str(reference))]
    if len(alike) != 1:
        message = f"{{setting}} must be one of the groups, which are {listed(names)}, not {str(reference)!r}"
        raise DtkError(message, Setting("reference"))
    return alike[0]


def _loosely(name: str) -> str | float:
    """A file may spell as true or 2.0 what is read from it as True or 2."""
    try:
        return float(name)
    except ValueError:
        return name.strip().casefold()


def shown(name: str) -> str:
    """A name from the user's data, on one line, and with nothing that a terminal or XML would refuse."""
    return printable(name).translate(_SPACES)


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _NAMES_LISTED:,} more" if len(names) > _NAMES_LISTED else ""
    return ", ".join(repr(name[:40]) for name in names[:_NAMES_LISTED]) + more


def key_of(value: object) -> str | None:
    """A cell as the name of a group or a pair. An empty cell names none."""
    if value is None or type(value).__name__ == "NAType" or value != value:
        return None
    if isinstance(value, float | np.floating) and value.is_integer():
        value = int(value)  # one empty cell makes pandas store a column of whole numbers as floats
    return str(value).strip().encode(errors="replace").decode() or None
