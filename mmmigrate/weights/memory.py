"""Tells running out of memory from a fault in the file."""

from __future__ import annotations

import contextlib
import errno
import os
from typing import Iterator

from mmmigrate.findings import Code, MigrateError, PathLike

OUT_OF_MEMORY = Code("out-of-memory", "A checkpoint does not fit in the memory that the process may use.")


def is_out_of_memory(error: BaseException) -> bool:
    """torch's allocator raises a RuntimeError, and mapping a file an OSError."""
    if isinstance(error, RuntimeError):
        return "DefaultCPUAllocator" in str(error) or "bad_alloc" in str(error)
    return isinstance(error, MemoryError) or getattr(error, "errno", None) == errno.ENOMEM


def out_of_memory(path: PathLike) -> MigrateError:
    size = os.path.getsize(path) / 2**20
    fix = f"free some memory, or raise the limit: allow for up to three times the file's {size:,.0f} MiB"
    return OUT_OF_MEMORY.refusal("there is not enough memory for this checkpoint", path, fix)


@contextlib.contextmanager
def within_memory(path: PathLike) -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError, OSError) as error:
        if is_out_of_memory(error):
            raise out_of_memory(path) from None
        raise
