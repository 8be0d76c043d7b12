import re
import shutil
from pathlib import Path

PAGE = Path(__file__).resolve().parents[2] / "docs" / "analysis.md"


def test_the_pages_examples_run(small_model, drp, trees, store, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(small_model, "model")
    shutil.copytree(store(drp.transform(trees), drp), "vectors")
    Path("corpus.txt").write_text("".join(" ".join(tree.leaves()) + "\n" for tree in trees[:100]), "utf-8")
    names = {}
    for code in re.findall(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL):
        exec(code, names)
    assert "Prepositional phrases" in Path("report.html").read_text("utf-8")
    assert len(names["table"]) == 5
    assert names["fragments"]["(WHNP WP)"] > 0 > names["fragments"]["(NP PRP)"]
