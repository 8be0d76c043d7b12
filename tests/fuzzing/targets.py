"""What is fuzzed. Each target draws one mutated input, and gives it with the function that takes it."""

import bz2
import gzip
import io
import json
import lzma
import random
import zipfile
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple
from unittest.mock import patch

import pyarrow as pa
import pyarrow.parquet as pq

from dtkspark import Tregex, dependency_tree
from dtkspark.cli.flags import take_read_options
from dtkspark.cli.preview import preview
from dtkspark.drp.readings import Readings
from dtkspark.encoders.forest import FlatTrees
from dtkspark.errors import DtkError
from dtkspark.features.hits import hits_in, tregex_hits
from dtkspark.features.patterns import Pattern
from dtkspark.io.readers import streams
from dtkspark.io.readers.detect import detect
from dtkspark.io.readers.kept import with_kept_columns
from dtkspark.io.readers.options import FORMATS, ReadOptions
from dtkspark.io.readers.reader import SplitReader
from dtkspark.io.readers.records import Record
from dtkspark.io.readers.splits import Split, whole
from dtkspark.pipeline.rejects import TaskReject
from dtkspark.pipeline.values import Reading, text_of
from dtkspark.syntax.normalize import read_tree
from tests.fuzzing.mutating import mutated
from tests.tregex.generating import PatternMaker

READERS = Path(__file__).parents[1] / "io" / "readers"


class File(NamedTuple):
    name: str
    data: bytes
    options: ReadOptions = ReadOptions()


KEEPING = ReadOptions(column=("text",), keep=("id",))
CONLLU = (
    "# newdoc\n# text = Do it.\n1-2\tDoit\t_\t_\t_\t_\t_\t_\t_\t_\n1\tDo\t_\tVERB\tVB\t_\t0\troot\t_\t_\n"
    "2\tit\t_\tPRON\tPRP\t_\t1\tobj\t_\tSpaceAfter=No\n3\t.\t_\tPUNCT\t.\t_\t1\tpunct\t_\t_\n\n"
)
OWN_FILES = [
    File("a.txt", b"A title\n\nThe river rose in\nMay. Nobody left.\n\n> We walked\n> home.\n- an item\n"),
    File("a.csv", b'id,text\n1,"Rain, ""then""\nsnow."\n2,We left.\n', KEEPING),
    File("a.csv", b"Essays\n\nid;text\n1;Rain fell.\n2;We left.\n", KEEPING),
    File("a.csv", b'1,"He said \\"no\\"."\n2,Yes.\n', ReadOptions(column=("2",), keep=("1",))),
    File("a.tsv", b"tokens\ttags\n['We', 'left']\t['PRP', 'VBD']\n[\"Go\"]\t[\"VB\"]\n"),
    File("a.jsonl", b'{"id": 1, "text": "Rain."}\n{"id": 2.5, "text": null, "a": {"b": [1]}}\n', KEEPING),
    File(
        "a.jsonl",
        b'{"id": [1], "text": "(S (NP (NN rain)))"}\n{"id": true, "text": "(NP (NN a))"}\n',
        KEEPING,
    ),
    File("a.jsonl", b'[["We", "PRP"], ["left", "VBD"]]\n{"value": [{"word": "Go", "tag": "VB"}]}\n'),
    File("a.jsonl", b'{"tokens": ["We", "left"]}\n{"tokens": ["Go/VB", "on/RP"]}\n'),
    File(
        "a.json",
        b'[{"id": 1, "doc": {"text": "Rain."}},\n {"id": 2}]',
        replace(KEEPING, column=("doc.text",)),
    ),
    File("a.conllu", CONLLU.encode(), ReadOptions(prefers_trees=True)),
    File("a.mrg", b"( (S (NP-SBJ (-NONE- *)) (VP (VB Go)\n  (PRT (RP on)))) )\n1 |BT| (NP (NN a)) |ET|\n"),
]
_SWITCHES = "raw_labels", "documents", "keeps_empty", "keeps_places", "prefers_trees"
_CHOICES = {
    "format": FORMATS,
    "read_as": ["text", "tagged", "trees"],
    "encoding": ["cp1252", "utf-16", "shift_jis", "utf-7"],
    "header": [0, 1, 2],
    "delimiter": [";", "tab", "none"],
    "quoting": ["double", "backslash", "none"],
    "column": [(), ("1",), ("0",), ("2", "4"), ("id",), ("text", "id")],
}
_PACKERS = {"gz": partial(gzip.compress, mtime=0), "bz2": partial(bz2.compress, compresslevel=1)}
_PACKERS |= {"xz": partial(lzma.compress, preset=0), "zst": partial(pa.compress, codec="zstd", asbytes=True)}

TREES = [
    read_tree(
        "(S (NP (DT The) (NN mill)) (VP (VBD was) (VP (VBN sold) (PP (IN by) (NP (PRP us))))) (: ...))", False
    ),
    dependency_tree(["We", "left", ":)"], ["PRON", "VERB", "SYM"], [2, 0, 2], ["nsubj", "root", "dep"]),
]
FRAGMENTS = [
    *(b"(VP VBN PP)", b"(NP (DT the) NN)", b"(VP ... (VBD was) ... (VP VBN ...) ...)", b"(IN by) PRP"),
    *(b"VP", b"(: ...)", b"(root ... nsubj ...)", b"NP -> DT NN", "(SYM :⦆)".encode()),
]


@cache
def text_files():
    """Our own, and the start of each case that the readers are tested on."""
    files = OWN_FILES * 6
    for case in (
        case for file in sorted((READERS / "cases").iterdir()) for case in json.loads(file.read_bytes())
    ):
        flags = preview.make_context("preview", ["input", *case["flags"]]).params
        files.append(File("a", case["text"][:120].encode(case["encoding"]), take_read_options(flags)[0]))
    return files


@cache
def pieces():
    return [file.data for file in text_files()]


def _in_memory(file):
    location = SimpleNamespace(open_input=lambda: pa.BufferReader(file.data))
    return patch.object(streams, "locate", lambda _: location)


def _described(file):
    """The source and the schema of its kept columns, or None if it is empty."""
    # The time tells the readers' caches that this is another file than the last of that name.
    with _in_memory(file):
        source = detect(f"/fuzzed/{file.name}", len(file.data), hash(file.data), file.options)
    if source is None:
        return None
    [source], schema = with_kept_columns([source], file.options.keep)
    return source, schema


def read_file(file, cut):
    if described := _described(file):
        read_records(file, *described, cut)


def read_records(file, source, schema, cut):
    """As a job does, in two splits, and as far as the columns of its output."""
    end = whole(source).end
    edges = sorted({0, int(cut * (source.layout.rows or min(source.length, end))), end})
    with _in_memory(file):
        items = [item for edge in pairwise(edges) for item in SplitReader(Split(source, *edge), file.options)]
    records = [item for item in items if isinstance(item, Record)]
    for record in records:
        text_of(record.value).encode()
    if schema and records:
        pa.record_batch(list(zip(*(record.kept for record in records), strict=True)), schema=schema)
    for item in items:
        if not isinstance(item, Record):
            json.dumps(TaskReject.of(0, item), allow_nan=False)


def _with_flags(chance, file):
    changes = {name: True for name in _SWITCHES if chance.random() < 0.25}
    if chance.random() < 0.25:
        name = chance.choice(list(_CHOICES))
        changes[name] = chance.choice(_CHOICES[name])
    cut = chance.random() if chance.random() < 0.2 else 0
    return read_file, file._replace(options=replace(file.options, **changes)), cut


def text_file(chance):
    file = chance.choice(text_files())
    name = file.name if chance.random() < 0.9 else chance.choice(["a", *(each.name for each in OWN_FILES)])
    return _with_flags(chance, File(name, mutated(chance, file.data, pieces()), file.options))


@cache
def _clean_files():
    """Each text file that can be read in splits, under some flags, with what its start shows."""
    found, chance = [], random.Random(0)
    for file in text_files() * 4:
        file = _with_flags(chance, file)[1]
        with suppress(DtkError):
            if (
                (described := _described(file))
                and described[0].storage.seekable
                and not described[0].layout.rows
            ):
                found.append((file, *described))
    return found


def text_body(chance):
    """Damage that detection does not see, as when it lies deep in a large file."""
    file, source, schema = chance.choice(_clean_files())
    data = mutated(chance, file.data, pieces())
    source = replace(source, size=len(data), length=len(data))
    return read_records, file._replace(data=data), source, schema, chance.choice([0, chance.random()])


@cache
def _packed(file, ending):
    return _PACKERS[ending](file.data) * 2


def compressed_file(chance):
    file, ending = chance.choice(OWN_FILES), chance.choice(list(_PACKERS))
    data = mutated(chance, _packed(file, ending), pieces())
    return _with_flags(chance, File(f"{file.name}.{ending}", data, file.options))


@cache
def _parquet(number):
    texts = [["Rain fell.", None], [["We", "left"], ["Go"]], [b"(NP (NN rain))", b"(NP (NN a))"]][number]
    ids = [pa.array([1, 2], pa.timestamp("ms")), [{"a": 1}, None], ["x", "x"]][number]
    pq.write_table(
        pa.table({"text": texts, "id": ids}), stream := io.BytesIO(), compression="none", store_schema=False
    )
    return stream.getvalue()


def parquet_file(chance):
    """Changes that keep its length get past the first check."""
    data = _parquet(chance.randrange(3))
    start = chance.randrange(len(data))
    end = start + chance.choice([1, 2, 4])
    piece = mutated(chance, data[start:end], pieces()).ljust(4, b"\0")[: len(data[start:end])]
    damaged = data[:start] + piece + data[end:] if chance.random() < 0.9 else mutated(chance, data, pieces())
    return _with_flags(chance, File("a.parquet", damaged, KEEPING))


@cache
def _members(name):
    """All but the styles and the like, which are most of the file and of the time."""
    with zipfile.ZipFile(READERS / "files" / name) as archive:
        members = {each: archive.read(each) for each in archive.namelist()}
    return {each: data if len(data) < 4096 else b"<a/>" for each, data in members.items()}


def _zipped(chance, name, options):
    """Mostly the XML is damaged, since a zip file's checksums would catch any other change."""
    members = dict(_members(name))
    texts = [each for each in members if any(part in each for part in ("sheet1", "Strings", "word/document"))]
    chosen = chance.choice(texts if chance.random() < 0.8 else list(members))
    members[chosen] = mutated(chance, members[chosen], list(members.values()))
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for member, data in members.items():
            archive.writestr(zipfile.ZipInfo(member), data)
    data = stream.getvalue() if chance.random() < 0.8 else mutated(chance, stream.getvalue(), pieces())
    return _with_flags(chance, File(name, data, options))


def spreadsheet(chance):
    return _zipped(chance, "essays.xlsx", KEEPING)


def word_file(chance):
    return _zipped(chance, "essays-docx/a.docx", ReadOptions())


def _text(chance, seeds):
    """A command's argument holds surrogates where its bytes are not UTF-8."""
    return mutated(chance, chance.choice(seeds), seeds).decode(errors="surrogateescape")


def read_string(text, read_as):
    text_of(Reading(read_as=read_as).string(text))


def string(chance):
    """What the Python functions and the Spark ML stages take."""
    seeds = [
        str(TREES[0]).encode(),
        str(TREES[1]).encode(),
        b"We/PRP left/VBD ./.",
        b"(see (Figure 1)) TCP/IP",
    ]
    return read_string, _text(chance, seeds), chance.choice(["auto", "auto", "tagged", "trees"])


@cache
def _searched():
    return Readings.of_trees(TREES), FlatTrees.of(TREES)


def find_fragment(text, checks_labels=False):
    pattern, tags = Pattern.read(text), {"DT", "NN", "VBD", "VBN", "IN", "PRP", ":", "SYM"}
    if checks_labels and (fault := pattern.fault(tags, {"NP", "VP", "PP"}, "the model knows no")):
        raise DtkError(fault)
    return [(hit.match, hit.marked) for hit in hits_in(_searched()[0], pattern, 0.4)]


def fragment(chance):
    """Its labels are checked before text is parsed, but not before trees are searched."""
    return find_fragment, _text(chance, FRAGMENTS), chance.random() < 0.3


@cache
def _patterns():
    maker = PatternMaker(random.Random(0), TREES)
    return [pattern.encode() for pattern in (maker.pattern() for _ in range(2000)) if len(pattern) < 50]


def find_pattern(text):
    return [(hit.match, hit.marked) for hit in tregex_hits(_searched()[1], Tregex(text))]


def tregex(chance):
    return find_pattern, _text(chance, _patterns())


SHARES = {
    text_file: 230,
    text_body: 300,
    compressed_file: 25,
    parquet_file: 18,
    spreadsheet: 10,
    word_file: 2,
    string: 100,
    fragment: 165,
    tregex: 150,
}
"""Of a thousand inputs. The formats that a library opens take far longer each."""
