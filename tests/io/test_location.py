"""What is settled about a URI before any request. tests/cluster has the stores themselves."""

import pytest

from dtkspark.errors import DtkError, StoreFailure
from dtkspark.io.location import locate
from dtkspark.io.stores import azure, faults, gcs


@pytest.mark.parametrize(
    "uri",
    [
        "abfss://account:hunter2@container/in",
        "abfs://container:hunter2@account.dfs.core.windows.net/in",
        "abfss://container@account.dfs.core.windows.net/in?sv=2024&sig=hunter2",
        "gs://user:hunter2@bucket/in",
    ],
)
def test_a_secret_in_a_uri_is_refused_and_not_shown(uri, monkeypatch):
    for store in (azure, gcs):
        monkeypatch.setattr(store, "_client", None)
    with pytest.raises(DtkError, match="credentials in the environment") as refusal:
        locate(uri)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    ("connection", "secrets"),
    [
        ("AccountName=mine;AccountKey=a2V5==;EndpointSuffix=core.windows.net", {"account_key": "a2V5=="}),
        (
            "BlobEndpoint=https://mine.blob.core.windows.net/;SharedAccessSignature=sig=x",
            {"sas_token": "?sig=x"},
        ),
        ("AccountName=other;AccountKey=a2V5==", {}),
    ],
)
def test_a_connection_string_serves_only_its_own_account(monkeypatch, connection, secrets):
    monkeypatch.setattr(azure.arrow_fs, "AzureFileSystem", lambda account, **options: options)
    hosts = {f"{service}_storage_authority": f".{service}.core.windows.net" for service in ("blob", "dfs")}
    assert azure._client.__wrapped__("mine", ".core.windows.net", connection) == hosts | secrets


def test_a_stores_fault_is_told_from_a_damaged_file_and_shows_no_signature():
    def failure(text):
        with pytest.raises(OSError) as caught, faults.explained("abfss://test", "read it", "the key"):
            raise OSError(text)
        return caught.value

    assert not isinstance(failure("Couldn't deserialize thrift"), StoreFailure)
    denial = failure(
        "Azure Error: [AuthenticationFailed] 403 for https://store/in?sig=hunter2\nRequest ID: 1"
    )
    assert isinstance(denial, faults.Denied)
    assert "hunter2" not in str(denial)
