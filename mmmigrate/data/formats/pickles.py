"""Reads a pickle of annotations without running any of it, and without numpy."""

from __future__ import annotations

import io
import pickle
import struct
from math import prod
from typing import Any, Callable

from mmmigrate.unpickle import ForbiddenName, StandIn, Unpickler

_CODES = dict(f2="e", f4="f", f8="d", i1="b", i2="h", i4="i", i8="q", u1="B", u2="H", u4="I", u8="Q", b1="?")


class _Dtype(StandIn):
    def __init__(self, name: str, *_: Any) -> None:
        self.name, self.order = name, "<"

    def __setstate__(self, state: Any) -> None:
        self.order = ">" if state[1] == ">" else "<"

    def unpack(self, data: Any) -> list[Any]:
        if self.name not in _CODES:
            raise ForbiddenName(f"an array of type {str(self.name)[:20]}")
        code, data = _CODES[self.name], data.encode("latin-1") if isinstance(data, str) else data
        return list(struct.unpack(f"{self.order}{len(data) // struct.calcsize('<' + code)}{code}", data))


class Array(StandIn):
    """Stands in for a numpy array. Its bytes are decoded only when asked for."""

    def __init__(self, *_: Any) -> None:
        self.__setstate__((1, (0,), _Dtype("f8"), False, b""))

    def __setstate__(self, state: Any) -> None:
        _, shape, self.dtype, self.by_column, self.data = state
        if not (isinstance(self.dtype, _Dtype) and len(shape) <= 32 and all(type(n) is int for n in shape)):
            raise pickle.UnpicklingError("malformed array")
        self.shape = tuple(shape)

    def __repr__(self) -> str:
        return f"array of shape {self.shape}"

    def rows(self) -> list[Any] | None:
        """The values of an array of numbers with one or two dimensions."""
        try:
            values: list[Any] = self.dtype.unpack(self.data)
        except (ForbiddenName, struct.error, TypeError, UnicodeError):
            return None
        if len(values) != prod(self.shape) or len(self.shape) not in (1, 2):
            return None
        if len(self.shape) == 1 or not values:
            return values
        height, width = self.shape
        return [
            values[i::height] if self.by_column else values[i * width : (i + 1) * width]
            for i in range(height)
        ]


def _from_buffer(data: Any, dtype: Any, shape: Any, order: str) -> Array:
    array = Array()
    array.__setstate__((1, shape, dtype, order == "F", data))
    return array


def _scalar(dtype: _Dtype, data: Any) -> Any:
    if dtype.name.startswith("U"):
        return data.decode("utf-32-be" if dtype.order == ">" else "utf-32-le").rstrip("\0")
    return dtype.unpack(data)[0]


_NUMPY = dict(_reconstruct=Array, ndarray=Array, dtype=_Dtype, _frombuffer=_from_buffer, scalar=_scalar)
_OTHERS: dict[tuple[str, str], Callable[..., Any]] = {
    ("_codecs", "encode"): lambda text, _: str.encode(text, "latin-1"),
    ("__builtin__", "bytes"): lambda: b"",
}


class _AnnotationUnpickler(Unpickler):
    def allowed(self, module: str, name: str) -> Any:
        return _NUMPY.get(name) if module.split(".")[0] == "numpy" else _OTHERS.get((module, name))


def unpickle(content: bytes) -> Any:
    return _AnnotationUnpickler(io.BytesIO(content), encoding="latin-1").load()
