import json
import shutil
from html.parser import HTMLParser
from pathlib import Path

import pytest

from dtkspark.research.reproduction import experiments
from dtkspark.research.reproduction.folder import Folder

PRESET = Path(__file__).resolve().parents[3] / "conf" / "ptb.toml"


def without_times(metrics):
    timed = dict.fromkeys(("cost", "speed"))
    return metrics | timed | {"by_length": metrics["by_length"]["cosine"], "claims": metrics["claims"][:-1]}


def cosine_of(metrics, system):
    return next(row["cosine"] for row in metrics["results"] if row["system"] == system)


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


class Elements(HTMLParser):
    def __init__(self, file):
        super().__init__()
        self.tags, self.addresses, self.text = set(), [], ""
        self.feed(file.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize("stop_at", ["dsp-words", "paper2-64-tags-0.2", "timing"])
def test_a_resumed_run_equals_a_clean_one(reproduce, tiny, monkeypatch, stop_at):
    save = Folder.save

    def fill_the_disk(folder, stage, value):
        if stage == stop_at:
            raise OSError("no space left")
        save(folder, stage, value)

    with monkeypatch.context() as patch:
        patch.setattr(Folder, "save", fill_the_disk)
        assert "no space left" in reproduce(code=1)
    assert not (tiny / "out" / "metrics.json").exists()
    assert "--resume" in reproduce(code=1)
    (parses,) = (tiny / "out" / "_stages").glob("dsp-tags-" + "?" * 16 + ".json")
    before = parses.read_bytes()
    resumed = reproduce("--resume")
    assert parses.read_bytes() == before  # it holds times, which a second parse would change
    assert resumed["cost"]["sittings"] == 2
    assert without_times(resumed) == without_times(reproduce(out="clean"))


def test_resuming_fits_nothing_twice(reproduce, tiny, monkeypatch):
    first = reproduce()
    for name in ("fit_predictor", "truncated_fits", "parse_test"):
        monkeypatch.delattr(experiments, name)
    (tiny / "out" / "report.html").unlink()
    assert reproduce("--resume") == first
    (stage,) = (tiny / "out" / "_stages").glob("dsp-words-64-*")
    stage.write_text("{")
    assert f"{stage} is damaged; delete it" in reproduce("--resume", code=1)
    stage.unlink()
    assert without_times(reproduce("--resume")) == without_times(first)


def test_earlier_output_is_kept_unless_overwritten(reproduce, tiny):
    first = reproduce()
    before = contents(tiny / "out")
    assert "--overwrite" in reproduce(code=1)
    assert "--seed changed" in reproduce("--resume", "--seed", 1, code=1)
    assert "--decay changed" in reproduce("--resume", "--decay", 0.4, code=1)
    assert "--parsed changed" in reproduce("--resume", "--parsed", tiny / "test", code=1)
    (tiny / "dev").write_text((tiny / "dev").read_text().replace("(NN ", "(NNS ", 1))
    assert "--dev changed" in reproduce("--resume", code=1)
    assert contents(tiny / "out") == before
    assert cosine_of(reproduce("--overwrite", "--seed", 1), "mean") != cosine_of(first, "mean")
    assert len(contents(tiny / "out")) == len(before)


@pytest.mark.parametrize("name", ["notes.txt", "report.html", "metrics.json", "_stages/notes.txt"])
def test_other_files_are_never_overwritten(reproduce, tiny, name):
    file = tiny / "out" / name
    file.parent.mkdir(parents=True)
    file.write_text("mine")
    assert "new or empty folder" in reproduce("--overwrite", code=1)
    assert contents(tiny / "out") == {file: b"mine"}


def test_an_outside_parser_is_scored_with_its_failures(reproduce, tiny):
    gold = (tiny / "test").read_text().splitlines()
    (tiny / "parsed").write_text("\n".join(["(())", *gold[1:]]))
    metrics = reproduce("--parsed", tiny / "parsed")
    scores = metrics["parsers"]["dsp-outside"]
    assert (scores["failed"], scores["precision"], scores["exact"]) == (1, 1, 0.9)
    assert 0.88 < cosine_of(metrics, "dsp-outside") < 0.95
    assert "DSP (outside parser) beats DRP (linear)" in Elements(tiny / "out" / "report.html").text

    (tiny / "parsed").write_text("\n".join(gold[1:]))
    assert f"{tiny / 'parsed'}, line 1" in reproduce("--parsed", tiny / "parsed", out="other", code=1)
    assert not (tiny / "other").exists()


def test_the_report_is_self_contained_and_words_stay_text(reproduce, tiny, with_plots):
    words = ["<script>x</script>", "<img/src=x>", "&amp;", r"$\frac$"]
    (tiny / "test").write_text("(NP " + " ".join(f"(NN {word})" for word in words) + ")\n(NN word)\n")
    metrics = reproduce()
    page = Elements(tiny / "out" / "report.html")
    assert " ".join(words) in page.text
    assert "script" not in page.tags
    assert [address[:11] for address in page.addresses] == ["data:image/"] * 3
    assert f"{cosine_of(metrics, 'linear'):.3f}".replace("-", "−") in page.text
    assert metrics["test_trees_without_fragments"] == 1


def test_bad_records_stop_the_run_or_are_listed(reproduce, tiny):
    lines = (tiny / "dev").read_text().splitlines()
    (tiny / "dev").write_text("\n".join([*lines[:2], "(S (NP (NN broken)", *lines[2:]]))
    assert f"{tiny / 'dev'}, line 3" in reproduce(code=1)
    metrics = reproduce("--on-error", "skip")
    assert (metrics["rejects"], metrics["trees"]["dev"]) == (1, len(lines))
    assert json.loads((tiny / "out" / "_rejects.jsonl").read_text())["line"] == 3


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        ("The/DT cat/NN sat/VBD ./.\n", [], "holds no trees, but --test needs them"),
        ("(NN cat)\n", ["--format", "trees"], "--test has only single words"),
        ("(S (NOUN cats) (VERB sit))\n", [], "tags are unknown"),
        (None, ["--decay", 2], "decay"),
        (None, ["--dim", 1], "dim"),
        (None, ["--max-ngram", 6], "--max-ngram"),
    ],
)
def test_unusable_input_is_refused_before_any_output(reproduce, tiny, text, flags, message):
    if text:
        (tiny / "test").write_text(text)
    assert message in reproduce(*flags, code=1)
    assert not (tiny / "out").exists()


def test_no_file_is_in_two_splits(reproduce, tiny):
    assert "in both --dev and --test" in reproduce("--dev", tiny / "test", code=1)
    assert "every file of the treebank" in reproduce("--test", tiny / "train", code=1)
    shutil.copy(tiny / "dev", tiny / "more")
    assert reproduce(tiny / "test", tiny / "more")["trees"] == {"train": 33, "dev": 8, "test": 10}


def test_the_penn_preset_takes_the_papers_sections(cli, splits, tmp_path, monkeypatch):
    sizes = {0: 100, 1: 100, 22: 100, 23: 3, 24: 2}
    for section in range(25):
        file = tmp_path / "wsj" / f"{section:02}" / f"wsj_{section:02}01.mrg"
        file.parent.mkdir(parents=True)
        file.write_text(
            "".join(f"( {tree} )\n" for tree in splits["train"][section:][: sizes.get(section, 1)])
        )
    monkeypatch.chdir(tmp_path)
    cli(
        "reproduce",
        "--config",
        PRESET,
        "--out",
        "out",
        "--dim",
        64,
        "--decay",
        0,
        "--lexical",
        "--max-ngram",
        1,
    )
    assert json.loads(Path("out/metrics.json").read_text())["trees"] == {"train": 20, "dev": 2, "test": 3}
