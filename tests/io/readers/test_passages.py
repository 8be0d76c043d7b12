from unittest.mock import patch

from hypothesis import given, settings
from hypothesis import strategies as st

from dtkspark.io.readers.records import Reject
from dtkspark.messages import limits
from dtkspark.text import wrapping

LINES = [
    *[
        "We took the early train that runs to",
        "Lisbon before the heat set in, and",
        "it was nearly empty by then.",
    ]
    * 3,
    *[
        "so we slept for most of the way there",
        "The guard woke us at the last stop",
        "Results",
        "ok",
        "",
        " ",
    ],
    *[
        "1. Open it.",
        "- a dash",
        "<doc>",
        "> quoted text that runs on to the",
        "> next line.",
        "well-",
        "\ufeffSo.",
    ],
]
FLAGS = {"format": "text", "documents": True}


@settings(max_examples=150)
@given(
    st.lists(st.sampled_from(LINES), max_size=70),
    st.lists(st.integers(1, 2000), max_size=12),
    st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_a_file_cut_anywhere_has_the_passages_of_its_text(save, read_cut, lines, cuts, line_end):
    text = line_end.join([*lines, "The end."])
    with patch.object(wrapping, "_BATCH_CHARACTERS", 50):
        records = read_cut(save(text.encode()), cuts, **FLAGS)
    assert [record.value for record in records] == wrapping.passages(text)


def test_a_paragraph_over_the_limit_is_a_bad_record(save, read_cut):
    with patch.object(limits, "MAX_RECORD_BYTES", 1000):
        endless, last = read_cut(save("and the wheel of the mill turned in the\n" * 50 + "\nGo on."), **FLAGS)
    assert isinstance(endless, Reject)
    assert "limit" in endless.reason
    assert last.value == "Go on."
