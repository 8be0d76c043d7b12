"""The table sum: each sentence's vector is the sum of a few precomputed rows."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtkspark.algebra.compiled import njit
from dtkspark.algebra.devices import accelerator
from dtkspark.algebra.simd import add, aligned_floats, load, prefetch, splat, store

_TILE = 64  # eight registers of eight floats
_ROWS_AHEAD = 32
_MAX_COPIED_BYTES = 2**27  # copying a larger table would take a worker past 1 GB
Floats = NDArray[np.float32]
Ints = NDArray[np.int64]


@dataclass(frozen=True)
class Table:
    """Held as (tile, row, 64 columns): one tile of every row fits the cache, and serves a whole batch."""

    tiles: Floats
    width: int
    _on_devices: dict[Any, Any] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        # A copy that NumPy allocates is aligned, and gets huge pages where the system has them.
        if self.tiles.nbytes <= _MAX_COPIED_BYTES:
            tiles = aligned_floats(*self.tiles.shape)
            tiles[:] = self.tiles
        else:
            tiles = np.ascontiguousarray(self.tiles, np.float32)
        object.__setattr__(self, "tiles", tiles)

    def __reduce__(self) -> tuple[type, tuple[Floats, int]]:
        return Table, (self.tiles, self.width)

    @classmethod
    def of(cls, rows: Floats) -> Table:
        n_rows, width = rows.shape
        tiles = np.zeros((-(-width // _TILE), n_rows, _TILE), np.float32)
        for tile, start in zip(tiles, range(0, width, _TILE), strict=True):
            tile[:, : width - start] = rows[:, start : start + _TILE]
        return cls(tiles, width)

    def check(self, n_rows: int) -> None:
        """The compiled sum trusts this layout."""
        if self.tiles.shape != (-(-self.width // _TILE), n_rows, _TILE):
            raise ValueError("its table has the wrong shape")

    def rows(self) -> Floats:
        n_tiles, n_rows, _ = self.tiles.shape
        return self.tiles.transpose(1, 0, 2).reshape(n_rows, n_tiles * _TILE)[:, : self.width]

    def sum(self, rows: Ints, starts: Ints, out: Floats) -> None:
        """``out[i] = Σ table[r]`` over r in ``rows[starts[i]:starts[i + 1]]``. A negative r adds nothing."""
        is_row = rows >= 0
        rows, starts = rows[is_row], np.append(0, np.cumsum(is_row))[starts]
        if device := accelerator():
            from dtkspark.algebra.torch_matrices import table_sum, tensor

            if device not in self._on_devices:
                self._on_devices[device] = tensor(self.rows(), device)
            out[:] = table_sum(self._on_devices[device], rows, starts)
            return
        padded_width = len(self.tiles) * _TILE
        padded = out if padded_width == self.width else np.empty((len(out), padded_width), np.float32)
        _sum(self.tiles, np.append(rows * _TILE, [0] * _ROWS_AHEAD), starts, padded)
        if padded is not out:
            out[:] = padded[:, : self.width]


@njit(cache=True, nogil=True)
def _sum(tiles: Floats, offsets: Ints, starts: Ints, out: Floats) -> None:
    tile_size = tiles.shape[1] * _TILE
    for tile in range(len(tiles)):
        base = tile * tile_size
        for sentence in range(len(out)):
            for line in range(0, _TILE, 16):
                prefetch(out, (sentence + 2) * out.shape[1] + tile * _TILE + line)
            a = b = c = d = e = f = g = h = splat(0.0)
            for position in range(starts[sentence], starts[sentence + 1]):
                at = base + offsets[np.uintp(position)]
                # Rows are met in no order, so the processor would not fetch them early by itself.
                ahead = base + offsets[np.uintp(position + _ROWS_AHEAD)]
                for line in range(0, _TILE, 16):
                    prefetch(tiles, ahead + line)
                a, b = add(a, load(tiles, at)), add(b, load(tiles, at + 8))
                c, d = add(c, load(tiles, at + 16)), add(d, load(tiles, at + 24))
                e, f = add(e, load(tiles, at + 32)), add(f, load(tiles, at + 40))
                g, h = add(g, load(tiles, at + 48)), add(h, load(tiles, at + 56))
            at = sentence * out.shape[1] + tile * _TILE
            for lanes in (a, b, c, d, e, f, g, h):
                store(out, at, lanes)
                at += 8
