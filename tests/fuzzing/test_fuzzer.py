import subprocess
import sys
from pathlib import Path

import pytest

from dtkspark import DtkError
from tests.fuzzing import targets
from tests.fuzzing.fuzzer import OverTime, outcome_of


@pytest.mark.slow
def test_a_short_run_finds_nothing_and_reaches_every_target():
    command = [sys.executable, "-m", "tests.fuzzing.fuzzer", "--inputs", "8000"]
    run = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    rows = {name: counts for name, *counts in map(str.split, run.stdout.strip().splitlines())}
    for target in targets.SHARES:
        assert rows[target.__name__][0] != "0", f"nothing of {target.__name__} gets as far as being read"


def test_a_hang_and_a_foreign_error_are_failures_and_our_own_error_is_not():
    def refuse():
        raise DtkError("bad input")

    def hang():
        while True:
            pass

    assert (outcome_of(int, "1"), outcome_of(refuse)) == ("read", "refused")
    assert isinstance(outcome_of(int, "x"), ValueError)
    assert isinstance(outcome_of(hang, cap=0.05), OverTime)
