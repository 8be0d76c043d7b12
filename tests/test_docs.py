import re
import shlex
import shutil
from pathlib import Path

import click
import pandas as pd
import pyarrow.parquet as pq
import pytest

from dtkspark import read_trees, search
from dtkspark.cli import dtkspark as group
from tests.encoders.manual import code_blocks

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
NUMBER = r"\d+\.?\d*"


def test_the_readmes_example_runs():
    names = {}
    exec(code_blocks("../README.md", "python")[0], names)
    assert names["vectors"].shape == (2, 4096)
    assert f"print(tree)  # {names['tree']}" in (ROOT / "README.md").read_text()
    assert names["table"].select(["MLS", "C/S"]).to_pylist() == [{"MLS": 5, "C/S": 1.5}]


@pytest.mark.slow
def test_the_guide_prints_what_it_shows(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    page = (ROOT / "docs" / "guide.md").read_text("utf-8")
    examples = re.findall(r"```python\n(.*?)```\n(?:\n```\n(.*?)```)?", page, re.DOTALL)
    assert sum(bool(shown) for _, shown in examples) >= 5
    names = {}
    for code, shown in examples:
        exec(code, names)
        printed = capsys.readouterr().out
        assert re.sub(NUMBER, "", printed).split() == re.sub(NUMBER, "", shown).split()
        # Another processor may round the last digit the other way.
        ours, theirs = ([float(each) for each in re.findall(NUMBER, text)] for text in (printed, shown))
        assert ours == pytest.approx(theirs, abs=0.011)
    assert Path("report.html").exists()


@pytest.mark.slow
def test_the_training_example_runs(demo_data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for split in ("train", "dev"):
        shutil.copy(demo_data / f"{split}.trees", split)
    names = {}
    exec(code_blocks("training.md", "python")[0], names)
    assert names["vectors"].shape == (1, 4096)
    assert names["drp"].score(names["read_trees"]("dev")) > 0.7


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", file.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


def test_the_examples_for_documents_run():
    names = {}
    for code in code_blocks("documents.md", "python"):
        exec(code, names)
    assert names["classifier"].predict(["The tree was felled by a storm."]).tolist() == ["news"]
    assert names["hits"]["marked"].to_pylist() == ["The bridge was «built by the council» ."]
    assert names["vectors"].shape == (4, 4096)
    assert (names["lines"]["left"][0].as_py(), names["lines"]["start"].to_pylist()) == ("We can’t see ", [24])


def test_the_passive_of_the_manual_finds_one_with_no_agent():
    [fragment] = re.findall(r'--fragment "(.*)" --out passives', (ROOT / "docs" / "documents.md").read_text())
    sentences = ["The bill was signed.", "The mayor signed it.", "It was not built by hand."]
    assert sorted(search(sentences, fragment, "en")["row"].to_pylist()) == [0, 2]


def test_the_new_command_of_the_architecture_page_runs(cli, tmp_path, monkeypatch):
    [code], names = code_blocks("architecture.md", "python"), {}
    assert code.count("\n") < 60
    exec(code, names)
    monkeypatch.setitem(group.commands, "sizes", names["sizes"])
    (tmp_path / "in.csv").write_text(
        "id,text\n1,It rained. The cat chased a mouse.\n2,(NP (NN rain))\n3,\n4,We left.\n"
    )
    job = (
        "sizes",
        tmp_path / "in.csv",
        "--keep",
        "id",
        "--split-sentences",
        "--no-spark",
        "--out",
        tmp_path / "out",
    )
    cli(*job, "--model", "en")
    rows = pq.read_table(tmp_path / "out").select(["id", "words", "phrases"]).to_pydict()
    assert rows == {"id": ["1", "1", "2", "4"], "words": [3, 6, 1, 3], "phrases": [3, 4, 1, 3]}
    assert "4 rows from the earlier run" in cli(*job, "--model", "en", "--resume").out


def commands_of(page):
    lines = "".join(code_blocks(page, "sh")).replace("\\\n", " ").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("dtkspark ")]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_command_of_the_manual_has_its_flags(page):
    for name, *arguments in commands_of(page):
        group.commands[name].make_context(name, arguments, click.Context(group))


@pytest.fixture
def corpora(demo_data, tmp_path, monkeypatch):
    """A working folder with the files that the manual's commands name."""
    monkeypatch.chdir(tmp_path)
    trees = read_trees(demo_data / "train.trees")
    texts = [" ".join(tree.leaves()) for tree in trees[:80]]
    documents = [f"{first} {second}" for first, second in zip(texts[::2], texts[1::2], strict=True)]
    table = pd.DataFrame({"id": range(40), "stars": 3, "writer": ["a", "b"] * 20, "author": "a"})
    table = table.assign(text=documents, body=documents)
    pd.concat([table] * 15).to_parquet("reviews.parquet")
    files = {name: table.to_csv(index=False) for name in ("reviews.csv", "essays.csv")}
    files |= {name: table.to_json(orient="records", lines=True) for name in ("train.jsonl", "new.jsonl")}
    files |= {f"{('simple', 'original')[i % 2]}/{i}.txt": text for i, text in enumerate(documents)}
    files |= {name: "\n".join(texts * 13) for name in ("corpus.txt", "corpus/a.txt", "novels/a.txt")}
    files["corpus.tagged"] = "\n".join(" ".join(map("/".join, tree.pos())) for tree in trees)
    for split in ("train", "dev", "test"):
        treebank = (demo_data / f"{split}.trees").read_text()
        files |= {f"{folder}/{split}/a.trees": treebank for folder in ("craft", "treebank", ".")}
    files["parses.txt"] = files["./test/a.trees"]
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(content, "utf-8")


# Other tests train a network, run the paper's experiments and load a custom kernel, in less time.
RUN_ELSEWHERE = {"neural", "other-parsed/", "reproduce", "snippets.jsonl"}


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", ["guide", "documents", "clusters", "reference", "kernels", "training", "architecture"]
)
def test_the_commands_of_the_manual_run_in_order(page, corpora, cli):
    commands = [each for each in commands_of(f"{page}.md") if RUN_ELSEWHERE.isdisjoint(each)]
    assert commands
    for name, *arguments in commands:
        takes = {flag.name for flag in group.commands[name].params}
        has_space = {"--model", "--sentences"}.intersection(arguments)
        small = ["--dim", 512] if "dim" in takes and not has_space else []
        cli(
            name,
            *arguments,
            *small,
            *(f"--{each.replace('_', '-')}" for each in takes & {"no_spark", "overwrite"}),
        )
