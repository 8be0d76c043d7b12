import re
import shutil
from pathlib import Path

import pytest

from tests.encoders.manual import code_blocks

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NUMBER = r"\d+\.?\d*"


def test_the_readmes_example_runs():
    names = {}
    exec(code_blocks("../README.md", "python")[0], names)
    assert names["vectors"].shape == (2, 4096)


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
