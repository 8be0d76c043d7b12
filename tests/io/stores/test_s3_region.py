import pytest

from dtkspark import DtkError
from dtkspark.io.stores.s3 import users_region

CONFIG = """
[default]
region = eu-west-1
s3 =
  max_concurrent_requests = 20

[profile china]
region = cn-north-1

[profile bare]
output = json
"""


@pytest.fixture
def config(tmp_path, monkeypatch):
    for name in "AWS_REGION", "AWS_DEFAULT_REGION", "AWS_PROFILE", "AWS_DEFAULT_PROFILE":
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    return tmp_path / "config"


@pytest.mark.parametrize(
    ("variables", "region"),
    [
        ({}, "eu-west-1"),
        ({"AWS_PROFILE": "china"}, "cn-north-1"),
        ({"AWS_PROFILE": "bare"}, "us-east-1"),
        ({"AWS_PROFILE": "china", "AWS_REGION": "us-west-2"}, "us-west-2"),
    ],
)
def test_the_region_is_the_environments_or_else_the_profiles(config, monkeypatch, variables, region):
    config.write_text(CONFIG)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert users_region() == region


def test_a_broken_file_is_named_but_not_quoted(config):
    assert users_region() == "us-east-1"
    config.write_text("aws_secret_access_key = hunter2")
    with pytest.raises(DtkError, match="config cannot be read") as raised:
        users_region()
    assert "hunter2" not in str(raised.value)
