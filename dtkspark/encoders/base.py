"""What all encoders share: checking, batching, normalising and describing themselves."""

from __future__ import annotations

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dtkspark.algebra.devices import using_device
from dtkspark.algebra.run import Scaled, rows_a_circuit, run
from dtkspark.algebra.space import Space
from dtkspark.algebra.tape import Circuit
from dtkspark.encoders.noise import can_be_noisy, warn_if_noisy
from dtkspark.encoders.scikit import Estimator
from dtkspark.errors import RecordError
from dtkspark.io.digests import digest
from dtkspark.io.readers.options import ReadOptions
from dtkspark.messages.checks import check_flag
from dtkspark.pipeline.reading import Input
from dtkspark.pipeline.steps import Batch, Columns, Tally, VectorStep
from dtkspark.syntax.items import convert_all
from dtkspark.syntax.tree import Tree

Structure = TypeVar("Structure")
Pairs = tuple[NDArray[np.int64], NDArray[np.int64]]

_PAIRS_PER_CALL = 2**22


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
            vectors, _ = Kernel(self).compute(structures)
        warn_if_noisy(self._name, self, structures)
        return vectors

    def exact(self, a: Iterable[Any], b: Iterable[Any] | None = None) -> NDArray[np.float64]:
        """The kernel matrix that ``transform(a) @ transform(b).T`` estimates. ``b`` defaults to ``a``."""
        self._check()
        left = convert_all(a, self._convert)
        return Kernel(self).matrix(left, left if b is None else convert_all(b, self._convert))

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

    def _fill(self, structures: Sequence[Structure], out: Scaled) -> None:
        run(self._circuit(structures), self._space, out)


@dataclass(frozen=True)
class Kernel(VectorStep, Generic[Structure]):
    """An encoder as a step, and as the rest of the package sees it.

    The encoder's own members stay private, since users subclass it and name their settings as they please.
    """

    encoder: Encoder[Structure]

    @property
    def name(self) -> str:
        return self.encoder._name

    @property
    def reads(self) -> tuple[str, ...]:
        return self.encoder._reads

    @property
    def space(self) -> Space:
        return self.encoder._space

    @property
    def width(self) -> int:
        return self.encoder._width

    @property
    def remedy(self) -> str:
        """How to make vectors smaller, and so less noisy."""
        lower = f"lower {self.encoder._decays}"
        if not hasattr(self.encoder, "max_height"):
            return lower
        return f"{lower}, or {'lower' if self.encoder.max_height else 'set'} max_height"

    def settings(self) -> dict[str, Any]:
        return self.encoder._settings()

    def fingerprint(self, basis_name: str | None = None) -> str:
        """Equal exactly when vectors may be compared. The basis is the one that reduced them, if any."""
        full = digest(self.settings())
        return full if basis_name is None else digest([full, basis_name])

    def convert(self, value: Any) -> Structure:
        return self.encoder._convert(value)

    def circuit(self, structures: Sequence[Structure]) -> Circuit:
        return self.encoder._circuit(structures)

    def compute(self, items: Sequence[Structure]) -> tuple[NDArray[np.float32], Tally]:
        vectors, too_large = self.encode(items).into_float32()
        if len(too_large):
            remedy = self.remedy if self.encoder.normalize else f"{self.remedy}, or set normalize"
            raise RecordError(f"its vector is too large for float32; {remedy}").at_item(too_large[0])
        return vectors, Tally()

    def read_options(self, given: ReadOptions) -> ReadOptions:
        return dataclasses.replace(given, prefers_trees="sentence" not in self.reads)

    def check(self, source: Input) -> None:
        source.require(self.reads, f"the {self.name} encoder")
        if can_be_noisy(self.name, self.encoder):
            warn_if_noisy(
                self.name, self.encoder, [each for each in source.sample() if isinstance(each, Tree)]
            )

    def encode(self, structures: Sequence[Structure]) -> Scaled:
        """The vectors at any magnitude."""
        self.encoder._check()
        result = Scaled.zeros(len(structures), self.width)
        step = rows_a_circuit(self.width)
        for start in range(0, len(structures), step):
            self.encoder._fill(structures[start : start + step], result[start : start + step])
        if self.encoder.normalize:
            fractions, exponents = np.frexp(self._normalizers(structures))
            result.vectors[:] *= fractions.astype(np.float32)[:, None]
            result.exponents[:] += exponents
        return result

    def matrix(self, left: list[Structure], right: list[Structure]) -> NDArray[np.float64]:
        """The exact kernel."""
        kernel = self._finite(self._gram(left) if right is left else self._cross(left, right))
        if self.encoder.normalize:
            kernel *= self._normalizers(left)[:, None]
            kernel *= self._normalizers(right)
        return kernel

    def _finite(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        if np.isfinite(values).all():
            return values
        item, decays = np.argwhere(~np.isfinite(values))[0, 0], self.encoder._decays
        raise RecordError(f"its kernel value is too large for float64; lower {decays}").at_item(item)

    def _normalizers(self, structures: Sequence[Structure]) -> NDArray[np.float64]:
        """``1/√K(x, x)``, or 0 for a structure with no features."""
        squares = self._finite(self.encoder._self_kernel(structures))
        return np.divide(1.0, np.sqrt(squares), out=np.zeros_like(squares), where=squares > 0)

    def _gram(self, structures: list[Structure]) -> NDArray[np.float64]:
        size = len(structures)
        kernel = np.empty((size, size))
        for rows in _row_blocks(size, size):
            first, second = np.nonzero(rows[:, None] >= np.arange(size))
            first = rows[first]
            values = self.encoder._kernel(structures[: rows[-1] + 1], (first, second.copy()))
            kernel[first, second] = kernel[second, first] = values
        return kernel

    def _cross(self, left: list[Structure], right: list[Structure]) -> NDArray[np.float64]:
        kernel = np.empty((len(left), len(right)))
        for rows in _row_blocks(len(left), len(right)):
            first, second = np.divmod(np.arange(len(rows) * len(right)), len(right))
            values = self.encoder._kernel(left[rows[0] : rows[-1] + 1] + right, (first, second + len(rows)))
            kernel[rows] = values.reshape(len(rows), len(right))
        return kernel


class KernelWithTokens(Kernel[Any]):
    """The sentence encoder as ``encode`` runs it: ``fit`` needs the tokens for its n-grams and its tagger."""

    @property
    def fields(self) -> Sequence[pa.Field]:
        return [*(pa.field(name, pa.list_(pa.string())) for name in ("tokens", "tags")), *super().fields]

    def columns(self, batch: Batch[NDArray[np.float32]]) -> Columns:
        words, tags = [each.words for each in batch.items], [each.tags for each in batch.items]
        return [words, tags, *super().columns(batch)]


def _row_blocks(n_rows: int, n_columns: int) -> list[NDArray[np.int64]]:
    if not n_columns:
        return []
    step = max(1, _PAIRS_PER_CALL // n_columns)
    return [np.arange(start, min(start + step, n_rows)) for start in range(0, n_rows, step)]


def plain_value(owner: Any, field: dataclasses.Field[Any]) -> Any:
    """A setting as JSON holds it, so that 0, 0.0 and NumPy's numbers are one setting."""
    value = getattr(owner, field.name)
    kinds = {"float": float, "int": int, "bool": bool, "bool | str": str if isinstance(value, str) else bool}
    kind = kinds.get(str(field.type).removesuffix(" | None"))
    return value if value is None or kind is None else kind(value)
