"""Reads the pickle inside a checkpoint without importing or calling anything that it names.

Tensors come out as descriptions. The few other classes that checkpoints hold come out inert,
and `Pickler` writes those back as they were. Every other name is refused.
"""

from __future__ import annotations

import copyreg
import pickle
from typing import Any, Callable, ClassVar, NamedTuple

from mmmigrate.unpickle import ForbiddenName, StandIn, Unpickler

# torch's storage class -> its dtype, and the bytes of one element.
STORAGES = {
    "DoubleStorage": ("float64", 8),
    "FloatStorage": ("float32", 4),
    "HalfStorage": ("float16", 2),
    "BFloat16Storage": ("bfloat16", 2),
    "LongStorage": ("int64", 8),
    "IntStorage": ("int32", 4),
    "ShortStorage": ("int16", 2),
    "CharStorage": ("int8", 1),
    "ByteStorage": ("uint8", 1),
    "BoolStorage": ("bool", 1),
    "QInt8Storage": ("int8", 1),
    "QUInt8Storage": ("uint8", 1),
    "QInt32Storage": ("int32", 4),
}
HISTORY = "mmengine.logging.history_buffer.HistoryBuffer"
_TORCH_CONSTANTS = "qint8 quint8 qint32 per_tensor_affine per_channel_affine per_channel_affine_float_qparams"
_DICTS = {
    "mmengine.config.config.ConfigDict",
    "mmcv.utils.config.ConfigDict",
    "addict.addict.Dict",
    "easydict.EasyDict",
    "yacs.config.CfgNode",
    "argparse.Namespace",
    "types.SimpleNamespace",
    "collections.defaultdict",
    "collections.Counter",
}
_INERT = {
    HISTORY,
    *_DICTS,
    "mmengine.config.config.Config",
    "mmcv.utils.config.Config",
    "collections.deque",
    "decimal.Decimal",
    *(f"datetime.{name}" for name in ("datetime", "date", "time", "timedelta", "timezone")),
    *(f"{home}.{kind}Path" for home in ("pathlib", "pathlib._local") for kind in ("Posix", "Windows")),
    "_codecs.encode",
    "numpy.dtype",
    "numpy.ndarray",
    "torch.Size",
    "torch.device",
    "torch.torch_version.TorchVersion",
    *(f"numpy.{core}.multiarray.{name}" for core in ("core", "_core") for name in ("scalar", "_reconstruct")),
    *(f"numpy.{core}.numeric._frombuffer" for core in ("core", "_core")),
    *(f"builtins.{name}" for name in ("bytearray", "complex")),
    *(f"builtins.{name}" for name in ("set", "frozenset", "bytes", "range", "xrange", "getattr")),
    *(f"builtins.{name}" for name in ("dict", "list", "int", "long", "float", "slice")),
    *(f"torch.{name}" for name in _TORCH_CONSTANTS.split()),
    *(f"torch.{dtype}" for dtype, _ in STORAGES.values()),
}
MAX_BROADCAST = 2**24
"""The most elements that a tensor may have beyond those stored for it."""


class Storage(NamedTuple):
    key: str
    dtype: str
    width: int
    length: int


class Stored(NamedTuple):
    """A tensor that has not been read."""

    storage: Storage
    start: int
    shape: tuple[int, ...]
    stride: tuple[int, ...]
    quantizer: tuple[Any, ...] = ()
    """The scale and zero point of a quantized tensor, and their axis if they are per channel."""


class Inert(StandIn):
    """Stands for an object of a harmless class, and remembers how the pickle would have made it."""

    written_as: ClassVar[tuple[str, str]]
    arguments: tuple[Any, ...]
    entries: list[tuple[Any, Any]]
    items: list[Any]
    was_called = False
    state: Any = None

    def __new__(cls, *arguments: Any) -> Inert:
        self = super().__new__(cls)
        self.arguments, self.entries, self.items = arguments, [], []
        return self

    def __init__(self, *arguments: Any) -> None:
        self.was_called = True
        # mmengine's logs refer to their own methods this way. Any other use could reach anything.
        if self.written_as[1] == "getattr":
            owner, name = arguments
            if ".".join(getattr(owner, "written_as", ())) != HISTORY or not str.isalpha(name):
                raise ForbiddenName("builtins.getattr")

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def __setitem__(self, key: Any, value: Any) -> None:
        self.entries.append((key, value))

    def extend(self, items: list[Any]) -> None:
        self.items += items

    def append(self, item: Any) -> None:
        self.items.append(item)

    def __reduce__(self) -> tuple[Any, ...]:
        new = copyreg.__newobj__  # type: ignore[attr-defined]
        make = (type(self), self.arguments) if self.was_called else (new, (type(self), *self.arguments))
        return (*make, self.state, iter(self.items), iter(self.entries))


def as_dict(value: Any) -> dict[Any, Any] | None:
    """The items of a dict, or of what stands for a ConfigDict or its kin. None for anything else."""
    if isinstance(value, dict):
        return value
    if not isinstance(value, Inert) or ".".join(value.written_as) not in _DICTS:
        return None
    given = (one for one in (dict(value.entries) or None, *value.arguments, value.state))
    return next((one for one in given if isinstance(one, dict)), {})


class Pickler(pickle._Pickler):
    def save_global(self, obj: Any, name: str | None = None) -> None:
        if isinstance(obj, type) and issubclass(obj, Inert):
            self.write(pickle.GLOBAL + "\n".join([*obj.written_as, ""]).encode())  # type: ignore[attr-defined]
        else:
            super().save_global(obj, name)  # type: ignore[misc]


class CheckpointUnpickler(Unpickler):
    def __init__(self, file: Any, tensor: Callable[[Stored], Any] = lambda stored: stored) -> None:
        super().__init__(file, encoding="utf-8", errors="replace")
        self.storages: dict[str, Storage] = {}
        self._tensor = tensor
        self._known: dict[str, Any] = {
            "torch._utils._rebuild_tensor": self._plain,
            "torch._utils._rebuild_tensor_v2": self._plain,
            "torch._utils._rebuild_qtensor": self._quantized,
            "torch._utils._rebuild_parameter": lambda data, *_: data,
            "torch._utils._rebuild_parameter_with_state": lambda data, *_: data,
            **{f"torch.{name}": facts for name, facts in STORAGES.items()},
        }

    def allowed(self, module: str, name: str) -> Any:
        full = f"{'builtins' if module == '__builtin__' else module}.{name}"
        if full in _INERT and full not in self._known:
            self._known[full] = type(name, (Inert,), {"written_as": (module, name)})
        return self._known.get(full)

    def persistent_load(self, identity: Any) -> Storage:
        _, facts, key, _, length, *view = identity
        if facts not in STORAGES.values() or not isinstance(key, str) or not are_sizes([length]) or any(view):
            raise ValueError("a storage is described wrongly")
        return self.storages.setdefault(key, Storage(key, facts[0], facts[1], length))

    def _plain(self, storage: Storage, start: int, shape: Any, stride: Any, *_: Any) -> Any:
        return self._tensor(_checked(Stored(storage, start, shape, stride)))

    def _quantized(self, storage: Storage, start: int, shape: Any, stride: Any, scheme: Any, *_: Any) -> Any:
        return self._tensor(_checked(Stored(storage, start, shape, stride, tuple(scheme[1:]))))


def are_sizes(values: Any) -> bool:
    return len(values) <= 32 and all(type(value) is int and 0 <= value < 2**63 for value in values)


def _checked(tensor: Stored) -> Stored:
    shape, stride = tensor.shape, tensor.stride
    well_formed = isinstance(tensor.storage, Storage) and type(shape) is type(stride) is tuple
    if (
        not well_formed
        or len(shape) != len(stride)
        or not all(map(are_sizes, (shape, stride, [tensor.start])))
    ):
        raise ValueError("a tensor is described wrongly")
    elements, last = 1, tensor.start
    for size, step in zip(shape, stride):
        elements, last = elements * size, last + (size - 1) * step
    if elements and (last >= tensor.storage.length or elements > tensor.storage.length + MAX_BROADCAST):
        raise ValueError(f"a tensor claims the shape {shape}, but has {tensor.storage.length} values")
    return tensor
