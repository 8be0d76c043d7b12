import doctest
import importlib

import pytest

from tests.encoders.manual import code_blocks

KERNELS = ["subset_tree", "sentence", "subpath", "route", "partial_tree", "string"]


def test_the_example_of_the_kernels_page_runs():
    names = {}
    exec(code_blocks("kernels.md", "python")[0], names)
    assert names["vectors"].shape == (2, names["encoder"].dim)


@pytest.mark.parametrize("module", [*(f"kernels.{name}" for name in KERNELS), "custom.scheme"])
def test_the_examples_in_docstrings_hold(module):
    result = doctest.testmod(importlib.import_module(f"dtkspark.encoders.{module}"))
    assert result.attempted and not result.failed
