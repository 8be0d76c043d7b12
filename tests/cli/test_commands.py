import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path
from shutil import copy, copytree, ignore_patterns

import click
import pytest

from dtkspark import read_vectors
from dtkspark.algebra.compiled import cache_folders
from dtkspark.cli import dtkspark
from dtkspark.drp.recipes import checked_recipe
from dtkspark.drp.settings import Settings

ROOT = Path(__file__).resolve().parents[2]


def previewed(output):
    return [json.loads(line) for line in output.out.splitlines()]


def test_preview_gives_every_shared_case_its_result(cli, shared, tmp_path):
    for case in json.loads((shared / "cases" / "input_forms.json").read_text()):
        file = tmp_path / case["name"]
        file.write_bytes(case["text"].encode(case["encoding"]))
        command = ["preview", file, "--format", case["format"], "--limit", 0, *case["flags"]]
        if isinstance(case["expect"], dict):
            error = cli(*command, code=1).err
            assert case["expect"]["error"].lower() in error.lower()
            assert file.name in error
        else:
            field = "tree" if case["format"] == "trees" else "tokens"
            assert [row[field] for row in previewed(cli(*command))] == case["expect"]


def test_preview_limits_its_rows_and_says_what_it_skipped(cli, demo_data):
    output = cli("preview", demo_data, "--limit", 3)
    assert [list(row) for row in previewed(output)] == [["source", "offset", "tree", "tokens"]] * 3
    assert "README.md" in output.err


def test_preview_keeps_one_record_a_line_and_reports_rejects(cli, tmp_path):
    (tmp_path / "in.txt").write_text("a\u2028b/NN is/VBZ here/RB\nno tags\nit/PRP is/VBZ\n", encoding="utf-8")
    output = cli("preview", tmp_path / "in.txt", "--format", "tagged", "--on-error", "skip")
    assert [row["tokens"][0] for row in previewed(output)] == [["a\u2028b", "NN"], ["it", "PRP"]]
    assert "line 2" in output.err


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_flags_win_over_a_commands_table_and_that_over_shared_keys(cli, demo_data, tmp_path, encoding):
    config = tmp_path / "job.toml"
    command = ["preview", demo_data / "dev.trees", "--config", config]
    config.write_text("limit = 2\ndim = 64\n", encoding=encoding)
    assert len(previewed(cli(*command))) == 2
    config.write_text(
        "limit = 2\n[preview]\nlimit = 4\nraw-labels = true\n[fit]\nrank = 3\n", encoding=encoding
    )
    assert len(previewed(cli(*command))) == 4
    assert len(previewed(cli(*command, "--limit", 1))) == 1
    config.write_text("limit = 2\n", encoding="utf-16")
    assert "job.toml is not UTF-8" in cli(*command, code=1).err


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("decai = 0.2", "did you mean decay"),
        ("[preview]\ndim = 4", "'dim' in [preview]"),
        ("limit = 2.5", "limit"),
        ("limit = [1, 2]", "single value"),
        ("\nlimit =", "line 2"),
        ("spark = 3", "[spark]"),
    ],
)
def test_a_wrong_config_names_the_file_and_the_fault(cli, demo_data, tmp_path, text, message):
    (tmp_path / "job.toml").write_text(text)
    error = cli("preview", demo_data, "--config", tmp_path / "job.toml", code=1).err
    assert "job.toml" in error
    assert message in error


@pytest.mark.parametrize("config", ["default.toml", "paper.toml"])
def test_the_bundled_configs_hold_valid_settings(config):
    arguments = ["trees", "--out", "model", "--config", str(ROOT / "conf" / config)]
    flags = dtkspark.commands["fit"].make_context("fit", arguments, click.Context(dtkspark)).params
    assert flags["dim"] == 4096
    names = "recipe", "dim", "decay", "composition", "max_ngram"
    checked_recipe(Settings(**{name: flags[name] for name in names}))


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["apply", "DATA", "--model", "nowhere"], 1, "nowhere does not exist"),
        (["encode", "nowhere"], 1, "nowhere"),
        (["encode", "DATA", "--dim", 10**9], 1, "dim must be"),
        (["encode", "DATA", "--decay", "nan"], 1, "decay must be"),
        (["encode", "DATA", "--encoder", "sentence", "--decay", 0.2], 1, "no setting decay"),
        (["fit"], 2, "TREEBANK"),
        (["fit", "DATA", "--conf", "memory"], 2, "KEY=VALUE"),
    ],
)
def test_wrong_arguments_are_refused_before_any_output(cli, demo_data, tmp_path, arguments, code, message):
    arguments = [demo_data if each == "DATA" else each for each in arguments]
    assert message in cli(*arguments, "--out", tmp_path / "out", code=code).err
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
def test_the_wheel_runs_the_demo_outside_the_checkout(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    copytree(ROOT / "dtkspark", source / "dtkspark", ignore=ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        copy(ROOT / name, source)
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, source]
    subprocess.run(build, check=True, capture_output=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(site)

    demo = [sys.executable, "-m", "dtkspark", "demo", "--out", "demo"]
    # Compiled code is named after its sources, so the checkout's serves only if the wheel has the same.
    variables = {"PYTHONPATH": str(site), "NUMBA_CACHE_DIR": str(cache_folders()[0].parent)}
    result = subprocess.run(demo, cwd=tmp_path, env=os.environ | variables, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert str(site / "dtkspark" / "data") in result.stdout
    assert "Would the fall NEVER come to an end!" in result.stdout
    assert "WARN" not in result.stderr
    table, vectors = read_vectors(tmp_path / "demo" / "vectors")
    assert "So she set to work, and very soon finished off the cake." in table["text"].to_pylist()
    assert vectors.shape == (len(table), 4096) and vectors.any(axis=1).all()
    assert json.loads((tmp_path / "demo" / "evaluation" / "metrics.json").read_text())["cosine"] > 0.7
