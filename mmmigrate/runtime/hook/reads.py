"""Remembers which file each loaded tensor came from.

The function that puts tensors into a model sees neither the file's name nor its `meta`. The tensors
are recognised by identity, so a checkpoint reaches its other readers just as torch gave it.
"""

from __future__ import annotations

import os
import weakref
import zipfile
from dataclasses import dataclass, field
from typing import Any, Mapping

from mmmigrate.weights.match import LoadPlan
from mmmigrate.weights.state import find_state, meta_of
from mmmigrate.weights.upgraded_ssd import may_be_upgraded


@dataclass
class Read:
    name: str | None = None
    meta: dict[str, Any] = field(default_factory=dict)
    tensors: dict[int, weakref.ref[Any]] = field(default_factory=dict)
    logged: set[str] = field(default_factory=set)
    plan: LoadPlan | None = None
    """How it was last loaded."""
    may_be_upgraded: bool = False

    @property
    def is_alive(self) -> bool:
        return any(reference() is not None for reference in self.tensors.values())


_reads: list[Read] = []


def remember(checkpoint: Any, name: str) -> None:
    if isinstance(checkpoint, dict):
        values = find_state(checkpoint)[1].values()
        tensors = {id(value): weakref.ref(value) for value in values if hasattr(value, "is_sparse")}
        read = Read(name, dict(meta_of(checkpoint)), tensors)
        is_zip = zipfile.is_zipfile(os.path.expanduser(name))
        read.may_be_upgraded = may_be_upgraded(checkpoint, is_zip, lambda vector: vector.flatten().tolist())
        _reads[:] = [read, *(r for r in _reads if r.is_alive)]


def origin(state: Mapping[str, Any]) -> Read:
    """The file that these tensors were read from, or an unnamed one."""
    for read in _reads:
        for value in state.values():
            reference = read.tensors.get(id(value))
            if reference is not None and reference() is value:
                return read
    return Read()
