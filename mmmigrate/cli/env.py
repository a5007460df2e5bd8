"""`mmmigrate env [PROJECT]`."""

from __future__ import annotations

import argparse
import os
import sys
from dataclasses import asdict
from shlex import quote

from mmmigrate.api.env import make_environment
from mmmigrate.cli.outcome import Outcome
from mmmigrate.env.make import MadeEnvironment
from mmmigrate.knowledge.environments import DISTRIBUTIONS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "project", nargs="?", metavar="PROJECT", help="an old or a moved project; it is not changed"
    )
    way = parser.add_mutually_exclusive_group(required=True)
    way.add_argument("-o", "--output", metavar="DIR", help="a new or empty folder for the venv")
    way.add_argument(
        "--here", action="store_true", help="install into the running environment, as in a notebook"
    )
    parser.add_argument(
        "--to", metavar="RELEASE", help="2.28, 3.3 or 3.5 (default: the project's, or else 3.3)"
    )
    parser.add_argument(
        "--python", metavar="PATH", help="the Python to build on; its torch is shared (default: this)"
    )
    parser.add_argument(
        "--from", dest="source", metavar="RELEASE", help="what the project is written for (default: inferred)"
    )
    parser.add_argument(
        "--mmdet", metavar="PATH", help="a checkout of the mmdet or the fork that it was written on"
    )


def _show(label: str, done: int, total: int) -> None:
    """As lines, since a notebook shows no bar."""
    print(f"[{done + 1}/{total}] {label}", file=sys.stderr, flush=True)


def run(arguments: argparse.Namespace) -> Outcome:
    options = {
        name: getattr(arguments, name) for name in ("output", "here", "to", "source", "mmdet", "python")
    }
    is_text = getattr(arguments, "format", "text") == "text"
    made = make_environment(arguments.project, progress=_show if is_text else None, **options)
    data = {key: value for key, value in asdict(made).items() if key != "findings"}
    return Outcome(made.findings, "\n".join(_summary(made, arguments.output)), data)


def _summary(made: MadeEnvironment, folder: str | None) -> list[str]:
    mmcv = next(made.packages[name] for name in DISTRIBUTIONS["mmcv"] if name in made.packages)
    rows = {
        "mmdet": made.mmdet + (f", from {made.own_mmdet}" if made.own_mmdet else ""),
        "mmcv": f"{mmcv}, {'compiled' if made.operators == 'compiled' else 'with its operators in PyTorch'}",
        "torch": made.packages["torch"] + ", shared" * made.shares_torch,
        "versions": made.record,
    }
    lines = [f"{name:<10}{value}" for name, value in rows.items()]
    if made.ran_on:
        lines.append(f"It ran on the {'GPU' if made.ran_on == 'cuda' else 'CPU'}.")
    if made.ran_on and folder:
        scripts = os.path.basename(os.path.dirname(made.python))
        lines.append(f"To use it: source {quote(os.path.join(folder, scripts, 'activate'))}")
    elif made.ran_on:
        lines.append("A notebook that has already imported mmcv or mmdet must be restarted.")
    return lines
