from itertools import count, pairwise

import pytest

from dtkspark.io.readers.options import ReadOptions
from dtkspark.io.readers.reader import SplitReader
from dtkspark.io.readers.records import Record
from dtkspark.io.readers.sources import find_sources
from dtkspark.io.readers.splits import Split, whole
from dtkspark.syntax.sentence import Sentence


def shown(item):
    """A tree or text as its string, a sentence as "word=TAG ...", a reject as "!" and its line."""
    if not isinstance(item, Record):
        return f"!{item.line}"
    if isinstance(item.value, Sentence):
        return " ".join(f"{word}={tag}" for word, tag in item.value.pairs())
    return str(item.value)


@pytest.fixture(scope="session")
def save(tmp_path_factory):
    """Write text or bytes to a new file."""
    folder, numbers = tmp_path_factory.mktemp("inputs"), count()

    def write(content, name="corpus"):
        path = folder / f"{next(numbers)}-{name}"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture(scope="session")
def read_cut():
    """Read a file cut at some offsets. Items come back with their line in the file."""

    def read(path, cuts=(), **flags):
        options = ReadOptions(**flags)
        [source] = find_sources([path], options).sources
        last = whole(source).end
        items, lines = [], 1
        for start, end in pairwise([0, *sorted({cut for cut in cuts if 0 < cut < last}), last]):
            reader = SplitReader(Split(source, start, end), options)
            for item in reader:
                item.line += lines
                items.append(item)
            lines += reader.line_count
        return items

    return read


@pytest.fixture(scope="session")
def read(save, read_cut):
    """The records of a file with this content, in short form."""

    def read_content(content, name="corpus", **flags):
        return list(map(shown, read_cut(save(content, name), **flags)))

    return read_content


TREES = ["(S (NP (DT The) (NN café)) (VP (VBD shut)))", "(S (NP (NNS Moths)) (VP (VBP fly)))"]
SENTENCES = ["The=DT café=NN shut=VBD", "Moths=NNS fly=VBP"]
TEXTS = ["The café shut, sadly.", "Moths fly."]
SAMPLES = {
    "trees": (
        "( (S (NP-SBJ (DT The) (NN café))\n     (VP (VBD shut))) )\n(S (NP (NNS Moths)) (VP (VBP fly)))\n",
        TREES,
    ),
    "tagged": ("The/DT café/NN shut/VBD\nMoths/NNS fly/VBP\n", SENTENCES),
    "conll": ("The DT B-NP\ncafé NN I-NP\nshut VBD B-VP\n\nMoths NNS B-NP\nfly VBP B-VP\n\n", SENTENCES),
    "conllu": (
        "# sent_id = 1\n1\tThe\t_\tDET\tDT\t_\t_\t_\t_\t_\n2\tcafé\t_\tNOUN\tNN\t_\t_\t_\t_\t_\n"
        "3\tshut\t_\tVERB\tVBD\t_\t_\t_\t_\t_\n\n"
        "1\tMoths\t_\tNOUN\tNNS\t_\t_\t_\t_\t_\n2\tfly\t_\tVERB\tVBP\t_\t_\t_\t_\t_\n\n",
        SENTENCES,
    ),
    "text": ("The café shut, sadly.\nMoths fly.\n", TEXTS),
    "jsonl": ('{"id": 1, "text": "The café shut, sadly."}\n{"id": 2, "text": "Moths fly."}\n', TEXTS),
    "csv": ('id,text\n1,"The café shut, sadly."\n2,Moths fly.\n', TEXTS),
}


@pytest.fixture(scope="session", params=SAMPLES)
def sample(request):
    """A format's name, a clean file in it, and its records in short form."""
    return request.param, *SAMPLES[request.param]
