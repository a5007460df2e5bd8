"""The state of the process while `verify` runs mmdet. All of it is put back afterwards."""

from __future__ import annotations

import contextlib
import logging
import sys
import warnings
from typing import Any, Iterator, TextIO, cast

from mmmigrate.findings import BAD_OPTION


class _Muted:
    """A logger that is made meanwhile keeps this stream, so it has to work again later."""

    def __init__(self, stream: TextIO) -> None:
        self.stream, self.is_muted = stream, True

    def write(self, text: str) -> int:
        return len(text) if self.is_muted else self.stream.write(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)


@contextlib.contextmanager
def quiet() -> Iterator[None]:
    """mmdet, mmcv and pycocotools print, log and warn as they work."""
    out, err = cast(Any, _Muted(sys.stdout)), cast(Any, _Muted(sys.stderr))
    try:
        with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            with _logging_disabled(logging.WARNING):
                yield
    finally:
        out.is_muted = err.is_muted = False


@contextlib.contextmanager
def _logging_disabled(up_to: int) -> Iterator[None]:
    before = logging.root.manager.disable
    logging.disable(up_to)
    try:
        yield
    finally:
        logging.disable(before)


@contextlib.contextmanager
def overheard() -> Iterator[list[tuple[int, str]]]:
    """The level and text of what any logger is told in the block, none of which is shown."""
    records: list[tuple[int, str]] = []
    factory = logging.getLogRecordFactory()

    def record(*fields: Any, **more: Any) -> logging.LogRecord:
        made = factory(*fields, **more)
        records.append((made.levelno, made.getMessage()))
        made.levelno = logging.NOTSET - 1  # Below what any handler takes.
        return made

    logging.setLogRecordFactory(record)
    try:
        with _logging_disabled(logging.NOTSET):
            yield records
    finally:
        logging.setLogRecordFactory(factory)


@contextlib.contextmanager
def repeatable() -> Iterator[None]:
    """Fixed seeds, and none of the shortened floats that recent GPUs use by default and old ones lack."""
    import numpy as np
    import torch

    state, shortens = np.random.get_state(), getattr(torch.backends.cudnn, "allow_tf32", False)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        np.random.seed(0)
        torch.backends.cudnn.allow_tf32 = False
        try:
            yield
        finally:
            np.random.set_state(state)
            torch.backends.cudnn.allow_tf32 = shortens


def chosen_device(name: str | None) -> Any:
    import torch

    try:
        return torch.zeros(1, device=name or ("cuda" if torch.cuda.is_available() else "cpu")).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise BAD_OPTION.refusal(f"cannot use the device {name}: {str(error).splitlines()[0]}") from None
