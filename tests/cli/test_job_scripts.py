from pathlib import Path

import pytest

SCRIPTS = sorted((Path(__file__).resolve().parents[2] / "jobs").glob("*.py"))


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.stem)
def test_each_job_script_runs_its_command(script, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", [script.name, "--help"])
    with pytest.raises(SystemExit, match="0"):
        exec(script.read_text(), {"__name__": "__main__"})
    assert f"Usage: dtkspark {script.stem}" in capsys.readouterr().out
