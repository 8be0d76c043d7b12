"""What all encoders share: checking, batching, normalising and describing themselves."""

from __future__ import annotations

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from dtkspark.algebra.devices import using_device
from dtkspark.algebra.run import Scaled, rows_a_circuit, run
from dtkspark.algebra.space import Space
from dtkspark.algebra.tape import Circuit
from dtkspark.encoders.noise import warn_if_noisy
from dtkspark.encoders.scikit import Estimator
from dtkspark.errors import RecordError
from dtkspark.io.digests import digest
from dtkspark.messages.checks import check_flag
from dtkspark.syntax.items import convert_all

Structure = TypeVar("Structure")
Pairs = tuple[NDArray[np.int64], NDArray[np.int64]]

_PAIRS_A_CALL = 2**22


class Encoder(Estimator, ABC, Generic[Structure]):
    """A subclass is a dataclass of settings with three methods: ``_convert``, ``_circuit``, ``_kernel``."""

    _name: ClassVar[str]
    """The encoder's name in flags and stored folders."""
    _reads: ClassVar[tuple[str, ...]] = ("tree",)
    """The kinds of input file that it takes."""
    _decays: ClassVar[str] = "decay"
    """The settings that a user can lower to make values smaller."""
    _learns = False
    dim: int
    composition: str
    normalize: bool
    seed: int

    def fit(self, items: object = None, y: object = None) -> Self:
        """Only checks the settings, since an encoder learns nothing. scikit-learn calls it."""
        self._check()
        return self

    def transform(self, items: Iterable[Any], *, device: str | None = None) -> NDArray[np.float32]:
        """One vector an item, as float32 of shape (n, dim). ``device`` may be "cuda" or "auto"."""
        self._check()
        structures = convert_all(items, self._convert)
        with nullcontext() if device is None else using_device(device):
            vectors, too_large = self._encode(structures).into_float32()
        if len(too_large):
            raise RecordError(f"item {too_large[0]}: {self._too_large}")
        warn_if_noisy(self, structures)
        return vectors

    def exact(self, a: Iterable[Any], b: Iterable[Any] | None = None) -> NDArray[np.float64]:
        """The kernel matrix that ``transform(a) @ transform(b).T`` estimates. ``b`` defaults to ``a``."""
        self._check()
        left = convert_all(a, self._convert)
        return self._matrix(left, left if b is None else convert_all(b, self._convert))

    def _matrix(self, left: list[Structure], right: list[Structure]) -> NDArray[np.float64]:
        kernel = self._gram(left) if right is left else self._cross(left, right)
        if not np.isfinite(kernel).all():
            raise self._kernel_overflow(kernel)
        if self.normalize:
            kernel *= self._normalizers(left)[:, None]
            kernel *= self._normalizers(right)
        return kernel

    @abstractmethod
    def _convert(self, item: Any) -> Structure:
        """A caller's item, or a reader's record, as this encoder's structure. Raises RecordError."""

    @abstractmethod
    def _circuit(self, structures: Sequence[Structure]) -> Circuit:
        """The distributed form, one row a structure."""

    @abstractmethod
    def _kernel(self, structures: Sequence[Structure], pairs: Pairs) -> NDArray[np.float64]:
        """The exact form, one value for each pair of indices into ``structures``."""

    def _self_kernel(self, structures: Sequence[Structure]) -> NDArray[np.float64]:
        """The K(x, x) whose square root ``normalize`` divides by."""
        each = np.arange(len(structures))
        return self._kernel(structures, (each, each))

    def _check(self) -> None:
        """Raise DtkError for a bad setting."""
        self._space  # noqa: B018 (a Space checks its own settings)
        check_flag("normalize", self.normalize)

    @property
    def _space(self) -> Space:
        return Space(self.dim, self.composition, self.seed)

    @property
    def _width(self) -> int:
        """The length of a vector."""
        return self.dim

    @property
    def _remedy(self) -> str:
        """How to make vectors smaller, and so less noisy."""
        if not hasattr(self, "max_height"):
            return f"lower {self._decays}"
        return f"lower {self._decays}, or {'lower' if self.max_height else 'set'} max_height"

    @property
    def _too_large(self) -> str:
        """Why an item has no vector, and the remedy."""
        remedy = self._remedy if self.normalize else f"{self._remedy}, or set normalize"
        return f"its vector is too large for float32; {remedy}"

    def _kernel_overflow(self, values: NDArray[np.float64]) -> RecordError:
        item = np.argwhere(~np.isfinite(values))[0, 0]
        return RecordError(f"item {item}: its kernel value is too large for float64; lower {self._decays}")

    def _settings(self) -> dict[str, Any]:
        """All that decides the vectors, as JSON values."""
        self._check()
        fields = dataclasses.fields(self)  # type: ignore[arg-type]
        return {"encoder": self._name} | {field.name: plain_value(self, field) for field in fields}

    def _summary(self) -> dict[str, object]:
        self._check()
        return {
            "Vector": f"{self._width:,} float32 numbers, {self._width / 256:,.4g} KB",
            "Dot products estimate": f"the {'normalised ' * bool(self.normalize)}{self._name} kernel",
        }

    def _fingerprint(self) -> str:
        """Equal for two encoders exactly when their vectors may be compared."""
        return digest(self._settings())

    def _encode(self, structures: Sequence[Structure]) -> Scaled:
        self._check()
        result = Scaled.zeros(len(structures), self._width)
        step = rows_a_circuit(self._width)
        for start in range(0, len(structures), step):
            self._fill(structures[start : start + step], result[start : start + step])
        if self.normalize:
            fractions, exponents = np.frexp(self._normalizers(structures))
            result.vectors[:] *= fractions.astype(np.float32)[:, None]
            result.exponents[:] += exponents
        return result

    def _fill(self, structures: Sequence[Structure], out: Scaled) -> None:
        run(self._circuit(structures), self._space, out)

    def _normalizers(self, structures: Sequence[Structure]) -> NDArray[np.float64]:
        """``1/√K(x, x)``, or 0 for a structure with no features."""
        squares = self._self_kernel(structures)
        if not np.isfinite(squares).all():
            raise self._kernel_overflow(squares)
        return np.divide(1.0, np.sqrt(squares), out=np.zeros_like(squares), where=squares > 0)

    def _gram(self, structures: list[Structure]) -> NDArray[np.float64]:
        size = len(structures)
        kernel = np.empty((size, size))
        for rows in _row_blocks(size, size):
            first, second = np.nonzero(rows[:, None] >= np.arange(size))
            first = rows[first]
            values = self._kernel(structures[: rows[-1] + 1], (first, second.copy()))
            kernel[first, second] = kernel[second, first] = values
        return kernel

    def _cross(self, left: list[Structure], right: list[Structure]) -> NDArray[np.float64]:
        kernel = np.empty((len(left), len(right)))
        for rows in _row_blocks(len(left), len(right)):
            first, second = np.divmod(np.arange(len(rows) * len(right)), len(right))
            values = self._kernel(left[rows[0] : rows[-1] + 1] + right, (first, second + len(rows)))
            kernel[rows] = values.reshape(len(rows), len(right))
        return kernel


def _row_blocks(n_rows: int, n_columns: int) -> list[NDArray[np.int64]]:
    if not n_columns:
        return []
    step = max(1, _PAIRS_A_CALL // n_columns)
    return [np.arange(start, min(start + step, n_rows)) for start in range(0, n_rows, step)]


def plain_value(owner: Any, field: dataclasses.Field[Any]) -> Any:
    """A setting as JSON holds it, so that 0, 0.0 and NumPy's numbers are one setting."""
    value = getattr(owner, field.name)
    kind = {"float": float, "int": int, "bool": bool}.get(str(field.type).removesuffix(" | None"))
    return value if value is None or kind is None else kind(value)
