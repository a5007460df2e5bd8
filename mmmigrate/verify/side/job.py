"""What a side is asked to do, and the files through which the old side tells the new one what it saw."""

from __future__ import annotations

import contextlib
import json
import os
import time
from typing import Any, NamedTuple

STAGES = ("setup", "training", "resuming")

_MOST_UNREAD_BYTES = 2**31
_sleep = time.sleep  # The runners' own pauses are switched off.


class Job(NamedTuple):
    config: str
    roots: list[str]
    """The folders of the project's own code. The first is the scratch copy."""
    scratch: str
    """This side's own folder."""
    exchange: str
    """The folder that the old side fills."""
    is_kept: bool
    """Whether that folder will be used again."""
    script: str | None
    """The project's own training script."""
    checkpoint: str | None
    images: list[str]
    spare_image: str
    """For when there are no `images`, and the validation set has none."""
    first_steps: int
    shrink: float
    """The factor on the sizes that images are resized to in training."""
    skipped: list[str]
    """The transforms that the two releases cannot be given the same random numbers for."""
    trains: bool
    has_own_install: bool
    """Whether the interpreter imports the project's mmdet by itself."""
    is_carried: bool = False
    """Whether the moved model is the old code."""
    has_one_size: bool = False
    """Whether all drawn images are as large as each other."""

    @property
    def is_large(self) -> bool:
        """A model for large images takes seconds for each, so its run is cut further."""
        return self.shrink < 1


def read_json(path: str) -> Any:
    with open(path, encoding="utf-8") as file:
        return json.load(file)


def write_json(path: str, content: Any) -> None:
    with open(f"{path}.draft", "w", encoding="utf-8") as file:
        json.dump(content, file)
    os.replace(f"{path}.draft", path)


class Exchange:
    """The sides run at the same time. A stage's `.end` file says that nothing more will come from it."""

    def __init__(self, job: Job, stage: str) -> None:
        self.folder, self.stage, self.is_kept = job.exchange, stage, job.is_kept
        self._waiting = os.path.join(job.exchange, "waiting")

    def path(self, name: str) -> str:
        return os.path.join(self.folder, f"{self.stage}.{name}")

    def wait_for_room(self) -> None:
        """The tensors of every step would fill a disk, so the old side keeps only a little ahead."""
        while not (self.is_kept or os.path.exists(self._waiting)) and self._unread() > _MOST_UNREAD_BYTES:
            _sleep(0.05)

    def _unread(self) -> int:
        total = 0
        for entry in os.scandir(self.folder):
            with contextlib.suppress(FileNotFoundError):
                total += entry.stat().st_size if entry.name.endswith(".event") else 0
        return total

    def wait_for(self, name: str) -> str | None:
        """The file's path once it is there, or None if the stage ends without it."""
        path = self.path(name)
        if not (os.path.exists(path) or os.path.exists(self.path("end"))):
            open(self._waiting, "w").close()
            while not (os.path.exists(path) or os.path.exists(self.path("end"))):
                _sleep(0.02)
            os.remove(self._waiting)
        return path if os.path.exists(path) else None

    def ending(self) -> Any:
        self.wait_for("end")
        return read_json(self.path("end"))
