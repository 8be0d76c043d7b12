"""Awkward text, written by Spark, pandas and DuckDB, reads back whole. One with no header may be refused."""

import random
import re

import duckdb
import pandas as pd
import pytest

from dtkspark import DtkError
from dtkspark.io.readers.options import ReadOptions
from dtkspark.io.readers.reader import read_records

PIECES = [
    *'""\\\\,,;|\t\n\n #é',
    '\\"',
    '""',
    ", ",
    "\r\n",
    "\n\n",
    "text",
    "1",
    "moth",
    " rain fell",
    "Go on.",
]
COLUMNS = {"wide": ["id", "text", "note"], "narrow": ["text"]}
CAUSE = re.compile("--quoting|--header|--delimiter")


def awkward_tables(count=30):
    draw = random.Random(0)

    def cell():
        return (
            draw.choice([None, ""])
            if draw.random() < 0.1
            else "".join(draw.choices(PIECES, k=draw.randint(1, 7)))
        )

    return [
        [
            (str(n), "Go" if n == 0 and draw.random() < 0.3 else cell(), cell())
            for n in range(draw.randint(1, 9))
        ]
        for _ in range(count)
    ]


TABLES = awkward_tables()


def by_spark(request, folder, form, columns, header):
    rows = [(case, *row) for case, table in enumerate(TABLES) for row in table]
    frame = request.getfixturevalue("spark").createDataFrame(
        rows, "case int, id string, text string, note string"
    )
    writer = frame.select("case", *columns).coalesce(1).write.partitionBy("case")
    options = {"sep": "\t"} if form == "tsv" else {}
    writer.save(
        str(folder / "out"), {"tsv": "csv", "jsonl": "json"}.get(form, form), header=header, **options
    )
    return [next((folder / f"out/case={case}").glob("part-*")) for case in range(len(TABLES))]


def frames(folder, form, columns):
    for case, table in enumerate(TABLES):
        yield pd.DataFrame(table, columns=COLUMNS["wide"], dtype="string")[columns], folder / f"{case}.{form}"


def by_pandas(request, folder, form, columns, header):
    for frame, path in frames(folder, form, columns):
        if form == "parquet":
            frame.to_parquet(path)
        elif form == "jsonl":
            frame.to_json(path, orient="records", lines=True)
        else:
            frame.to_csv(path, sep="\t" if form == "tsv" else ",", index=len(columns) > 1)
        yield path


def by_duckdb(request, folder, form, columns, header):
    with duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False}) as connection:
        for frame, path in frames(folder, form, columns):
            connection.register("frame", frame)
            connection.execute(f"COPY frame TO '{path}'" + " (DELIMITER '\t')" * (form == "tsv"))
            yield path


def tidy(cell, form):
    """A text file has one kind of line end, and does not tell an empty cell from a null."""
    return (cell or "").replace("\r\n", "\n").strip() if form in ("csv", "tsv") else cell


def single_backslashes(rows):
    return [[re.sub(r"\\+", r"\\", cell) for cell in row] for row in rows]


def check(paths, form, columns, header, is_renamed=False):
    names = columns if header else [str(number + 1) for number in range(len(columns))]
    options = ReadOptions(
        column=(names[columns.index("text")],), keep=tuple(names[::2] if len(names) > 1 else ())
    )
    refused = 0
    for path, table in zip(paths, TABLES, strict=True):
        expected = [
            (tidy(text, form).strip(), *([key, tidy(note, form)] if options.keep else []))
            for key, text, note in table
            if text and text.strip()
        ]
        rows, messages = [], []
        try:
            for _, record in read_records(path, options, messages.append):
                rows.append((record.value, *(tidy(cell, form) for cell in record.kept)))
        except DtkError as error:
            messages += [str(error)] if expected else []
        if causes := [text for text in messages if not re.search("cell is empty", text)]:
            assert not header and CAUSE.search(causes[0]), (causes, path.read_bytes())
            refused += 1
        elif is_renamed and b'\\"' not in path.read_bytes().replace(b"\\\\", b""):
            # With no escaped quote it is also a standard file, in which a doubled backslash is two.
            assert single_backslashes(rows) == single_backslashes(expected), path.read_bytes()
        else:
            assert rows == expected, path.read_bytes()
    assert refused <= len(TABLES) // 5


@pytest.mark.parametrize("shape", COLUMNS)
@pytest.mark.parametrize("form", ["csv", "tsv", "jsonl", "parquet"])
@pytest.mark.parametrize("write", [by_spark, by_pandas, by_duckdb])
def test_with_a_header(request, tmp_path, write, form, shape):
    paths = list(write(request, tmp_path, form, COLUMNS[shape], True))
    check(paths, form, COLUMNS[shape], True)
    if write is by_spark and form in ("csv", "tsv"):
        check(
            [path.rename(path.with_name(f"table.{form}")) for path in paths], form, COLUMNS[shape], True, True
        )


@pytest.mark.parametrize("form", ["csv", "tsv"])
def test_without_a_header_as_spark_writes_by_default(request, tmp_path, form):
    paths = by_spark(request, tmp_path, form, COLUMNS["wide"], False)
    check(paths, form, COLUMNS["wide"], False)
    check(
        [path.rename(path.with_name(f"table.{form}")) for path in paths], form, COLUMNS["wide"], False, True
    )
