"""`mmmigrate project SRC`."""

from __future__ import annotations

import argparse
import gc
import os
import sys
from dataclasses import asdict

from mmmigrate.cli.config import add_sameness_arguments
from mmmigrate.cli.outcome import Outcome, progress_bar
from mmmigrate.findings import has_errors


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", metavar="SRC", help="the project's folder; it is never changed")
    way = parser.add_mutually_exclusive_group(required=True)
    way.add_argument("-o", "--output", metavar="OUT", help="a new or empty folder")
    way.add_argument("--check", action="store_true", help="write nothing; exit 1 if there is anything to do")
    parser.add_argument("--to", metavar="RELEASE", default="3.3", help="3.3 (default), 3.5 or 2.28")
    parser.add_argument(
        "--from", dest="source", metavar="RELEASE", help="what the project is written for (default: inferred)"
    )
    parser.add_argument(
        "--config",
        nargs="+",
        action="extend",
        default=[],
        metavar="CFG",
        help="move only these configs, named from SRC, and what they need",
    )
    parser.add_argument(
        "--mmdet", metavar="PATH", help="the stock mmdet that it was written on: a wheel, checkout or install"
    )
    parser.add_argument(
        "--fetch", action="store_true", help="download that stock mmdet with pip, if it is needed"
    )
    add_sameness_arguments(parser)


def run(arguments: argparse.Namespace) -> Outcome:
    from mmmigrate.api.project import migrate_project
    from mmmigrate.project.report import next_commands, summary
    from mmmigrate.project.result import MOVED

    # Syntax trees are many small objects that live to the end, and the collector would rescan them all.
    gc.set_threshold(200_000, 100, 100)
    with progress_bar() as progress:
        project = migrate_project(
            arguments.path,
            output=arguments.output,
            to=arguments.to,
            source=arguments.source,
            configs=arguments.config,
            mmdet=arguments.mmdet,
            fetch=arguments.fetch,
            geometry=arguments.geometry,
            stock=arguments.stock,
            progress=progress,
            announce=lambda text: print(text, file=sys.stderr, flush=True),
        )
    is_ready = not (project.changed or has_errors(project.findings)) and {*project.verdicts.values()} <= {
        MOVED
    }
    lines = [f"Nothing to do: this is ready for {project.target}."] if is_ready else summary(project)
    if project.output and project.report:
        lines += ["", f"Wrote {project.output}. Read {os.path.join(project.output, project.report)}, then:"]
        lines += [f"  {command}" for command in next_commands(project, arguments.path)]
    data = {key: value for key, value in asdict(project).items() if key != "findings"}
    return Outcome(project.findings, "\n".join(lines), data, needs_person=arguments.check and project.changed)
