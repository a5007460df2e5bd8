"""Another Python: what it has installed, and its pip."""

from __future__ import annotations

import json
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Iterable, Mapping, NamedTuple

from mmmigrate.findings import Code

BAD_INTERPRETER = Code("bad-interpreter", "`--python` does not name a working Python that is recent enough.")

_NO_COMPILER = {"CC": "false", "CXX": "false"}
# pip is told to compile nothing, so the trial has to leave the bytecode of the modules that mmdet uses.
_NOT_INHERITED = ("PYTHONPATH", "PYTHONDONTWRITEBYTECODE")
_COMPLAINT = re.compile(
    r"^(?:ERROR|error(?!: subprocess-exited)|\w*Error)\b.*|.*(?:No module named|fatal: ).*", re.MULTILINE
)


class Installed(NamedTuple):
    version: str
    site: str
    needs: list[str]


@dataclass(frozen=True)
class Survey:
    python: str
    site: str
    """Where pip installs."""
    sites: list[str]
    """All folders of installed packages."""
    packages: dict[str, Installed]
    has_screen_libraries: bool
    """OpenCV's full build can be imported."""
    compiled_mmcv: str | None

    def needed_by(self, names: Iterable[str]) -> set[str]:
        """These packages and all that they need."""
        found, waiting = set(), list(names)
        while waiting:
            if (name := waiting.pop()) not in found and name in self.packages:
                found.add(name)
                waiting += self.packages[name].needs
        return found


def executable(path: str) -> str:
    """An environment's folder stands for its interpreter."""
    inside = (os.path.join(path, name) for name in ("bin/python", "Scripts/python.exe", "python.exe"))
    return next(filter(os.path.isfile, inside), path)


@dataclass(frozen=True)
class Interpreter:
    path: str
    scratch: str
    """It runs in this folder, where nothing can stand in for an installed package."""

    def run(self, *words: str, **variables: str) -> subprocess.CompletedProcess[str]:
        inherited = {name: value for name, value in os.environ.items() if name not in _NOT_INHERITED}
        try:
            return subprocess.run(
                [self.path, *words],
                cwd=self.scratch,
                env={**inherited, **variables},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                encoding="utf-8",
                errors="replace",
            )
        except OSError as error:
            fix = "name an environment's bin/python"
            raise BAD_INTERPRETER.refusal(f"cannot run this: {error.strerror}", self.path, fix) from None

    def run_script(self, name: str, *words: str) -> subprocess.CompletedProcess[str]:
        """One of the files beside this one."""
        return self.run("-c", Path(__file__).with_name(name).read_text(encoding="utf-8"), *words)

    def survey(self, try_mmcv: bool = False) -> Survey:
        done = self.run_script("survey.py", *["mmcv"] * try_mmcv)
        answer = next((line for line in done.stdout.splitlines() if line.startswith('{"python"')), None)
        if answer is None:
            if try_mmcv and done.returncode < 0:  # Operators for another torch can crash the process.
                return self.survey()
            cause = f"this is not a working Python 3.8 or later: {last_line(done.stdout)}"
            raise BAD_INTERPRETER.refusal(cause, self.path)
        found = json.loads(answer)
        return Survey(
            **{**found, "packages": {name: Installed(*one) for name, one in found["packages"].items()}}
        )

    def pip(self, *words: str, variables: Mapping[str, str] | None = None) -> str | None:
        """What went wrong, if anything."""
        done = self.run(
            "-m", "pip", "--disable-pip-version-check", *words, **_NO_COMPILER, **(variables or {})
        )
        if not done.returncode:
            return None
        unreachable = re.search(
            r"(?:NewConnection|Proxy|SSL|ConnectTimeout)Error|Failed to establish", done.stdout
        )
        complaints = _COMPLAINT.findall(done.stdout)
        return (
            "pip cannot reach its index" if unreachable else last_line("\n".join(complaints) or done.stdout)
        )


def last_line(output: str) -> str:
    return (output.strip().splitlines() or ["it gave no answer"])[-1].strip()[:300]
