"""Locations in S3, Google's and Azure's stores, on emulators, with and without faults."""

import gzip
import random
import re
from urllib.parse import parse_qs, urlsplit

import pytest

from dtkspark import DRP, DtkError, read_trees
from dtkspark.errors import MachineFailure, StoreFailure
from dtkspark.io.location import locate
from dtkspark.io.readers.files import list_files
from dtkspark.io.stores import gcs, s3
from tests.cluster.stores.fixtures import bucket, only, store, stores  # noqa: F401
from tests.cluster.stores.proxy import CUT_ANSWER, CUT_REQUEST, LOSE_ANSWER, Answer

TREE = b"(S (VB Go))\n"


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(s3, "ATTEMPTS", 2)
    monkeypatch.setattr(gcs, "RETRY_SECONDS", 2)


def names(*paths):
    return [file.name for file in list_files(paths)[0]]


def test_files_in_folders_that_nothing_marks_are_found(bucket):
    wanted = ["news/2024/05/a b é.trees", "news/2024/c.trees", "news/top.trees"]
    for key in [*wanted, "news-old/d.trees", "news.txt"]:
        bucket.put(key, TREE)
    uris = [f"{bucket.uri}/{key}" for key in wanted]
    assert names(f"{bucket.uri}/news") == uris
    assert names(f"{bucket.uri}/n*s/*/*.trees") == uris[1:2]
    assert len(read_trees(bucket.uri + "/news/")) == 3
    assert list(locate(bucket.uri).entries()) == ["news", "news-old", "news.txt"]


def test_an_empty_object_may_mark_a_folder_but_no_other(bucket):
    for marker in ("in/part", "in"):
        bucket.put(marker, b"")
    bucket.put("in/part/a.trees", TREE)
    assert names(f"{bucket.uri}/in") == [f"{bucket.uri}/in/part/a.trees"]
    bucket.put("in/part", TREE)
    with pytest.raises(DtkError, match="in/part is both a file and a folder"):
        names(f"{bucket.uri}/in")


@only("s3", "abfss")  # Arrow, which fills the gs:// emulator, writes no such name
def test_a_name_with_two_slashes_is_not_passed_over(bucket):
    bucket.put("in/a.trees", TREE)
    bucket.put("in//b.trees", TREE)
    with pytest.raises(DtkError, match="// in its name"):
        names(f"{bucket.uri}/in")


@only("gs")
def test_an_object_that_the_store_would_unpack_is_refused(store, bucket):
    bucket.put("a.trees", gzip.compress(TREE))
    store.send_json("PATCH", f"/storage/v1/b/{bucket.name}/o/a.trees", {"contentEncoding": "gzip"})
    with pytest.raises(DtkError, match="Content-Encoding: gzip"):
        read_trees(f"{bucket.uri}/a.trees")


def test_a_missing_bucket_is_named_and_not_made(store, small_model):
    absent = store.uri.format("absent")
    for write in (locate(f"{absent}/out").check_can_write, lambda: DRP.load(small_model).save(f"{absent}/m")):
        with pytest.raises(DtkError, match="there is no bucket absent"):
            write()
    with pytest.raises(DtkError, match="no such file"):
        read_trees(f"{absent}/in")
    assert not locate(absent).exists()


def test_a_write_that_fails_leaves_the_old_file(store, bucket):
    file = locate(f"{bucket.uri}/model.json")
    file.write_bytes(b"old")
    store.spoil(lambda request: store.error(403) if "12" in request.headers.values() else None)
    with pytest.raises(StoreFailure, match="denies it"):
        file.write_bytes(TREE)
    assert file.read_bytes() == b"old"


@only("s3", "gs")
def test_a_role_for_one_folder_is_enough(store, bucket, small_model):
    def outside_the_folder(request):
        return None if re.search("team/model/|upload_id=", request.target) else store.error(403)

    store.spoil(outside_the_folder)
    model = DRP.load(small_model)
    locate(f"{bucket.uri}/team/model").check_can_write()
    for _ in range(2):
        model.save(f"{bucket.uri}/team/model", overwrite=True)
    assert DRP.load(f"{bucket.uri}/team/model").dim == model.dim
    assert bucket.files("team/model/") == {file.name for file in small_model.iterdir()}
    with pytest.raises(DtkError, match=f"cannot write {bucket.uri}/other: the store denies it"):
        locate(f"{bucket.uri}/other").check_can_write()


@only("s3", "gs")
def test_a_role_for_objects_alone_reads_a_whole_bucket(store, bucket):
    bucket.put("a/b.trees", TREE)
    of_bucket = re.compile(rf"(/storage/v1/b)?/{bucket.name}/?")
    store.spoil(lambda request: store.error(403) if of_bucket.fullmatch(request.target) else None)
    assert len(read_trees(bucket.uri)) == 1


@only("s3")
def test_a_file_that_may_not_be_read_is_not_called_missing(store, bucket):
    bucket.put("a.trees", TREE)
    store.spoil(lambda request: store.error(403) if request.target.endswith("a.trees") else None)
    with pytest.raises(DtkError, match="the store denies it"):
        read_trees(f"{bucket.uri}/a.trees")


@only("s3")
@pytest.mark.parametrize("status", [301, 400, 403])
def test_a_bucket_in_another_region(store, bucket, status):
    def wrongly_signed(request):
        is_right = "/eu-north-1/s3/" in request.headers["Authorization"]
        return None if is_right else Answer(status, headers={"x-amz-bucket-region": "eu-north-1"})

    bucket.put("a.trees", TREE)
    store.spoil(wrongly_signed)
    assert len(read_trees(f"{bucket.uri}/a.trees")) == 1


@pytest.mark.parametrize("fault", [500, 503, 429, CUT_REQUEST, CUT_ANSWER, LOSE_ANSWER])
def test_each_kind_of_request_outlasts_a_passing_fault(store, bucket, fault):
    spoiled = set()

    def first_of_its_kind(request):
        query = parse_qs(urlsplit(request.path).query, keep_blank_values=True)
        is_copy = any(name.lower().endswith("copy-source") for name in request.headers)
        kind = (
            request.command,
            is_copy,
            request.headers["x-ms-lease-action"],
            *sorted(query),
            *query.get("comp", ()),
        )
        if kind not in spoiled:
            spoiled.add(kind)
            return store.error(fault) if isinstance(fault, int) else fault

    store.spoil(first_of_its_kind)
    folder, data = locate(f"{bucket.uri}/out"), random.Random(0).randbytes(11 * 2**20)  # of several parts
    with (folder / "staging" / "draft").open_output() as stream:
        stream.write(data[:1000])
        stream.write(data[1000:])
    (folder / "staging" / "draft").move_to(folder / "part")
    (folder / "staging" / "receipt").write_bytes(b"{}")
    (folder / "staging").delete()
    assert {name: info.size for name, info in folder.entries().items()} == {"part": len(data)}
    assert (folder / "part").read_bytes() == data
    assert bucket.files() == {"out/part"}
    assert sum(store.proxy.faults()) >= 6


@pytest.mark.parametrize("fault", [CUT_ANSWER, LOSE_ANSWER])
def test_an_upload_outlasts_the_loss_of_its_last_answer(store, bucket, fault):
    spoiled = set()

    def each_first_put(request):
        if request.command == "PUT" and request.target not in spoiled:
            spoiled.add(request.target)
            return fault

    store.spoil(each_first_put)
    locate(f"{bucket.uri}/receipt").write_bytes(b"{}")
    assert locate(f"{bucket.uri}/receipt").read_bytes() == b"{}" and any(store.proxy.faults())


@only("gs")
def test_a_dropped_upload_is_no_missing_file(store, bucket):
    store.spoil(lambda request: store.error(404) if request.command == "PUT" else None)
    with pytest.raises(StoreFailure, match="receipt: the store has dropped the upload"):
        locate(f"{bucket.uri}/receipt").write_bytes(b"{}")


@pytest.mark.parametrize("fault", [503, 429, CUT_REQUEST])
def test_a_lasting_fault_blames_the_store_and_is_waited_out_once(store, bucket, impatient, fault):
    bucket.put("a.trees", TREE)
    file = locate(f"{bucket.uri}/a.trees")

    def downloads(request):
        if (
            request.command == "GET"
            and re.search(r"a\.trees(\?.*alt=media.*)?$", request.target)
            and ("alt=media" in request.target or not re.search("prefix=|/storage/v1/", request.target))
        ):
            return store.error(fault) if isinstance(fault, int) else fault

    store.spoil(downloads)
    with pytest.raises(MachineFailure, match=f"^cannot read {file}: the store keeps failing") as failure:
        read_trees(file.name)
    assert "\n" not in str(failure.value)
    store.spoil()
    with pytest.raises(StoreFailure):
        file.delete()
    assert store.proxy.faults() == []


def test_a_listing_that_fails_does_not_hide_a_folder(store, bucket, impatient):
    bucket.put("out/thesis.tex", b"years of work")
    store.spoil(lambda request: store.error(503) if "prefix=" in request.target else None)
    with pytest.raises(StoreFailure, match="keeps failing"):
        locate(f"{bucket.uri}/out").exists()
