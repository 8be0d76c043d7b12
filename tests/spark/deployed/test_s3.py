"""Inputs, models and outputs in an S3 server on loopback."""

import json
import time
import uuid

import boto3
import pytest

from dtkspark import DRP, DtkError, read_vectors
from dtkspark.io.location import locate
from dtkspark.io.readers.files import list_files
from dtkspark.pipeline.changes import check_unchanged


@pytest.fixture(autouse=True)
def client(s3_variables, monkeypatch):
    for name in ("AWS_ENDPOINT_URL_S3", "AWS_PROFILE", "AWS_SESSION_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    for name, value in s3_variables.items():
        monkeypatch.setenv(name, value)
    return boto3.Session().client("s3", endpoint_url=s3_variables["AWS_ENDPOINT_URL"])


@pytest.fixture
def bucket(client):
    name = f"bucket-{uuid.uuid4().hex[:8]}"
    client.create_bucket(Bucket=name)
    return name


def keys(client, bucket, prefix):
    found = client.list_objects_v2(Bucket=bucket, Prefix=prefix).get("Contents", [])
    return {each["Key"].removeprefix(prefix) for each in found} - {""}


def assert_only_output(client, bucket):
    manifest = locate(f"s3://{bucket}/out/_manifest.json").read_json()
    parts = {part["name"] for part in manifest["parts"]}
    assert keys(client, bucket, "out/") == parts | {"_manifest.json", "_SUCCESS"}


def test_fit_apply_and_evaluate_with_nothing_local(cluster, client, bucket, apply, corpus, demo_data):
    root = f"s3://{bucket}"
    client.upload_file(str(demo_data / "train.trees"), bucket, "train/a b.trees")
    client.upload_file(str(demo_data / "dev.trees"), bucket, "dev.trees")
    client.upload_file(str(corpus.path), bucket, "corpus/2024/tagged.txt")
    model = f"{root}/models/small"

    cluster("fit", f"{root}/train/", "--dev", f"{root}/dev.trees", "--dim", 512, "--out", model).succeeded()
    drp = DRP.load(model)
    corpus.check_model(drp)

    cluster(*apply(f"{root}/out", source=f"{root}/corpus/*/*.txt", model=model)).succeeded()
    table, vectors = read_vectors(f"{root}/out")
    assert set(table["source"].to_pylist()) == {f"{root}/corpus/2024/tagged.txt"}
    assert vectors == pytest.approx(drp.transform(corpus.sentences), abs=1e-5)
    assert_only_output(client, bucket)

    cluster("evaluate", f"{root}/train", "--model", model, "--out", f"{root}/scores").succeeded()
    metrics = json.load(client.get_object(Bucket=bucket, Key="scores/metrics.json")["Body"])
    assert metrics["cosine"] == pytest.approx(corpus.cosine, 1e-4)


def test_overwrite_fails_half_way_and_resumes(cluster, client, bucket, apply, corpus, gates):
    out = f"s3://{bucket}/out"
    cluster(*apply(out, "--components", 8)).succeeded()
    assert "pass --overwrite" in cluster(*apply(out)).error()

    gates.fail("before-receipt", 7)
    assert "add --resume" in cluster(*apply(out, "--overwrite")).error()
    assert read_vectors(out)[1].shape == (300, 8)

    gates.open()
    assert "rows from the earlier run" in cluster(*apply(out, "--resume")).succeeded().out
    corpus.check(out)
    assert_only_output(client, bucket)


def test_overwrite_spares_what_is_not_ours(cluster, client, bucket, apply):
    client.put_object(Bucket=bucket, Key="out/thesis.tex", Body=b"years of work")
    assert "holds thesis.tex" in cluster(*apply(f"s3://{bucket}/out", "--overwrite")).error()
    assert keys(client, bucket, "out/") == {"thesis.tex"}


def test_a_missing_bucket_is_an_error_and_is_not_created(cluster, client, apply, demo_data, small_model):
    assert "there is no bucket absent" in cluster(*apply("s3://absent/out")).error()
    fit = cluster("fit", demo_data / "train.trees", "--out", "s3://absent/model")
    assert "there is no bucket absent" in fit.error()
    with pytest.raises(DtkError, match="there is no bucket absent"):
        DRP.load(small_model).save("s3://absent/model")
    assert "s3://absent/in: no such file" in cluster(*apply("out", source="s3://absent/in")).error()
    assert "s3://absent/model does not exist" in cluster(*apply("out", model="s3://absent/model")).error()
    assert "absent" not in {each["Name"] for each in client.list_buckets()["Buckets"]}


def test_checking_a_folder_does_not_ask_for_a_bucket(bucket, scratch):
    """Most users may not create buckets, so even a request for one that exists would be refused."""
    (locate(f"s3://{bucket}") / "a" / "b").check_can_write()
    requests = (scratch / "s3.log").read_text()
    assert f"/{bucket}/a/b/.dtkspark-" in requests
    assert requests.count(f"PUT /{bucket} ") + requests.count(f"PUT /{bucket}/ ") == 1  # the fixture's


def test_credentials_in_a_uri_are_refused_and_not_shown(bucket):
    with pytest.raises(DtkError, match="credentials in the environment") as refusal:
        locate(f"s3://key:hunter2@{bucket}/out")
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("n_files", [1, 8])
def test_an_object_that_is_rewritten_at_the_same_size_is_noticed(client, bucket, n_files):
    """A few objects are asked about one by one, and more by a listing."""
    for number in range(n_files):
        client.put_object(Bucket=bucket, Key=f"in/{number}.txt", Body=b"It rained.")
    files = list_files([f"s3://{bucket}/in"])[0]
    check_unchanged(files)
    time.sleep(1.1)  # the store keeps whole seconds
    client.put_object(Bucket=bucket, Key="in/0.txt", Body=b"It snowed.")
    with pytest.raises(DtkError, match=r"in/0\.txt changed during the job"):
        check_unchanged(files)


def test_a_flipped_bit_in_a_stored_footer_is_refused(client, bucket, cli, demo_data):
    cli("encode", demo_data / "dev.trees", "--dim", 8, "--no-spark", "--out", out := f"s3://{bucket}/out")
    assert len(read_vectors(out)[0]) == 40
    part = locate(out) / max(keys(client, bucket, "out/"))
    part.write_bytes(part.read_bytes().replace(b"offset", b"offseu"))
    with pytest.raises(DtkError, match=f"{part} is damaged"):
        read_vectors(out)
