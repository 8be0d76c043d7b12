"""Bare arrays: what compiled code sees of a contiguous NumPy array, when it needs only to index it.

Numba's own array type carries strides and a reference count, and tests every index for being negative. A bare
array is an address and a shape, so code over it compiles in about half the time, and runs faster. It has
``len``, ``shape`` and whole-number indices from 0. It has no slices, and checks no bounds.
"""

from __future__ import annotations

import operator
from typing import Any

import numba
import numpy as np
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import NativeValue, lower_builtin, make_attribute_wrapper, models, register_model, unbox


class Bare(types.Type):
    def __init__(self, dtype: Any, ndim: int) -> None:
        self.dtype, self.ndim = dtype, ndim
        super().__init__(name=f"bare({dtype}, {ndim}d)")


def bare_type(value: Any) -> Any:
    """Numba's type for a value, with every array in it bare."""
    if isinstance(value, np.ndarray):
        if not value.flags.c_contiguous:
            raise ValueError("compiled code takes only contiguous arrays")
        return Bare(numba.from_dtype(value.dtype), value.ndim)
    if isinstance(value, tuple):
        return types.BaseTuple.from_types(list(map(bare_type, value)), type(value))
    return numba.typeof(value)


def type_key(values: tuple[Any, ...]) -> tuple[Any, ...]:
    """Tells tuples of different ``bare_type`` apart, and is much quicker to find."""
    keys: list[Any] = [type(values)]
    for value in values:
        if isinstance(value, np.ndarray):
            keys += value.dtype.num, value.ndim, value.flags.c_contiguous
        else:
            keys.append(type_key(value) if isinstance(value, tuple) else type(value))
    return tuple(keys)


@register_model(Bare)
class _BareModel(models.StructModel):
    def __init__(self, manager: Any, kind: Bare) -> None:
        members = [("data", types.CPointer(kind.dtype)), ("shape", types.UniTuple(types.intp, kind.ndim))]
        super().__init__(manager, kind, members)


make_attribute_wrapper(Bare, "shape", "shape")


def field(context: Any, builder: Any, kind: Any, array: Any, name: str) -> Any:
    """The ``data`` or ``shape`` of an array, bare or not."""
    return context.data_model_manager[kind].get(builder, array, name)


@unbox(Bare)
def _unbox(kind: Bare, value: Any, c: Any) -> Any:
    whole = types.Array(kind.dtype, kind.ndim, "C")
    native = c.unbox(whole, value)
    fields = [field(c.context, c.builder, whole, native.value, name) for name in ("data", "shape")]
    return NativeValue(cgutils.make_anonymous_struct(c.builder, fields), is_error=native.is_error)


def _is_element(array: Any, index: Any) -> bool:
    indices = list(index) if isinstance(index, types.BaseTuple) else [index]
    are_whole = all(isinstance(each, types.Integer) for each in indices)
    return isinstance(array, Bare) and are_whole and len(indices) == array.ndim


@infer_global(len)
class _Length(AbstractTemplate):
    def generic(self, args: Any, _: Any) -> Any:
        return types.intp(*args) if isinstance(args[0], Bare) else None


@infer_global(operator.getitem)
class _Get(AbstractTemplate):
    def generic(self, args: Any, _: Any) -> Any:
        return args[0].dtype(*args) if _is_element(*args) else None


@infer_global(operator.setitem)
class _Set(AbstractTemplate):
    def generic(self, args: Any, _: Any) -> Any:
        return types.none(*args[:2], args[0].dtype) if _is_element(*args[:2]) else None


@lower_builtin(len, Bare)
def _length(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.extract_value(field(context, builder, signature.args[0], args[0], "shape"), 0)


@lower_builtin(operator.getitem, Bare, types.Any)
def _get(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return context.unpack_value(builder, signature.return_type, _element(context, builder, signature, args))


@lower_builtin(operator.setitem, Bare, types.Any, types.Any)
def _set(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    context.pack_value(builder, signature.args[2], args[2], _element(context, builder, signature, args))
    return context.get_dummy_value()


def _element(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    array, index = signature.args[:2]
    if array.ndim == 1:
        offset = context.cast(builder, args[1], index, types.intp)
    else:
        shape = cgutils.unpack_tuple(builder, field(context, builder, array, args[0], "shape"))
        given = zip(cgutils.unpack_tuple(builder, args[1]), index, strict=True)
        offset, *rest = (context.cast(builder, value, kind, types.intp) for value, kind in given)
        for size, each in zip(shape[1:], rest, strict=True):
            offset = builder.add(builder.mul(offset, size), each)
    return builder.gep(field(context, builder, array, args[0], "data"), [offset], inbounds=True)
