"""A run of combining marks, which Unicode's normalisation sorts in quadratic time."""

import unicodedata
from pathlib import Path

import pytest

from dtkspark import DRP

DEPENDENCIES = Path(__file__).parents[1] / "fixtures" / "v2" / "dependencies"
MARKS = "\u0301\u0316" * 5000  # of two classes, so every other one is out of order


@pytest.mark.filterwarnings("ignore:.*unlike the model's")
@pytest.mark.parametrize(
    "item", [f"O gato{MARKS} dormiu.", ["O", f"gato{MARKS}", "dormiu"]], ids=["text", "words"]
)
def test_a_dependency_model_never_normalises_a_long_run_of_marks_at_once(monkeypatch, item):
    drp, normalize, longest = DRP.load(DEPENDENCIES), unicodedata.normalize, [0]

    def watched(form, text):
        longest[0] = max(longest[0], sum(map(text.count, MARKS[:2])))
        return normalize(form, text)

    monkeypatch.setattr(unicodedata, "normalize", watched)
    assert drp.transform([item]).any() and drp.transform_documents([[item]]).any()
    assert longest[0] <= 100
