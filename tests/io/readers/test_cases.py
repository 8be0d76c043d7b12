"""Model-written files in the forms that users bring, each with its right result."""

import json
from pathlib import Path

import pytest

CASES = [
    case
    for file in sorted(Path(__file__).with_name("cases").iterdir())
    for case in json.loads(file.read_bytes())
]


@pytest.mark.parametrize("has_format", [True, False])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_preview_gives_the_right_result(cli, save, case, has_format):
    path = save(case["text"].encode(case["encoding"]), case["name"])
    command = ["preview", path, "--limit", 0, *case["flags"], *["--format", case["format"]] * has_format]
    if isinstance(case["expect"], dict):
        message = cli(*command, code=1).err
        assert case["expect"]["error"].lower() in message.lower()
        assert path.name in message
    else:
        rows = map(json.loads, cli(*command).out.split("\n")[:-1])
        key = "tree" if case["format"] == "trees" else "tokens"
        assert [row.get(key, row.get("text")) for row in rows] == case["expect"]
