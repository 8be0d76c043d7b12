"""Numba refuses to import cached functions when it has nowhere to write, as in a locked-down container."""

import atexit
import os
import shutil
import tempfile

import numba

_USUAL_PLACES = (os.path.dirname(__file__), os.path.expanduser("~"))

if not numba.config.CACHE_DIR and not any(os.access(place, os.W_OK) for place in _USUAL_PLACES):
    # Exported, so that workers started from this process share it.
    numba.config.CACHE_DIR = os.environ["NUMBA_CACHE_DIR"] = tempfile.mkdtemp(prefix="dtkspark-numba-")
    atexit.register(shutil.rmtree, numba.config.CACHE_DIR, ignore_errors=True)
