"""`mmmigrate code FILE...`."""

from __future__ import annotations

import argparse

from mmmigrate.api.code import migrate_code
from mmmigrate.cli.outcome import Outcome
from mmmigrate.cli.rewritten import diff, json_entry
from mmmigrate.findings import BAD_OPTION, has_errors


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Run it from the folder that the script runs in, so that it finds the script's config."
    parser.add_argument("paths", nargs="+", metavar="FILE", help="Python scripts, notebooks or shell scripts")
    way = parser.add_mutually_exclusive_group()
    way.add_argument("-o", "--output", metavar="NEW", help="a file, or a folder for several (default: print)")
    way.add_argument("--in-place", action="store_true", help="replace the files, all or none")
    way.add_argument("--check", action="store_true", help="write nothing; exit 1 if a file needs migrating")
    way.add_argument("--diff", action="store_true", help="write nothing; show what --in-place would change")
    parser.add_argument("--to", metavar="RELEASE", default="3.3", help="3.3 (default) or 3.5")
    parser.add_argument(
        "--from", dest="source", metavar="RELEASE", help="the 2.x that its config is written for"
    )


def run(arguments: argparse.Namespace) -> Outcome:
    is_printed = not (arguments.output or arguments.in_place or arguments.check or arguments.diff)
    if is_printed and len(arguments.paths) > 1:
        raise BAD_OPTION.refusal("several files cannot be printed as one", fix="give -o DIR or --in-place")
    options = {name: getattr(arguments, name) for name in ("output", "in_place", "to", "source")}
    result = migrate_code(arguments.paths, **options)
    changed = [file for file in result.files if file.changed]
    data = {
        "files": [json_entry(one, one.text if is_printed or arguments.diff else None) for one in result.files]
    }
    if is_printed or arguments.diff:
        text = result.files[0].text if is_printed else "".join(map(diff, changed))
        return Outcome(result.findings, text, data, is_file_content=True)
    if arguments.check:
        lines = [f"{file.path} needs migrating to {arguments.to}" for file in changed]
    else:
        lines = [f"Migrated {file.path} to MMDetection {arguments.to}: {file.output}" for file in changed]
        lines += ["Errors remain. Each has a TODO comment at its line."] * has_errors(result.findings)
    text = "\n".join(lines or ["Nothing to migrate."])
    return Outcome(result.findings, text, data, needs_person=arguments.check and bool(changed))
