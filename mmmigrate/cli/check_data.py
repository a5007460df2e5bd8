"""`mmmigrate check-data`."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from mmmigrate.cli.outcome import Outcome, progress_bar

if TYPE_CHECKING:
    from mmmigrate.data.summary import DataCheck

_ROWS = 100
_NAME_WIDTH = 40


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Run it from the folder that you train from: mmdet's relative paths start there."
    parser.add_argument(
        "config", metavar="CFG", help="a config for mmdet 0.6, 1.x, 2.x or 3.x; it is not executed"
    )
    parser.add_argument(
        "--cfg-options",
        nargs="+",
        action="extend",
        default=[],
        metavar="K=V",
        help="override settings, as tools/train.py does",
    )
    parser.add_argument("--report", metavar="FILE.html", help="also write a page with charts and thumbnails")
    parser.add_argument("--strict", action="store_true", help="exit 1 for warnings too")


def run(arguments: argparse.Namespace) -> Outcome:
    from mmmigrate.api.check_data import check_data
    from mmmigrate.source.read.options import parse_options

    options = parse_options(arguments.cfg_options)
    with progress_bar() as progress:
        check = check_data(arguments.config, options=options, report=arguments.report, progress=progress)
    return Outcome(
        check.findings,
        _tables(check),
        {"release": check.release, "datasets": [summary.to_json() for summary in check.datasets]},
        needs_person=arguments.strict and any(finding.severity == "warning" for finding in check.findings),
    )


def _tables(check: DataCheck) -> str:
    lines = [f"As mmdet {check.release} will read it:"]
    for summary in check.datasets:
        rows = [(_one_line(name), f"{count:,}") for name, count in summary.boxes[:_ROWS]]
        rows = [("class", "boxes"), *rows] if rows else []
        left, right = (max((len(row[column]) for row in rows), default=0) for column in (0, 1))
        lines += ["", summary.headline, *(f"  {name:{left}}  {count:>{right}}" for name, count in rows)]
        if len(summary.boxes) > _ROWS:
            lines.append(f"  and {len(summary.boxes) - _ROWS:,} more classes, which --format json lists")
    return "\n".join(lines)


def _one_line(name: str) -> str:
    text = name if name and name.isprintable() and name == name.strip() else repr(name)
    return text if len(text) <= _NAME_WIDTH else text[: _NAME_WIDTH - 3] + "..."
