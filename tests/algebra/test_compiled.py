import gc
import multiprocessing
import threading
import time

import numpy as np
import pytest
from numba.core.codegen import JITCPUCodegen
from numba.core.compiler_lock import global_compiler_lock

from dtkspark.algebra import compiled
from dtkspark.algebra.compiled import entry, inner, njit, source_digest


def double(x):
    return 2 * x


def compiles(monkeypatch, *folders, value=3):
    """Whether a process with these cache folders has to compile ``double``."""
    monkeypatch.setattr(compiled, "cache_folders", lambda: list(folders))
    function = njit(cache=True)(double)
    assert function(value) == 2 * value
    return not function.stats.cache_hits


@pytest.fixture
def unwritable(tmp_path):
    (tmp_path / "file").touch()  # permissions would not stop root
    return tmp_path / "file" / "cache"


def test_a_change_to_any_compiled_source_names_another_cache(tmp_path):
    (tmp_path / "callee.py").write_text("@njit()\ndef f(): return 1")
    before = source_digest(tmp_path)
    (tmp_path / "plain.py").write_text("x = 1")
    assert source_digest(tmp_path) == before
    (tmp_path / "callee.py").write_text("@njit()\ndef f(): return 2")
    assert source_digest(tmp_path) != before


def test_a_cache_serves_after_a_move_and_from_behind_another(monkeypatch, tmp_path):
    assert compiles(monkeypatch, tmp_path / "built")
    shipped = (tmp_path / "built").rename(tmp_path / "shipped")
    assert not compiles(monkeypatch, tmp_path / "own", shipped)
    assert compiles(monkeypatch, tmp_path / "own", shipped, value=0.25)


def test_another_processor_gets_a_file_of_its_own(monkeypatch, tmp_path):
    assert compiles(monkeypatch, tmp_path)
    (ours,) = tmp_path.iterdir()
    content = ours.read_bytes()
    real = JITCPUCodegen.magic_tuple
    monkeypatch.setattr(JITCPUCodegen, "magic_tuple", lambda self: (*real(self)[:2], "+sse2"))
    assert compiles(monkeypatch, tmp_path)
    assert len(list(tmp_path.iterdir())) == 2 and ours.read_bytes() == content


def test_an_unwritable_folder_is_passed_over(monkeypatch, tmp_path, unwritable):
    assert compiles(monkeypatch, unwritable)
    assert compiles(monkeypatch, unwritable, tmp_path / "second")
    assert not compiles(monkeypatch, unwritable, tmp_path / "second")


def test_a_file_that_was_cut_short_is_compiled_again(monkeypatch, tmp_path):
    compiles(monkeypatch, tmp_path)
    (file,) = tmp_path.iterdir()
    file.write_bytes(file.read_bytes()[:100])
    assert compiles(monkeypatch, tmp_path)
    assert not compiles(monkeypatch, tmp_path)


def test_a_file_with_a_flipped_bit_in_its_code_is_compiled_again(monkeypatch, tmp_path):
    compiles(monkeypatch, tmp_path)
    (file,) = tmp_path.iterdir()
    content = bytearray(file.read_bytes())
    content[len(content) // 8] ^= 1
    file.write_bytes(content)
    assert compiles(monkeypatch, tmp_path)
    assert not compiles(monkeypatch, tmp_path)


def test_a_fork_does_not_inherit_the_lock_of_a_thread_that_compiles():
    def hold():
        with global_compiler_lock:
            holding.set()
            time.sleep(0.3)

    holding, child = (
        threading.Event(),
        multiprocessing.get_context("fork").Process(target=njit()(double), args=[1]),
    )
    threading.Thread(target=hold).start()
    holding.wait()
    child.start()
    child.join(120)
    child.kill()
    assert child.exitcode == 0


def test_compiling_is_announced_once_and_a_cached_run_is_silent(monkeypatch, tmp_path, caplog):
    compiled._say_once_that_it_compiles.cache_clear()
    assert compiles(monkeypatch, tmp_path) and compiles(monkeypatch, tmp_path, value=0.5)
    assert caplog.text.count("compiling its code") == 1 and gc.isenabled()
    compiled._say_once_that_it_compiles.cache_clear()
    assert not compiles(monkeypatch, tmp_path)
    assert caplog.text.count("compiling its code") == 1


def test_an_entry_indexes_bare_arrays_as_numpy_does_and_compiles_a_callee_once(monkeypatch, tmp_path):
    monkeypatch.setattr(compiled, "cache_folders", lambda: [tmp_path])
    plus = inner()(lambda x, step: x + step)

    @entry
    def transpose(arrays, out):
        values, is_kept = arrays
        for i in range(len(values)):
            for j in range(values.shape[1]):
                out[j, i, 1] = plus(plus(values[i, j], 1), 2) if is_kept[i] else -1

    values, is_kept, out = np.arange(6).reshape(2, 3), np.array([True, False]), np.zeros((3, 2, 2))
    transpose((values, is_kept), out)
    np.testing.assert_array_equal(out[..., 1], np.where(is_kept, values.T + 3, -1))
    assert len(plus.signatures) == 1 and not out[..., 0].any()
    with pytest.raises(ValueError, match="contiguous"):
        transpose((values.T, is_kept), out)
