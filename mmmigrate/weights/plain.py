"""A checkpoint in nothing but tensors and built-in types, which `torch.load(weights_only=True)` reads."""

from __future__ import annotations

import datetime
from collections import OrderedDict
from typing import Any, Callable

from mmmigrate.findings import PathLike
from mmmigrate.weights.formats import DAMAGED
from mmmigrate.weights.unpickle import HISTORY, Inert, as_dict

_MAX_RANGE = 10**4
_PYTHON_3_NAMES = {"encode": "bytes", "xrange": "range"}


def plain_checkpoint(checkpoint: Any, path: PathLike) -> tuple[Any, list[str]]:
    """The checkpoint as `tensors.load` gave it, made plain, and the classes of what had to change."""
    converter = _Converter()
    try:
        return converter.plain(checkpoint), sorted(converter.classes)
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError) as error:
        message = f"a value beside the tensors is damaged: {type(error).__name__}: {str(error)[:200]}"
        raise DAMAGED.refusal(message, path) from None


class _Converter:
    def __init__(self) -> None:
        self.classes: set[str] = set()
        self._done: dict[int, tuple[Any, Any]] = {}

    def plain(self, value: Any) -> Any:
        """What is shared stays shared, so that the result is no larger than the file."""
        if id(value) not in self._done:
            self._done[id(value)] = (value, self._convert(value))
        return self._done[id(value)][1]

    def _convert(self, value: Any) -> Any:
        if isinstance(value, dict):
            return self._dict(value)
        if type(value) in (list, tuple):
            return type(value)(map(self.plain, value))
        if isinstance(value, type) and issubclass(value, Inert):
            return ".".join(value.written_as)
        if isinstance(value, Inert):
            name, content = _content(value)
        elif isinstance(value, (set, frozenset)):
            name, content = "set", list(value)
        elif isinstance(value, (bytes, bytearray)):
            name, content = "bytes", value.decode("latin1")
        else:
            return value
        self.classes.add(name)
        return self.plain(content)

    def _dict(self, old: dict[Any, Any]) -> dict[Any, Any]:
        new: Any = OrderedDict() if isinstance(old, OrderedDict) else {}
        for key, value in old.items():
            # mmengine resumes without the history of a logged value, but not with anything in its place.
            if isinstance(value, Inert) and ".".join(value.written_as) == HISTORY:
                self.classes.add(value.written_as[1])
            else:
                new[tuple(name) if isinstance(name := self.plain(key), list) else name] = self.plain(value)
        if hasattr(old, "_metadata"):
            new._metadata = self.plain(old._metadata)
        return new  # type: ignore[no-any-return]


def _content(value: Inert) -> tuple[str, Any]:
    """The name of what `value` stands for, and its content in built-in types."""
    module, name = value.written_as
    if (items := as_dict(value)) is not None:
        return name, items
    if module.startswith("numpy"):
        return "numpy", _numpy(value)
    if module == "datetime":
        return name, str(_time(value))
    if module.startswith("pathlib"):
        return "Path", "/".join(value.arguments).replace("//", "/")
    return _PYTHON_3_NAMES.get(name, name), _READERS.get(name, _arguments)(value)


def _arguments(value: Inert) -> Any:
    """For a set, a size or a version, what it was made from. A slice or a complex number has several."""
    return value.arguments[0] if len(value.arguments) == 1 else value.arguments


def _range(value: Inert) -> Any:
    numbers = range(*value.arguments)
    return list(numbers) if len(numbers) <= _MAX_RANGE else str(numbers)


def _bytes(value: Any) -> bytes:
    """Protocol 2 writes bytes as a call that encodes a string, and a bytearray as a call on those."""
    if isinstance(value, Inert):
        return _bytes(value.arguments[0]) if value.arguments else b""
    return value.encode("latin1") if isinstance(value, str) else memoryview(value).tobytes()


def _time(value: Inert) -> Any:
    name = value.written_as[1]
    if name == "timedelta":
        return datetime.timedelta(*value.arguments)
    if name == "timezone":
        return datetime.timezone(_time(value.arguments[0]))
    zones = [_time(zone) for zone in value.arguments[1:] if zone is not None]
    return getattr(datetime, name)(_bytes(value.arguments[0]), *zones)


def _numpy(value: Inert) -> Any:
    import numpy

    def dtype(stand_in: Inert) -> Any:
        return numpy.dtype(str(stand_in.arguments[0])).newbyteorder(stand_in.state[1])

    name = value.written_as[1]
    if name == "dtype":
        return str(dtype(value))
    if name == "scalar":
        kind, data, shape, order = *value.arguments, (), "C"
    elif name == "_frombuffer":
        data, kind, shape, order = value.arguments[:4]
    else:
        shape, kind, is_fortran, data = value.state[-4:]
        order = "F" if is_fortran else "C"
    if isinstance(data, list):  # An array of objects.
        return data
    array = numpy.frombuffer(_bytes(data), dtype(kind))
    return array.reshape(shape, order="F" if order == "F" else "C").tolist() if array.size else []


_READERS: dict[str, Callable[[Inert], Any]] = {
    "Config": lambda value: value.state[0],
    "deque": lambda value: value.items or list(value.arguments[0] if value.arguments else ()),
    "device": lambda value: ":".join(map(str, value.arguments)),
    **dict.fromkeys(("range", "xrange"), _range),
    **dict.fromkeys(("encode", "bytes", "bytearray"), lambda value: _bytes(value).decode("latin1")),
}
