"""Reading inputs with a clear refusal, and writing outputs so that nothing is lost."""

from __future__ import annotations

import contextlib
import os
import re
import stat
from typing import BinaryIO, ContextManager, Iterable, Iterator, Mapping

from mmmigrate.findings import TOO_LARGE, Code, MigrateError, PathLike

CANNOT_READ = Code("cannot-read", "An input file is missing or cannot be opened.")
CANNOT_WRITE = Code("cannot-write", "An output cannot be written; the files are as they were.")
OVERWRITES_INPUT = Code("overwrites-input", "The output names one of the inputs.")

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


class Transaction:
    """Files that take their places together, once the block has ended without an error.

    No system renames several files at once. While they are renamed, the file `journal` lists them, so
    that `finish_writing` can complete the work of a process that was killed.
    """

    def __init__(self, journal: str | None = None) -> None:
        self._journal = journal
        self._drafts: dict[str, str] = {}

    def __enter__(self) -> Transaction:
        return self

    def open(self, path: PathLike) -> ContextManager[BinaryIO]:
        return _draft(path, self._drafts)

    def write(self, path: PathLike, content: bytes) -> None:
        with self.open(path) as file:
            file.write(content)

    def __exit__(self, error: object, *_: object) -> None:
        try:
            if error is None:
                self._commit()
        finally:
            for draft in () if self._journal and os.path.exists(self._journal) else self._drafts:
                with contextlib.suppress(OSError):
                    os.unlink(draft)

    def _commit(self) -> None:
        if self._journal is None:
            for draft, target in self._drafts.items():
                _replace(draft, target)
            return
        folder = os.path.realpath(os.path.dirname(self._journal))
        _remove_stale_drafts({folder, *map(os.path.dirname, self._drafts)})
        names = "\0".join(os.path.relpath(draft, folder) for draft in self._drafts)
        write_files({self._journal: os.fsencode(names)})
        finish_writing(self._journal)


@contextlib.contextmanager
def atomic_output(path: PathLike) -> Iterator[BinaryIO]:
    with Transaction() as transaction, transaction.open(path) as file:
        yield file


def write_files(contents: Mapping[str, bytes], journal: str | None = None) -> None:
    with Transaction(journal) as transaction:
        for path, content in contents.items():
            transaction.write(path, content)


def _remove_stale_drafts(folders: Iterable[str]) -> None:
    """Those of a process that was killed before it renamed any."""
    for folder in folders if os.name == "posix" else ():
        for match in filter(None, map(_DRAFT_NAME.fullmatch, os.listdir(folder))):
            with contextlib.suppress(OSError, OverflowError):
                try:
                    os.kill(int(match[2]), 0)  # No signal is sent: this asks whether the process exists.
                except ProcessLookupError:
                    os.unlink(os.path.join(folder, match[0]))


def finish_writing(journal: str) -> None:
    folder = os.path.dirname(journal)
    names = os.fsdecode(read_bytes(journal, 2**26)).split("\0")
    for draft in (os.path.join(folder, name) for name in names):
        match = _DRAFT_NAME.fullmatch(os.path.basename(draft))
        if match and os.path.exists(draft):
            _replace(draft, os.path.join(os.path.dirname(draft), match[1]))
    with contextlib.suppress(OSError):
        os.unlink(journal)


def _replace(draft: str, target: str) -> None:
    try:
        os.replace(draft, target)
    except OSError as error:
        raise _cannot_write(target, error) from None


@contextlib.contextmanager
def _draft(path: PathLike, drafts: dict[str, str]) -> Iterator[BinaryIO]:
    target = os.path.realpath(path)  # Writing through a symlink keeps the link.
    folder, name = os.path.split(target)
    draft = os.path.join(folder, f".{name}.{os.getpid()}.mmmigrate-draft")
    if os.path.exists(target) and not os.path.isfile(target):
        raise CANNOT_WRITE.refusal("cannot write here: it is not a regular file", path)
    try:
        os.makedirs(folder, exist_ok=True)
        drafts[draft] = target
        with open(draft, "wb") as file:
            with contextlib.suppress(FileNotFoundError):
                os.chmod(draft, stat.S_IMODE(os.stat(target).st_mode))
            yield file
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise _cannot_write(path, error) from None


def _cannot_write(path: PathLike, error: OSError) -> MigrateError:
    return CANNOT_WRITE.refusal(
        f"cannot write this file: {_cause(error)}", path, "mend that and run the same command again"
    )


def _cause(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error)
