import pytest


@pytest.fixture(autouse=True)
def short_tables(monkeypatch):
    """Most of the time would go into examples for rows that are no findings."""
    monkeypatch.setattr("dtkspark.features.comparison.listing.FEWEST_LISTED", 60)
