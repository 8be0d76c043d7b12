import pytest

from dtkspark.io.stretches import noted


@pytest.mark.parametrize(
    ("n_read", "now", "is_same"),
    [
        (1, [b"a", b"bX"], True),
        (1, [b"aX"], False),
        (1, [b"a"], False),
        (2, [b"abcd", b"more"], True),
        (3, [b"abc", b"d"], True),
        (3, [b"abcd", b"more"], False),
    ],
)
def test_a_stretch_covers_what_was_read_and_the_end_if_that_was_reached(n_read, now, is_same):
    blocks = noted([b"ab", b"cd"], 7, stretches := [])
    for _ in range(n_read):
        next(blocks, None)
    [stretch] = stretches
    assert (stretch.start, stretch.is_at_start_of(now)) == (7, is_same)
