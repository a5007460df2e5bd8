"""`mmmigrate weights calibration CACHE`."""

from __future__ import annotations

import argparse
from dataclasses import asdict

from mmmigrate.cli.outcome import Outcome


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("cache", metavar="CACHE", help="the calibration cache that TensorRT wrote")
    parser.add_argument(
        "--against", metavar="OTHER", help="an ONNX model or another cache, to match the names with"
    )
    parser.add_argument(
        "--rename",
        nargs=2,
        action="append",
        default=[],
        metavar=("REGEX", "NEW"),
        help="rewrite the tensors' names first; may be repeated",
    )
    parser.add_argument("-o", "--output", metavar="OUT", help="write the cache with the new names")
    parser.add_argument("--ranges", metavar="FILE.json", help="write each tensor's range")
    parser.set_defaults(action=_run)


def _run(arguments: argparse.Namespace) -> Outcome:
    from mmmigrate.api.calibration import read_calibration

    options = {name: getattr(arguments, name) for name in ("against", "rename", "output", "ranges")}
    read = read_calibration(arguments.cache, **options)
    origin = f"TensorRT {read.version}, {read.algorithm}" if read.version else "TensorRT 4 or older"
    lines = [f"{arguments.cache}: {origin}, {len(read.ranges)} tensors", f"{'range':>10}  tensor"]
    unexpected = set(read.unexpected)
    for name, limit in read.ranges.items():
        line = f"{'not finite' if limit is None else format(limit, '.4g'):>10}  {name}"
        line += f" -> {read.renamed[name]}" if name in read.renamed else ""
        lines.append(line + ("  (no counterpart)" if name in unexpected else ""))
    if arguments.against:
        lines.append(f"{len(read.ranges) - len(unexpected)} have a counterpart in {arguments.against}")
    lines += [f"wrote {path}" for path in (arguments.output, arguments.ranges) if path]
    data = {name: value for name, value in asdict(read).items() if name != "findings"}
    return Outcome(read.findings, "\n".join(lines), data)
