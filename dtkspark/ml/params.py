"""Params, with Spark's getters and setters. Those of an encoder or a DRP follow from its dataclass."""

from __future__ import annotations

import dataclasses
import inspect
from collections.abc import Callable
from typing import Any, ClassVar, Self

from pyspark.ml.param import Param, Params, TypeConverters

from dtkspark.algebra.devices import DEVICES, check_device
from dtkspark.errors import DtkError, camel_case
from dtkspark.io.location import locate
from dtkspark.messages.checks import check_choice
from dtkspark.pipeline.values import AUTO
from dtkspark.syntax.function_words import FUNCTION
from dtkspark.syntax.items import FORMS

Converter = Callable[[Any], Any]
_CONVERTERS: dict[str, Converter] = {
    "int": TypeConverters.toInt,
    "float": TypeConverters.toFloat,
    "bool": TypeConverters.toBoolean,
    "bool | str": lambda value: value if value == FUNCTION else TypeConverters.toBoolean(value),
    "str": TypeConverters.toString,
    "PathLike": lambda path: locate(path).name,  # absolute, since a saved stage may be loaded from elsewhere
}


def new_param(name: str, doc: str, convert: Converter = TypeConverters.toString) -> Param[Any]:
    """None always passes, because Spark's reader hands a stored null to the converter."""
    return Param(Params._dummy(), name, doc, lambda value: None if value is None else convert(value))


def new_choice(name: str, doc: str, *choices: str) -> Param[Any]:
    def checked(value: Any) -> Any:
        check_choice(name, value, choices)
        return value

    return new_param(name, f"{doc}: {', '.join(choices)}", checked)


def _device(name: str) -> str:
    check_device(name)
    return name


class Stage(Params):
    """A subclass declares ``new_param``s, their ``_defaults``, and the dataclass that it ``_mirrors``."""

    _mirrors: ClassVar[Any] = None
    _defaults: ClassVar[dict[str, Any]] = {"handleInvalid": "error", "device": "cpu"}

    inputCol = new_param("inputCol", "input column name")
    outputCol = new_param("outputCol", "output column name")
    handleInvalid = new_choice(
        "handleInvalid", "whether a null or bad row fails, gives null or is dropped", "error", "keep", "skip"
    )
    device = new_param("device", f"where the arithmetic runs: {', '.join(DEVICES)}", _device)

    def __init_subclass__(cls) -> None:
        defaults: dict[str, Any] = {}
        for base in reversed(cls.__mro__):
            defaults |= vars(base).get("_defaults", {})
        for field in dataclasses.fields(cls._mirrors) if cls._mirrors else ():
            name, kind = camel_case(field.name), str(field.type)
            if name not in defaults:
                doc = f"{field.name} of dtkspark.{cls._mirrors.__name__}"
                setattr(
                    cls,
                    name,
                    new_param(name, doc, _CONVERTERS.get(kind) or _CONVERTERS[kind.partition(" |")[0]]),
                )
            defaults[name] = field.default
        cls._defaults = defaults
        for name, _ in inspect.getmembers(cls, lambda member: isinstance(member, Param)):
            _add_accessors(cls, name)

    def __init__(self, **params: Any) -> None:
        super().__init__()
        self._setDefault(outputCol=f"{self.uid}__output", **self._defaults)
        self.setParams(**params)

    def setParams(self, **params: Any) -> Self:
        """Set several params by name. ``explainParams()`` lists them."""
        if foreign := sorted(name for name in params if not self.hasParam(name)):
            known = ", ".join(param.name for param in self.params)
            raise DtkError(f"{type(self).__name__} has no param {', '.join(foreign)}; it has {known}")
        return self._set(**params)

    def _mirrored(self) -> Any:
        """The encoder or DRP with this stage's settings, unchecked."""
        names = [field.name for field in dataclasses.fields(self._mirrors)]
        return self._mirrors(**{name: value_of(self, camel_case(name)) for name in names})


def value_of(stage: Params, name: str) -> Any:
    """None for a param that is not set, or that the stage lacks."""
    return stage.getOrDefault(name) if stage.hasParam(name) and stage.isDefined(name) else None


def _add_accessors(stage: type, name: str) -> None:
    def getter(self: Stage) -> Any:
        return value_of(self, name)

    def setter(self: Stage, value: Any) -> Stage:
        return self._set(**{name: value})

    for verb, method in ("get", getter), ("set", setter):
        method.__name__ = method.__qualname__ = verb + name[0].upper() + name[1:]
        method.__doc__ = f"{verb.title()} the param {name}."
        setattr(stage, method.__name__, method)


class GivesVectors(Stage):
    _defaults: ClassVar[dict[str, Any]] = {"outputType": "vector"}

    outputType = new_choice("outputType", "an ML vector or array<float>", "vector", "array")


class ReadsTrees(Stage):
    _defaults: ClassVar[dict[str, Any]] = {"rawLabels": False}

    rawLabels = new_param(
        "rawLabels", "keep the wrappers, traces and function tags of trees", TypeConverters.toBoolean
    )


class ReadsStrings(Stage):
    _defaults: ClassVar[dict[str, Any]] = {"inputFormat": AUTO}

    inputFormat = new_choice("inputFormat", "what a string holds", AUTO, *FORMS)


class ReadsSentences(ReadsStrings):
    tagsCol = new_param("tagsCol", "the column of tags, if inputCol is an array of tokens")
