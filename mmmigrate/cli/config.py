"""`mmmigrate config OLD...`."""

from __future__ import annotations

import argparse
import gc
import os
from typing import Any, Sequence

from mmmigrate.api.config import migrate_config, migrate_configs
from mmmigrate.cli.outcome import Outcome, progress_bar
from mmmigrate.cli.rewritten import diff, json_entry
from mmmigrate.config.single import MigratedConfig
from mmmigrate.config.stock_bases import installed_mmdet
from mmmigrate.findings import BAD_OPTION, Code, Finding, has_errors
from mmmigrate.knowledge.releases import target_for

OTHER_MMDET = Code("other-mmdet", "The installed mmdet is not the default target.")

_DEFAULT_TARGET = "2.28"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="+", metavar="OLD", help="configs, folders of them, or one checkpoint or log"
    )
    way = parser.add_mutually_exclusive_group()
    way.add_argument(
        "-o",
        "--output",
        metavar="NEW",
        help="NEW.py: one self-contained file; a folder: a copy that keeps the _base_ structure "
        "(default: print one self-contained file)",
    )
    way.add_argument("--in-place", action="store_true", help="replace the files, all or none")
    way.add_argument("--check", action="store_true", help="write nothing; exit 1 if a config needs migrating")
    way.add_argument("--diff", action="store_true", help="write nothing; show what --in-place would change")
    parser.add_argument(
        "--to", metavar="RELEASE", help=f"3.5, 3.3, or 2.0 to 2.28 (default: {_DEFAULT_TARGET})"
    )
    parser.add_argument(
        "--from", dest="source", metavar="RELEASE", help="what the config is written for (default: inferred)"
    )
    add_sameness_arguments(parser)
    parser.add_argument(
        "--skip", action="append", default=[], metavar="RULE", help="leave out a rule; may repeat"
    )
    parser.add_argument(
        "--base-dir",
        metavar="FOLDER",
        help="an old checkout or wheel of mmdet, for the bases that are missing",
    )


def add_sameness_arguments(parser: argparse.ArgumentParser) -> None:
    """`--geometry` and `--stock`, for every command that migrates configs."""
    parser.add_argument(
        "--geometry",
        choices=["exact", "legacy", "modern"],
        help="for 1.x models. exact (default): the same detections, with mmmigrate installed; legacy: close, "
        "on stock mmdet; modern: to train again",
    )
    parser.add_argument(
        "--stock",
        action="store_true",
        help="use only mmdet's own parts, and report an error where they give other results",
    )


def run(arguments: argparse.Namespace) -> Outcome:
    # Syntax trees are many small objects that live to the end, and the collector would rescan them all.
    gc.set_threshold(200_000, 100, 100)
    paths, output = arguments.paths, arguments.output
    options: dict[str, Any] = dict(
        to=arguments.to or _DEFAULT_TARGET,
        source=arguments.source,
        geometry=arguments.geometry,
        stock=arguments.stock,
        skip=[name for names in arguments.skip for name in names.split(",")],
        base_dir=arguments.base_dir,
        output=output,
    )
    notes = [] if arguments.to else _other_mmdet()
    is_to_folder = output and (os.path.isdir(output) or not output.endswith(".py"))
    if not (is_to_folder or arguments.in_place or arguments.check or arguments.diff):
        if len(paths) > 1 or os.path.isdir(paths[0]):
            raise BAD_OPTION.refusal(
                "several configs cannot go into one file", fix="give -o DIR or --in-place"
            )
        result = migrate_config(paths[0], **options)
        text = _summary([result], options["to"], output) if output else result.text
        data = {"files": [json_entry(result, None if output else result.text)]}
        return Outcome([*result.findings, *notes], text, data, is_file_content=not output)
    return _run_on_folders(arguments, options, notes)


def _run_on_folders(arguments: argparse.Namespace, options: dict[str, Any], notes: list[Finding]) -> Outcome:
    with progress_bar() as progress:
        project = migrate_configs(
            arguments.paths, in_place=arguments.in_place, check=arguments.check, progress=progress, **options
        )
    results, findings = project.configs, [*project.findings, *notes]
    data = {"files": [json_entry(result, result.text if arguments.diff else None) for result in results]}
    if arguments.diff:
        text = "".join(diff(result) for result in _on_disk(results) if result.changed)
        return Outcome(findings, text, data, is_file_content=True)
    if arguments.check:
        work = [f"{result.path} needs migrating to {options['to']}" for result in results if result.changed]
        return Outcome(findings, "\n".join(work or ["Nothing to migrate."]), data, needs_person=bool(work))
    return Outcome(findings, _summary(results, options["to"], arguments.output), data)


def _on_disk(results: Sequence[MigratedConfig]) -> list[MigratedConfig]:
    """Less the bases that lie in a wheel."""
    return [result for result in results if os.path.isfile(result.path)]


def _summary(results: Sequence[MigratedConfig], target: str, output: str | None) -> str:
    changed = sum(result.changed for result in results)
    has_work = any(has_errors(result.findings) for result in results)
    if not changed:
        verdict = "Nothing was migrated, and errors remain" if has_work else "Nothing to migrate"
        return verdict + (f"; copied to {output}." if output else ".")
    what = results[0].path if len(results) == 1 else f"{changed} config{'s' * (changed > 1)}"
    lines = [f"Migrated {what} to MMDetection {target}" + (f": {output}" if output else ", in place.")]
    if changed < len(results):
        lines.append(f"{len(results) - changed} more needed no change.")
    if has_work:
        lines.append("Errors remain, which need mending by hand.")
    return "\n".join(lines)


def _other_mmdet() -> list[Finding]:
    installed = installed_mmdet()
    if installed is None or installed.release.counts_background or str(installed.release) == _DEFAULT_TARGET:
        return []
    message = (
        f"the result is for MMDetection {_DEFAULT_TARGET}, but mmdet {installed.version} is installed here"
    )
    return [OTHER_MMDET.note(message, fix=f"to run it here, add --to {target_for(installed.release)}")]
