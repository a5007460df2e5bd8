"""The new folder. It is built beside its place and renamed, so that it is there whole or not at all."""

from __future__ import annotations

import contextlib
import os
import shutil
import signal
import stat
import sys
import threading
from dataclasses import dataclass, field
from typing import Iterator

from mmmigrate.config.gather import is_within
from mmmigrate.files import CANNOT_WRITE, OVERWRITES_INPUT, draft_beside, remove_stale_drafts
from mmmigrate.python.codebase import parents

_FICLONE = 0x40049409


@dataclass
class Contents:
    """By names in the output. No name lies below a link, so nothing is written through one."""

    files: dict[str, bytes] = field(default_factory=dict)
    copies: dict[str, str] = field(default_factory=dict)
    """One that is among `files` too takes only its mode from the old file."""
    folders: dict[str, str] = field(default_factory=dict)
    """The old folders, which give their modes."""
    empty: list[str] = field(default_factory=list)
    """The folders that are made even if nothing goes into them."""
    origins: dict[str, str] = field(default_factory=dict)
    """Files at a new place, with their old names. Who could not read them there cannot read them here."""
    aliases: dict[str, str] = field(default_factory=dict)
    """Links to other names in the output."""
    shared: dict[str, str] = field(default_factory=dict)
    """Links to datasets, and to what is not there."""

    def size(self) -> int:
        return sum(os.path.getsize(old) for name, old in self.copies.items() if name not in self.files)


def require_vacant(output: str, source: str) -> None:
    if is_within(os.path.realpath(output), os.path.realpath(source)):
        raise OVERWRITES_INPUT.refusal(
            "the output lies inside the project", output, "name a folder beside it"
        )
    try:
        is_taken = os.path.lexists(output) and (not os.path.isdir(output) or bool(os.listdir(output)))
    except OSError as error:
        raise CANNOT_WRITE.refusal(f"cannot write here: {error.strerror}", output) from None
    if is_taken:
        raise CANNOT_WRITE.refusal("this exists, and is not an empty folder", output, "name a new folder")


def write_folder(output: str, contents: Contents) -> None:
    target = os.path.realpath(output)
    draft = draft_beside(target)
    remove_stale_drafts([target])
    try:
        with _removed_afterwards(draft):
            os.makedirs(draft, 0o700)  # Its files get their modes last.
            _fill(draft, target, contents)
            if os.path.isdir(target):
                os.chmod(draft, os.stat(draft).st_mode & (os.stat(target).st_mode | 0o700))
            os.replace(draft, target)
    except OSError as error:
        cause = f"{error.strerror}: {str(error.filename or draft).replace(draft, output)}"
        raise CANNOT_WRITE.refusal(
            f"cannot write this folder: {cause}", output, "mend that, and run again"
        ) from None


@contextlib.contextmanager
def _removed_afterwards(draft: str) -> Iterator[None]:
    """Also after SIGTERM, which would otherwise end the process at once."""
    is_main = threading.current_thread() is threading.main_thread()
    with contextlib.ExitStack() as stack:
        if is_main and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
            signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
            stack.callback(signal.signal, signal.SIGTERM, signal.SIG_DFL)
        stack.callback(shutil.rmtree, draft, ignore_errors=True)
        yield


def _fill(draft: str, target: str, contents: Contents) -> None:
    def place(name: str) -> str:
        path = os.path.join(draft, *name.split("/"))
        os.makedirs(os.path.dirname(path), exist_ok=True)
        return path

    left = contents.size()
    for name, old in contents.copies.items():
        if name not in contents.files:
            status = os.stat(old)
            if not _reflink(old, place(name)):
                _require_room(left, draft, target)
                shutil.copyfile(old, place(name))
            os.utime(place(name), ns=(status.st_atime_ns, status.st_mtime_ns))
            left -= status.st_size
    for name, content in contents.files.items():
        with open(place(name), "wb") as file:
            file.write(content)
    for name in contents.empty:
        os.makedirs(place(name), exist_ok=True)
    for name, old in contents.copies.items():
        _take_mode(place(name), old, 0o600)
    for name, old in contents.origins.items():
        os.chmod(place(name), os.stat(place(name)).st_mode & _readers(old, contents))
    inner = {name: os.path.join(target, to) for name, to in contents.aliases.items()}
    for name, to in {**inner, **contents.shared}.items():  # Last, so that no file is written through one.
        if name not in contents.files:
            way = os.path.relpath(to, os.path.dirname(os.path.join(target, name)))
            os.symlink(way, place(name), target_is_directory=os.path.isdir(to))
    for name, old in reversed(contents.folders.items()):
        if os.path.isdir(path := os.path.join(draft, name)):
            _take_mode(path, old, 0o700)


def _reflink(old: str, new: str) -> bool:
    """Whether the file system could make a copy that takes no room until it is changed."""
    if sys.platform != "linux":
        return False
    import fcntl

    with open(old, "rb") as source, open(new, "wb") as copy:
        try:
            fcntl.ioctl(copy, _FICLONE, source.fileno())
        except OSError:
            return False
    return True


def _require_room(size: int, draft: str, target: str) -> None:
    if size > (free := shutil.disk_usage(draft).free):
        message = f"the copies need {size / 2**30:.1f} GiB, and {free / 2**30:.1f} GiB are free"
        fix = (
            "name an output on a larger disk, or take the checkpoints that you do not need out of the project"
        )
        raise CANNOT_WRITE.refusal(message, target, fix)


def _take_mode(path: str, old: str, owner: int) -> None:
    """The owner can always write, since the new project is there to be worked in."""
    status = os.stat(old)
    if hasattr(os, "chown"):
        with contextlib.suppress(OSError):
            os.chown(path, -1, status.st_gid)
    kept = stat.S_IMODE(status.st_mode) if stat.S_ISDIR(status.st_mode) else status.st_mode & 0o777
    os.chmod(path, kept | owner)


def _readers(old: str, contents: Contents) -> int:
    """A mask for modes, which shuts out the group and others if the old file or a folder above it did."""
    mode = os.stat(os.path.join(contents.folders[""], old)).st_mode
    above = [os.stat(os.path.join(contents.folders[""], folder)).st_mode for folder in parents(old)]
    return 0o700 | sum(
        bits for bits in (0o070, 0o007) if mode & bits & 0o444 and all(one & bits & 0o111 for one in above)
    )
