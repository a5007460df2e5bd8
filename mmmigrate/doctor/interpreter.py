"""Puts a question to another Python, with a time limit."""

from __future__ import annotations

import contextlib
import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from mmmigrate.doctor.inspector import MARK
from mmmigrate.env.interpreter import BAD_INTERPRETER

_MAX_OUTPUT = 2**20


class Reply(NamedTuple):
    answers: list[dict[str, Any]]
    exit_code: int | None
    """None if it was stopped at the time limit."""
    last_line: str


def ask(python: str, words: list[str], seconds: float) -> Reply:
    script = Path(__file__).with_name("inspector.py").read_text(encoding="utf-8")
    # With a pipe, we would also wait for every process that this one leaves behind.
    with tempfile.TemporaryFile() as output:
        try:
            command = [python, "-B", "-c", script, *words]
            exit_code: int | None = subprocess.call(
                command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, timeout=seconds
            )
        except subprocess.TimeoutExpired:
            exit_code = None
        except (OSError, ValueError) as error:
            message = f"cannot run this: {getattr(error, 'strerror', None) or error}"
            raise BAD_INTERPRETER.refusal(message, python, "name the environment's bin/python") from None
        output.seek(max(0, output.seek(0, os.SEEK_END) - _MAX_OUTPUT))
        lines = output.read(_MAX_OUTPUT).decode(errors="replace").splitlines()
    answers = []
    for line in lines:
        if line.startswith(MARK):
            with contextlib.suppress(ValueError):
                answers.append(json.loads(line[len(MARK) :]))
    others = [line for line in lines if line.strip() and not line.startswith(MARK)]
    return Reply(answers, exit_code, others[-1].strip()[:300] if others else "")
