"""scikit-learn's estimator protocol for a dataclass of settings, without importing scikit-learn."""

from __future__ import annotations

import dataclasses
import os
import reprlib
import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self

import numpy as np
from markupsafe import Markup
from numpy.typing import NDArray

from dtkspark.errors import DtkError
from dtkspark.reports.page import table


class _NotFitted(DtkError, AttributeError):
    """An AttributeError too, so that ``hasattr(drp, "tree_encoder_")`` tells whether it is fitted."""

    def __reduce__(self) -> tuple[Any, ...]:
        return not_fitted, (self.reason,)


def not_fitted(reason: str) -> DtkError:
    """It is scikit-learn's ``NotFittedError`` too, in any program that could catch that."""
    if (exceptions := sys.modules.get("sklearn.exceptions")) is None:
        return _NotFitted(reason)
    kind: type[DtkError] = type("NotFittedError", (_NotFitted, exceptions.NotFittedError), {})
    return kind(reason)


class Estimator:
    """A subclass is a dataclass with ``fit`` and ``transform``. What it learns goes in ``_model``."""

    _learns = True
    """Whether ``transform`` needs ``fit`` first."""

    def __init_subclass__(cls, **options: Any) -> None:
        """scikit-learn looks estimators up in sets. Settings can change, so only the class is hashed."""
        super().__init_subclass__(**options)
        cls.__hash__ = lambda self: hash(type(self))  # type: ignore[method-assign]

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments."""
        fields = dataclasses.fields(self)  # type: ignore[arg-type]
        return {field.name: getattr(self, field.name) for field in fields if field.init}

    def set_params(self, **params: Any) -> Self:
        """Replace some of the constructor's arguments. They are checked when they are used."""
        known = self.get_params()
        if foreign := sorted(params.keys() - known.keys()):
            raise DtkError(
                f"{type(self).__name__} has no setting {', '.join(foreign)}; it has {', '.join(known)}"
            )
        for name, value in params.items():
            setattr(self, name, value)
        return self

    def fit_transform(self: Any, items: Iterable[Any], y: object = None, **fit: Any) -> NDArray[np.float32]:
        """``fit``, then ``transform`` of the same items."""
        items = list(items) if isinstance(items, Iterator) else items
        vectors: NDArray[np.float32] = self.fit(items, y, **fit).transform(items)
        return vectors

    def get_feature_names_out(self: Any, input_features: object = None) -> NDArray[np.object_]:
        """The class's name with each coordinate's number, as scikit-learn's own projections give."""
        return np.array([f"{type(self).__name__.lower()}{i}" for i in range(self._width)], object)

    def __sklearn_is_fitted__(self) -> bool:
        return not self._learns or "_model" in vars(self)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags, TransformerTags

        return Tags(
            estimator_type=None,
            target_tags=TargetTags(required=False),
            transformer_tags=TransformerTags(preserves_dtype=[]),
            input_tags=InputTags(one_d_array=True, two_d_array=False, string=True),
            requires_fit=self._learns,
        )

    def _summary(self) -> dict[str, object]:
        """Rows that a notebook shows above the settings. It is asked only of a fitted estimator."""
        return {}

    def _repr_html_(self) -> str:
        facts: Mapping[str, object]
        try:
            facts = self._summary() if self.__sklearn_is_fitted__() else {"State": "not fitted"}
        except DtkError as error:
            facts = {"Unusable": error}
        defaults = {field.name: field.default for field in dataclasses.fields(self)}  # type: ignore[arg-type]
        changed: list[tuple[str, str]] = []
        unchanged: list[tuple[str, str]] = []
        for name, value in self.get_params().items():
            is_default = isinstance(value, str | int | float | None) and value == defaults[name]
            (unchanged if is_default else changed).append((name, _brief(value)))
        # The classes keep a notebook from typesetting the text between PRP$ and WP$ as a formula.
        layout = Markup(
            '<div class="tex2jax_ignore mathjax_ignore">{}'
            "<details><summary>Settings at their defaults</summary>{}</details></div>"
        )
        return str(
            layout.format(
                table([type(self).__name__, ""], [*facts.items(), *changed]),
                table(["Setting", "Value"], unchanged),
            )
        )


def _brief(value: object) -> str:
    if isinstance(value, Mapping):
        return f"{len(value):,} entries"
    return str(value) if isinstance(value, str | os.PathLike | np.generic) else reprlib.repr(value)
