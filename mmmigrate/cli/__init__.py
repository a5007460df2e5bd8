"""The command line. Each command is a module with `add_arguments(parser)` and `run(arguments)`."""

from __future__ import annotations

import argparse
import gc
import os
import sys
from importlib import import_module
from typing import NoReturn, Sequence

from mmmigrate import __version__
from mmmigrate.cli.outcome import Outcome, show
from mmmigrate.findings import BAD_OPTION, Code, MigrateError

INTERRUPTED = Code("interrupted", "Ctrl-C stopped the command.")
INTERNAL_ERROR = Code("internal-error", "A fault in mmmigrate itself.")

COMMANDS = {
    "project": "move a whole project to a newer MMDetection, its own code included",
    "env": "install what runs an old or a moved project, on today's PyTorch and with no compiler",
    "config": "rewrite a config for a newer MMDetection",
    "code": "rewrite scripts and notebooks that use MMDetection 2.x",
    "check-data": "say what mmdet will do with a config's data, before training does",
    "weights": "explain or convert a checkpoint that does not fit, or read a calibration cache",
    "verify": "prove a move against the old project, or test one config in the installed mmdet",
    "doctor": "check that the installed mmdet, mmcv and torch fit each other and a config",
    "rules": "list the migration rules, or say what became of a key or name",
}


class _Parser(argparse.ArgumentParser):
    """Gives every command and subcommand `--format`, and reports misuse as a finding."""

    def __init__(self, **options: object) -> None:
        # An abbreviation that works today would break with the next new option.
        super().__init__(**options, allow_abbrev=False)  # type: ignore[arg-type]
        self.add_argument(
            "--format",
            choices=["text", "json"],
            default=argparse.SUPPRESS,
            help="json prints one object, findings included, on standard output",
        )

    def error(self, message: str) -> NoReturn:
        raise BAD_OPTION.refusal(message, fix=f"see `{self.prog} --help`")


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    as_json = "--format=json" in words or ("--format", "json") in zip(words, words[1:])
    outcome, exit_code = _run(words)
    try:
        show(outcome, as_json)
    except OSError as error:
        # Python flushes once more on exit, which must not fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            print(f"mmmigrate: cannot write to standard output: {error.strerror}", file=sys.stderr)
            return 2
    gc.freeze()  # Else Python searches all objects for cycles on its way out.
    return exit_code


def _run(words: list[str]) -> tuple[Outcome, int]:
    try:
        arguments = _parser(words).parse_args(words)
        outcome: Outcome = arguments.run_command(arguments)
    except MigrateError as error:
        return Outcome([error.finding]), 2
    except KeyboardInterrupt:
        message = "stopped; every file is whole, either old or new"
        return Outcome([INTERRUPTED.error(message, fix="run the same command again to finish")]), 130
    except Exception as error:
        if os.environ.get("MMMIGRATE_DEBUG"):
            raise
        fix = "please report this, with the traceback that MMMIGRATE_DEBUG=1 shows"
        return Outcome([INTERNAL_ERROR.error(f"{type(error).__name__}: {error}", fix=fix)]), 2
    return outcome, outcome.exit_code


def _parser(words: list[str]) -> argparse.ArgumentParser:
    parser = _Parser(
        prog="mmmigrate",
        description="Move an MMDetection config, checkpoint and dataset to a newer release.",
        epilog="Exit 0: done. Exit 1: done, but something needs a person. Exit 2: could not run.",
    )
    parser.add_argument("--version", action="version", version=f"mmmigrate {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    chosen = next((word for word in words if word in COMMANDS), None)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary[0].upper() + summary[1:] + ".")
        if name == chosen:
            module = import_module(f"mmmigrate.cli.{name.replace('-', '_')}")
            module.add_arguments(command)
            command.set_defaults(run_command=module.run)
    return parser
