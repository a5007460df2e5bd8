"""Opens torch's two file formats and safetensors without torch, and says what else a file is."""

from __future__ import annotations

import contextlib
import io
import json
import math
import mmap
import os
import re
import struct
import zipfile
from dataclasses import dataclass
from typing import Any, Callable, Iterator

from mmmigrate.files import CANNOT_READ
from mmmigrate.findings import TOO_LARGE, Code, MigrateError, PathLike
from mmmigrate.unpickle import ForbiddenName
from mmmigrate.weights.memory import is_out_of_memory, out_of_memory
from mmmigrate.weights.unpickle import STORAGES, CheckpointUnpickler, Storage, Stored, are_sizes

NOT_A_CHECKPOINT = Code("not-a-checkpoint", "A file given as weights is something else, such as a web page.")
DAMAGED = Code("damaged-checkpoint", "A checkpoint is cut off or corrupt.")
UNSAFE = Code("unsafe-checkpoint", "A checkpoint's pickle names code that loading it would run.")

MAX_INDEX = 512 * 2**20
"""The most bytes of a checkpoint that are not tensor data."""

MAX_EXPANSION = 20
"""How many times its own size a file may stand for, by compression or by sharing."""

IF_TRUSTED = "if you trust it, load it where it was made and save only `state_dict` and `meta`"
_AGAIN = "download or copy it again"
_UNPACK = "unpack it, and name the checkpoint inside"
_IMPOSTORS = (
    (rb"version https://git-lfs", "a Git LFS pointer", "run `git lfs pull` in its repository"),
    (rb"(\.\./)*\.git/annex/|/annex/objects/", "a git-annex pointer", "run `git annex get` on it"),
    (rb"<\?xml|<Error>", "an XML page, as servers send for an error", _AGAIN),
    (rb"<", "an HTML page", "download it from the direct link, not from the page that shows it"),
    (rb"\x1f\x8b|BZh|\xfd7zXZ|7z\xbc\xaf|Rar!", "a compressed archive", _UNPACK),
    (rb".{257}ustar", "a tar archive", _UNPACK),
    (rb"\x89HDF", "an HDF5 file", None),
    (rb"\x93NUMPY", "a NumPy array", None),
    (rb"[\t\n\r -~]+\Z", "text", None),
)
_LEGACY_MAGIC = 0x1950A86A20F9469CFC6C
_SAFETENSORS = dict(
    F64="float64", F32="float32", F16="float16", BF16="bfloat16", I64="int64", I32="int32", I16="int16",
    I8="int8", U8="uint8", BOOL="bool",
)  # fmt: skip
_WIDTHS = dict(STORAGES.values())


@dataclass(frozen=True)
class Archive:
    content: Any
    """What was saved, with a `Stored` for each tensor."""
    rebuild: Callable[[Callable[[Stored], Any]], Any]
    """The same again, with each tensor made by the given function."""
    data: Callable[[Storage], bytes]
    is_zip: bool = False

    def vector(self, tensor: Stored) -> list[float]:
        """The values of a small tensor of floats with one axis. Empty for any other."""
        code = {"float64": "d", "float32": "f", "float16": "e"}.get(tensor.storage.dtype)
        if code is None or len(tensor.shape) != 1 or tensor.shape[0] > 2**16:
            return []
        data, width = self.data(tensor.storage), tensor.storage.width
        places = (tensor.start + index * tensor.stride[0] for index in range(tensor.shape[0]))
        return [struct.unpack_from(f"<{code}", data, place * width)[0] for place in places]


@contextlib.contextmanager
def open_archive(path: PathLike) -> Iterator[Archive]:
    """A checkpoint, checked to be whole. Faults met while the block reads it are refusals too."""
    with contextlib.ExitStack() as stack:
        try:
            file = stack.enter_context(open(path, "rb"))
            head = file.read(512)
            # A mapped file gives no more than it has, whatever length a damaged pickle asks for.
            view = head and stack.enter_context(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        except (OSError, ValueError) as error:
            if is_out_of_memory(error):
                raise out_of_memory(path) from None
            cause = getattr(error, "strerror", None) or error
            raise CANNOT_READ.refusal(f"cannot read this file: {cause}", path) from None
        try:
            if head.startswith(b"PK"):
                yield _zip(file, path)
            elif _starts_safetensors(head):
                yield _safetensors(view)
            elif head.startswith(b"\x80"):
                yield _legacy(view, path)
            else:
                raise _impostor(head, path)
        except MigrateError:
            raise
        except ForbiddenName as name:
            message = f"the file names `{name}`, which loading would run, so it is not loaded"
            raise UNSAFE.refusal(message, path, IF_TRUSTED) from None
        except Exception as error:  # A damaged pickle can raise anything.
            raise (out_of_memory(path) if is_out_of_memory(error) else _damaged(error, path)) from None


def is_safetensors(path: PathLike) -> bool:
    with open(path, "rb") as file:
        return _starts_safetensors(file.read(9))


def _starts_safetensors(head: bytes) -> bool:
    return head[5:9] == b"\0\0\0{"


def _damaged(error: Exception, path: PathLike) -> MigrateError:
    if isinstance(error, EOFError):
        return DAMAGED.refusal(f"the file is cut off after {os.path.getsize(path):,} bytes", path, _AGAIN)
    return DAMAGED.refusal(f"the file is damaged: {type(error).__name__}: {str(error)[:200]}", path, _AGAIN)


def _impostor(head: bytes, path: PathLike) -> MigrateError:
    if not head.strip(b"\0"):
        return NOT_A_CHECKPOINT.refusal(
            f"the file {'starts with zeros' if head else 'is empty'}", path, _AGAIN
        )
    start = head.lstrip(b"\xef\xbb\xbf \t\r\n")
    for pattern, what, fix in _IMPOSTORS:
        if re.match(pattern, start, re.DOTALL):
            return NOT_A_CHECKPOINT.refusal(f"this is {what}, not a checkpoint", path, fix)
    return NOT_A_CHECKPOINT.refusal("this is neither a file of torch.save nor safetensors", path)


def _zip(file: Any, path: PathLike) -> Archive:
    try:
        archive = zipfile.ZipFile(file)
    except zipfile.BadZipFile:
        raise EOFError from None  # The list of members comes last.
    members = {member.filename.partition("/")[2]: member for member in archive.infolist()}
    if "constants.pkl" in members:
        fix = "save `torch.jit.load(path).state_dict()`"
        raise NOT_A_CHECKPOINT.refusal("this is a TorchScript program, not a checkpoint", path, fix)
    if "data.pkl" not in members:
        raise NOT_A_CHECKPOINT.refusal("this is a zip archive, not a checkpoint", path, _UNPACK)
    unpacked = sum(member.file_size for member in members.values())
    if members["data.pkl"].file_size > MAX_INDEX or unpacked > MAX_EXPANSION * os.path.getsize(path) + 2**24:
        raise TOO_LARGE.refusal(f"the file would unpack to {unpacked:,} bytes", path)
    if "byteorder" in members and archive.read(members["byteorder"]) != b"little":
        raise NOT_A_CHECKPOINT.refusal("big-endian checkpoints are not supported", path)
    index = archive.read(members["data.pkl"])
    reader = CheckpointUnpickler(io.BytesIO(index))
    content = reader.load()
    for storage in reader.storages.values():
        member = members.get(f"data/{storage.key}")
        if member is None or member.file_size < storage.length * storage.width:
            raise ValueError(f"a tensor claims {storage.length:,} values that the file does not hold")
    return Archive(
        content,
        lambda tensor: CheckpointUnpickler(io.BytesIO(index), tensor).load(),
        lambda storage: archive.read(members[f"data/{storage.key}"])[: storage.length * storage.width],
        is_zip=True,
    )


def _legacy(view: Any, path: PathLike) -> Archive:
    """Five pickles (magic, version, platform, content, storage keys), then each storage after its length."""
    try:
        if CheckpointUnpickler(view).load() != _LEGACY_MAGIC:
            raise NOT_A_CHECKPOINT.refusal("this is a pickle, but not one that torch.save wrote", path)
        for _ in range(2):
            CheckpointUnpickler(view).load()
        start = view.tell()
        reader = CheckpointUnpickler(view)
        content = reader.load()
        keys = CheckpointUnpickler(view).load()
    except MigrateError:
        raise
    except Exception:
        if view.tell() == len(view):
            raise EOFError from None
        raise
    spans, end = {}, view.tell()
    for key in keys:
        storage = reader.storages[str.__str__(key)]
        if end + 8 <= len(view) and int.from_bytes(view[end : end + 8], "little") != storage.length:
            raise _wrong_length(view, end, path)
        spans[key] = slice(end + 8, end + 8 + storage.length * storage.width)
        end = spans[key].stop
    if end > len(view) or len(spans) < len(reader.storages):
        raise EOFError

    def rebuild(tensor: Callable[[Stored], Any]) -> Any:
        view.seek(start)
        return CheckpointUnpickler(view, tensor).load()

    return Archive(content, rebuild, lambda storage: view[spans[storage.key]])


def _wrong_length(view: Any, at: int, path: PathLike) -> MigrateError:
    is_blank = not view[at : at + 8].strip(b"\0") and not view[-8:].strip(b"\0")
    cause = "it ends in zeros, as a download that stopped halfway does" if is_blank else "a length is wrong"
    return DAMAGED.refusal(f"the file is damaged by byte {at:,}: {cause}", path, _AGAIN)


def _safetensors(view: Any) -> Archive:
    """The length of a JSON header, the header, then the data that it indexes."""
    start = 8 + int.from_bytes(view[:8], "little")
    if start > min(len(view), MAX_INDEX):
        raise EOFError
    header = json.loads(view[8:start])
    header.pop("__metadata__", None)
    content, spans = {}, {}
    for key, entry in header.items():
        if entry["dtype"] not in _SAFETENSORS:
            raise ValueError(f"the type {entry['dtype']} is not supported")
        dtype, shape, (first, last) = (
            _SAFETENSORS[entry["dtype"]],
            tuple(entry["shape"]),
            entry["data_offsets"],
        )
        if not are_sizes((*shape, first, last)) or last - first != math.prod(shape) * _WIDTHS[dtype]:
            raise ValueError(f"the shape of {key} does not agree with its size")
        if start + last > len(view):
            raise EOFError
        stride = tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))
        content[key] = Stored(Storage(key, dtype, _WIDTHS[dtype], math.prod(shape)), 0, shape, stride)
        spans[key] = slice(start + first, start + last)
    return Archive(
        content,
        lambda tensor: {key: tensor(stored) for key, stored in content.items()},
        lambda storage: view[spans[storage.key]],
    )
