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
    assert [each for record in records for each in record.value.split("\n\n")] == wrapping.passages(text)
    assert records == read_cut(save(text.encode()), **FLAGS)


def test_a_huge_paragraph_of_short_lines_is_cut_between_them(save, read_cut):
    lines = [f"Line {number} ends here." for number in range(300)]
    with patch.object(limits, "MAX_RECORD_BYTES", 1000):
        records = read_cut(save("\n".join(["Title", "", *lines])), [100, 2000, 4000], **FLAGS)
    assert 10 < len(records) < 20
    assert "\n\n".join(record.value for record in records).split("\n\n") == ["Title", *lines]


def test_a_paragraph_over_the_limit_is_a_bad_record(save, read_cut):
    with patch.object(limits, "MAX_RECORD_BYTES", 1000):
        endless, last = read_cut(save("and the wheel of the mill turned in the\n" * 50 + "\nGo on."), **FLAGS)
    assert isinstance(endless, Reject)
    assert "limit" in endless.reason
    assert last.value == "Go on."
