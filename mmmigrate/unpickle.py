"""Reads a pickle without importing or calling anything that it names, and within bounds."""

from __future__ import annotations

import pickle
from collections import OrderedDict
from typing import Any, Callable, ClassVar


class ForbiddenName(Exception):
    """The pickle names something that this kind of file has no need of."""


class StandIn:
    """Takes the place of an object of a class that the pickle names. Only these may be given a state."""


class Unpickler(pickle._Unpickler):
    """Python's own, because the C one allocates whatever sizes a file claims.

    Raises `ForbiddenName`, `OverflowError` past a limit, and errors of any type where the file is damaged.
    """

    dispatch: ClassVar[dict[int, Any]] = dict(pickle._Unpickler.dispatch)
    stack: list[Any]
    _copied = 0

    def allowed(self, module: str, name: str) -> Any:
        """What stands for this name, or None to refuse it."""

    def find_class(self, module: str, name: str) -> Any:
        is_dict = (module, name) == ("collections", "OrderedDict")
        found = self._ordered_dict if is_dict else self.allowed(module, name)
        if found is None:
            raise ForbiddenName(f"{'builtins' if module == '__builtin__' else module}.{name}"[:200])
        return found

    def _ordered_dict(self, pairs: Any = ()) -> OrderedDict[Any, Any]:
        self._count(len(pairs))  # Python 2 passed the items here.
        _check_keys([key for key, _ in pairs])
        return OrderedDict(pairs)

    def _count(self, items: int) -> None:
        """One list can be passed again and again, and each call copies it."""
        self._copied += items
        if self._copied > 10**6:
            raise OverflowError("too many items")


def _check_keys(keys: list[Any]) -> None:
    # Hashing a nested tuple takes exponential time, or overflows the C stack.
    for key in keys:
        if isinstance(key, tuple) and (len(key) > 32 or any(isinstance(part, tuple) for part in key)):
            raise OverflowError("a key is a long or nested tuple")


def _check_call(unpickler: Unpickler) -> None:
    if len(unpickler.stack[-1]) > 32:  # mmcv's ConfigDict passes each of its items.
        unpickler._count(len(unpickler.stack[-1]))


def _check_build(stack: list[Any]) -> None:
    if isinstance(stack[-2], OrderedDict):
        stack[-1] = {"_metadata": stack[-1]["_metadata"]} if "_metadata" in stack[-1] else {}
    elif not isinstance(stack[-2], StandIn):
        raise pickle.UnpicklingError("state is set on an object that has none")


def _read_byte_array(unpickler: Any) -> None:
    """Python would allocate the claimed length before it reads."""
    unpickler.append(bytearray(unpickler.read(int.from_bytes(unpickler.read(8), "little"))))


def _guard(opcode: bytes, check: Callable[[Unpickler], None]) -> None:
    load = Unpickler.dispatch[opcode[0]]

    def guarded(unpickler: Any) -> None:
        check(unpickler)
        load(unpickler)

    Unpickler.dispatch[opcode[0]] = guarded


_guard(pickle.REDUCE, _check_call)
_guard(pickle.NEWOBJ, _check_call)
_guard(pickle.BUILD, lambda it: _check_build(it.stack))
_guard(pickle.SETITEM, lambda it: _check_keys(it.stack[-2:-1]))
_guard(pickle.SETITEMS, lambda it: _check_keys(it.stack[::2]))
_guard(pickle.DICT, lambda it: _check_keys(it.stack[::2]))
_guard(pickle.ADDITEMS, lambda it: _check_keys(it.stack))
_guard(pickle.FROZENSET, lambda it: _check_keys(it.stack))
Unpickler.dispatch[pickle.BYTEARRAY8[0]] = _read_byte_array
del Unpickler.dispatch[pickle.NEWOBJ_EX[0]]
