"""Builds the list of English words by which a word that was broken at a line end is mended.

python -m pretraining.word_list RAW     a folder of .txt.xz files, as for the English model
"""

from __future__ import annotations

import lzma
import re
import sys
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import dtkspark
from dtkspark.text.hyphens import WORD_LIST

_COMPOUND = re.compile(r"(?<![\w/.@-])[a-z]+(?:-[a-z]+)*(?![\w/@-]|\.\w)")
_MIN_COUNT = 3


def common_words(texts: Iterable[str]) -> list[str]:
    """The words that recur, in lower case, except those that are more often written with a hyphen."""
    chunks = Counter[str]()
    for text in texts:
        chunks.update(text.lower().split())
    closed, hyphenated = Counter[str](), Counter[str]()
    for chunk, count in chunks.items():
        for compound in _COMPOUND.findall(chunk):
            parts = compound.split("-")
            if len(parts) == 1:
                closed[compound] += count
            elif len(parts) == 2:
                hyphenated["".join(parts)] += count
    return sorted(word for word, count in closed.items() if count >= max(_MIN_COUNT, hyphenated[word]))


def main(raw: str) -> None:
    texts = (lzma.decompress(file.read_bytes()).decode() for file in sorted(Path(raw).glob("*.txt.xz")))
    words = "\n".join(common_words(texts))
    (Path(dtkspark.__file__).parent / WORD_LIST).write_text(f"{words}\n", "ascii")


if __name__ == "__main__":
    main(sys.argv[1])
