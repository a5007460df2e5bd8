"""`mmmigrate doctor [CFG]`."""

from __future__ import annotations

import argparse
from dataclasses import asdict

from mmmigrate.api.doctor import diagnose_environment
from mmmigrate.cli.outcome import Outcome
from mmmigrate.doctor.diagnosis import Diagnosis

_OPERATORS = {"cpu": "run on the CPU", "cuda": "run on the GPU", None: "not seen to run"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("config", nargs="?", metavar="CFG", help="a config that is to run there")
    parser.add_argument(
        "--python", metavar="EXE", help="the interpreter to examine, 3.6 or later (default: this one)"
    )
    parser.add_argument(
        "--log", metavar="FILE", help="explain a traceback or training log instead; - reads standard input"
    )
    parser.add_argument(
        "--no-probe",
        dest="probe",
        action="store_false",
        help="only read files; do not try the compiled operators",
    )
    parser.add_argument(
        "--timeout", type=float, default=60, metavar="SECONDS", help="the probe's time limit (default: 60)"
    )


def run(arguments: argparse.Namespace) -> Outcome:
    options = {name: getattr(arguments, name) for name in ("python", "log", "probe", "timeout")}
    diagnosis = diagnose_environment(arguments.config, **options)
    data = {name: value for name, value in asdict(diagnosis).items() if name != "findings"}
    return Outcome(diagnosis.findings, _inventory(diagnosis) if diagnosis.python else "", data)


def _inventory(diagnosis: Diagnosis) -> str:
    rows = {"python": diagnosis.python_version, **diagnosis.packages}
    rows["operators"] = _OPERATORS[diagnosis.operators_ran_on]
    if diagnosis.config_release:
        rows["config"] = f"written for mmdet {diagnosis.config_release}"
    width = max(12, *map(len, rows))
    lines = [f"{name:{width}} {value}" for name, value in rows.items()]
    if all(finding.severity == "note" for finding in diagnosis.findings):
        lines.append("Everything fits.")
    return "\n".join(lines)
