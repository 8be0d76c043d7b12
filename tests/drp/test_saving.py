import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from dtkspark import DRP, DtkError
from dtkspark.drp.saving import open_model
from dtkspark.io.location import Location, locate

SENTENCES = ["The tide went out (slowly).", [("Otters", "NNS"), ("swim", "VBP")]]


@pytest.fixture
def folder(small_model, tmp_path):
    return shutil.copytree(small_model, tmp_path / "model")


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.mark.parametrize(
    "settings",
    [{"lexical": True}, {"recipe": "paper", "input_dim": np.int64(50)}, {"recipe": "paper", "lexical": True}],
)
def test_a_saved_model_gives_the_same_vectors(train, tmp_path, settings):
    drp = DRP(dim=40, decay=0.2, seed=5, **settings).fit(train)
    drp.save(tmp_path)
    loaded = DRP.load(tmp_path)
    np.testing.assert_array_equal(loaded.transform(SENTENCES), drp.transform(SENTENCES))
    assert (loaded.tree_encoder_, loaded.rank_, loaded.ridge_) == (drp.tree_encoder_, drp.rank_, drp.ridge_)


@pytest.mark.parametrize("damage", ["delete", "truncate", "flip"])
def test_damage_to_any_file_is_noticed(folder, damage):
    for name, data in contents(folder).items():
        (folder / name).unlink()
        if damage != "delete":
            at = data.index(b'"decay": 0.4') + 11 if name == "model.json" else len(data) - 1
            flipped = data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]
            (folder / name).write_bytes(flipped if damage == "flip" else data[: len(data) // 2])
        with pytest.raises(DtkError, match=name):
            DRP.load(folder)
        (folder / name).write_bytes(data)


def test_a_newer_format_asks_for_an_upgrade(folder):
    (folder / "model.json").write_text(json.dumps({"format": "dtkspark-model", "format_version": 99}))
    with pytest.raises(DtkError, match="upgrade dtkspark"):
        DRP.load(folder)


def test_a_model_is_replaced_only_on_request_and_leaves_nothing_behind(folder, train, tmp_path):
    other = DRP(dim=16).fit(train)
    with pytest.raises(DtkError, match="overwrite"):
        other.save(folder)
    other.save(folder, overwrite=True)
    other.save(tmp_path / "fresh")
    assert contents(folder) == contents(tmp_path / "fresh")


@pytest.mark.parametrize("name", ["notes.txt", "model.json"])
def test_a_folder_of_other_files_is_never_overwritten(small_model, tmp_path, name):
    (tmp_path / name).write_text("{}")
    with pytest.raises(DtkError, match=name):
        DRP.load(small_model).save(tmp_path, overwrite=True)
    assert contents(tmp_path) == {name: b"{}"}


def test_a_save_that_fails_at_any_file_leaves_the_old_model(folder, train, monkeypatch):
    other, before, write = DRP(dim=16).fit(train), contents(folder), Location.write_bytes
    for failing in range(len(before)):
        writes_left = iter(range(failing))

        def write_until_full(location, data, writes_left=writes_left):
            if next(writes_left, None) is None:
                raise OSError("No space left on device")
            write(location, data)

        monkeypatch.setattr(Location, "write_bytes", write_until_full)
        with pytest.raises(OSError, match="No space"):
            other.save(folder, overwrite=True)
        assert contents(folder) == before


def test_a_location_is_opened_as_it_is_and_not_by_its_name(folder):
    """A saved stage gives one that only Hadoop reaches."""
    model, stored = open_model(replace(locate(folder), name="hdfs:/elsewhere/model"))
    assert (model.settings.dim, stored.name) == (512, "hdfs:/elsewhere/model")
