import numba

from dtkspark.algebra.compiled import cache_folder, source_digest
from dtkspark.algebra.tape import compose


def test_a_change_to_any_compiled_source_names_another_cache(tmp_path):
    (tmp_path / "callee.py").write_text("@njit()\ndef f(): return 1")
    before = source_digest(tmp_path)
    (tmp_path / "plain.py").write_text("x = 1")
    assert source_digest(tmp_path) == before
    (tmp_path / "callee.py").write_text("@njit()\ndef f(): return 2")
    assert source_digest(tmp_path) != before


def test_our_functions_use_that_cache_and_the_users_do_not():
    assert compose.stats.cache_path.startswith(cache_folder())
    assert cache_folder() != numba.config.CACHE_DIR
