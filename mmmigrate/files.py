"""Reading inputs with a clear refusal, and writing outputs so that nothing is lost."""

from __future__ import annotations

import contextlib
import json
import os
import re
import shutil
import stat
from typing import BinaryIO, ContextManager, Iterable, Iterator, Mapping, NamedTuple

from mmmigrate.findings import TOO_LARGE, Code, MigrateError, PathLike

CANNOT_READ = Code("cannot-read", "An input file is missing or cannot be opened.")
CANNOT_WRITE = Code("cannot-write", "An output cannot be written; the files are as they were.")
OVERWRITES_INPUT = Code("overwrites-input", "The output names one of the inputs.")

_MAX_JOURNAL = 2**28
_DRAFT_NAME = re.compile(r"\.(.+)\.(\d+)\.mmmigrate-draft")


def read_bytes(path: PathLike, limit: int) -> bytes:
    """The content of a file of at most `limit` bytes."""
    try:
        with open(path, "rb") as file:
            status = os.fstat(file.fileno())
            # Pipes and devices report no size, so only reading tells.
            size = status.st_size if stat.S_ISREG(status.st_mode) else limit
            content = file.read(size + 1) if size <= limit else None
    except (OSError, ValueError) as error:
        raise CANNOT_READ.refusal(f"cannot read this file: {_cause(error)}", path) from None
    if content is None or len(content) > limit:
        raise TOO_LARGE.refusal(f"the file is larger than the limit of {limit / 2**20:g} MiB", path)
    return content


def refuse_overwriting(outputs: PathLike | Iterable[PathLike], inputs: Iterable[PathLike]) -> None:
    """Raise if an output is one of `inputs`, also under another name."""
    known = {_identity(source): source for source in inputs}
    for output in [outputs] if isinstance(outputs, (str, os.PathLike)) else outputs:
        if (identity := _identity(output)) and identity in known:
            message = f"the output would replace the input {os.fspath(known[identity])}"
            raise OVERWRITES_INPUT.refusal(message, output, "name another output")


def _identity(path: PathLike) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino


class Versions(NamedTuple):
    old: bytes
    new: bytes


class Transaction:
    """Files that take their places together, once the block has ended without an error.

    No system renames several files at once. While they are renamed, the file `journal` holds the old and
    the new content of each, so that a run which is killed then can be undone. That suits only small files.

    An output that is a link is replaced, and its target is left alone. `keep_links` is for editing in place.
    """

    def __init__(self, journal: str | None = None, keep_links: bool = False) -> None:
        self._journal, self._keep_links = journal, keep_links
        self._drafts: dict[str, str] = {}
        self._folders: set[str] = set()

    def __enter__(self) -> Transaction:
        return self

    def open(self, path: PathLike) -> ContextManager[BinaryIO]:
        folder, name = os.path.split(os.path.realpath(path) if self._keep_links else path)
        target = os.path.join(os.path.realpath(folder), name)
        if (folder := os.path.dirname(target)) not in self._folders:
            self._folders.add(folder)
            _remove_stale_drafts(folder)
        return _draft(path, target, self._drafts)

    def write(self, path: PathLike, content: bytes) -> None:
        with self.open(path) as file:
            file.write(content)

    def __exit__(self, error: object, *_: object) -> None:
        try:
            if error is None:
                self._commit()
        finally:
            for draft in self._drafts:
                with contextlib.suppress(OSError):
                    os.unlink(draft)

    def _commit(self) -> None:
        if self._journal:
            _write_journal(self._journal, self._drafts)
        for draft, target in self._drafts.items():
            _replace(draft, target)
        if self._journal:
            os.unlink(self._journal)


@contextlib.contextmanager
def atomic_output(path: PathLike) -> Iterator[BinaryIO]:
    with Transaction() as transaction, transaction.open(path) as file:
        yield file


def write_files(contents: Mapping[str, bytes], journal: str | None = None, keep_links: bool = True) -> None:
    with Transaction(journal, keep_links) as transaction:
        for path, content in contents.items():
            transaction.write(path, content)


def remove_stale_drafts(beside: Iterable[PathLike]) -> None:
    """Remove what killed processes left in the folders of these files."""
    for folder in {os.path.dirname(os.path.realpath(path)) for path in beside}:
        _remove_stale_drafts(folder)


def _remove_stale_drafts(folder: str) -> None:
    with contextlib.suppress(OSError):
        for entry in list(os.scandir(folder)) if os.name == "posix" else ():
            if (match := _DRAFT_NAME.fullmatch(entry.name)) and not _is_running(int(match[2])):
                if entry.is_dir(follow_symlinks=False):
                    shutil.rmtree(entry.path, ignore_errors=True)
                else:
                    os.unlink(entry.path)


def draft_beside(target: str) -> str:
    folder, name = os.path.split(target)
    return os.path.join(folder, f".{name}.{os.getpid()}.mmmigrate-draft")


def _is_running(process: int) -> bool:
    try:
        os.kill(process, 0)  # No signal is sent: this asks whether the process exists.
    except (OSError, OverflowError) as error:
        return isinstance(error, PermissionError)
    return True


def _write_journal(journal: str, drafts: Mapping[str, str]) -> None:
    folder = os.path.dirname(os.path.realpath(journal))
    # Latin-1 maps each byte to one character.
    entries = {
        os.path.relpath(target, folder): [
            read_bytes(one, _MAX_JOURNAL).decode("latin-1") for one in (target, draft)
        ]
        for draft, target in drafts.items()
        if os.path.exists(target)
    }
    with atomic_output(journal) as file:
        os.chmod(file.name, 0o600)  # It may hold configs that only their owner can read.
        file.write(json.dumps(entries).encode())


def read_journal(journal: str) -> dict[str, Versions] | None:
    """The files of a transaction that did not end. None if this is no journal."""
    folder = os.path.dirname(os.path.realpath(journal))
    try:
        return {
            os.path.normpath(os.path.join(folder, name)): Versions(
                *(text.encode("latin-1") for text in texts)
            )
            for name, texts in json.loads(read_bytes(journal, _MAX_JOURNAL)).items()
        }
    except (AttributeError, TypeError, ValueError):
        return None


def _replace(draft: str, target: str) -> None:
    try:
        os.replace(draft, target)
    except OSError as error:
        raise _cannot_write(target, error) from None


@contextlib.contextmanager
def _draft(path: PathLike, target: str, drafts: dict[str, str]) -> Iterator[BinaryIO]:
    draft = draft_beside(target)
    if os.path.exists(target) and not os.path.isfile(target):
        raise CANNOT_WRITE.refusal("cannot write here: it is not a regular file", path)
    try:
        os.makedirs(os.path.dirname(target), exist_ok=True)
        drafts[draft] = target
        with open(draft, "wb") as file:
            with contextlib.suppress(FileNotFoundError):
                _take_owner_and_mode(draft, os.stat(target))
            yield file
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise _cannot_write(path, error) from None


def _take_owner_and_mode(draft: str, old: os.stat_result) -> None:
    # Only root can give a file away. Others can still keep its group.
    for owner in (-1, old.st_uid) if hasattr(os, "chown") else ():
        with contextlib.suppress(OSError):
            os.chown(draft, owner, old.st_gid)
    os.chmod(draft, stat.S_IMODE(old.st_mode))


def _cannot_write(path: PathLike, error: OSError) -> MigrateError:
    return CANNOT_WRITE.refusal(
        f"cannot write this file: {_cause(error)}", path, "mend that and run the same command again"
    )


def _cause(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error)
