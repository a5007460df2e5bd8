"""The summary for the terminal, and the page that stays in the output."""

from __future__ import annotations

import os
import posixpath
import re
from collections import Counter
from shlex import quote
from typing import Iterable, Iterator, Sequence, get_args

from mmmigrate.code.modules.carry import MARK
from mmmigrate.findings import Finding, printable
from mmmigrate.project.result import MovedProject, Verdict, as_one

MUCH_ROOM = 2**30


def gibibytes(size: int) -> str:
    return f"{size / 2**30:.1f} GiB"


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def _verdict(number: int, verdict: str) -> str:
    return f"{number} {verdict if number == 1 else verdict.replace('needs', 'need')}"


def summary(project: MovedProject) -> list[str]:
    release = f"mmdet {project.release}" if project.release else "mmdet"
    kind = {"fork": "A fork of", "overlay": "Files to lay over", "plugin": "A project beside"}[project.kind]
    counts = Counter(project.verdicts.values())
    errors = sum(one.severity == "error" for one in project.findings)
    stock = f", with {_count(project.carried_stock, 'stock file')}" if project.carried_stock else ""
    users = f", used by {_count(len(project.why_carried), 'config')}"
    rows = {
        "configs": ", ".join(_verdict(counts[one], one) for one in get_args(Verdict) if counts[one]),
        "errors": errors and f"{errors}, so the move is not finished",
        "ported": project.ported and f"{_count(len(project.ported), 'module')}, now ordinary 3.x code",
        "carried": (project.carried or stock) and f"{_count(len(project.carried), 'module')}{stock}{users}",
        "skipped": project.skipped and _count(len(project.skipped), "file"),
        "checkpoints": project.checkpoints and f"{len(project.checkpoints)}, copied",
        "linked": ", ".join([*project.linked][:3] + ["..."] * (len(project.linked) > 3)),
        "room": project.copied_bytes >= MUCH_ROOM and f"up to {gibibytes(project.copied_bytes)}",
        "also needs": ", ".join(project.packages),
        "proof": project.configs and "not proved yet: nothing has been run",
    }
    return [f"{kind} {release}, for {project.target}", *(f"  {k:<12}{v}" for k, v in rows.items() if v)]


def next_commands(project: MovedProject, source: str) -> list[str]:
    """`source` is the folder of the old project."""
    output = project.output
    if not project.configs or not output:
        return []
    old = os.path.relpath(os.path.realpath(source), os.path.realpath(output))
    environment = f"../{os.path.basename(os.path.abspath(output))}-env"
    return [
        f"cd {_argument(output)}",
        f"mmmigrate env . -o {quote(environment)} && source {quote(environment)}/bin/activate",
        f"mmmigrate verify --against {_argument(old)}",
    ]


def _argument(path: str) -> str:
    return quote(f"./{path}" if path.startswith("-") else path)


def _block(lines: Iterable[str], language: str = "text") -> str:
    """Names and messages are the user's text, and stay text inside a fence that they cannot close."""
    text = printable("\n".join(lines))
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"


def _conversions(project: MovedProject) -> Iterator[str]:
    for checkpoint, config in project.checkpoints.items():
        new = f"{posixpath.splitext(checkpoint)[0]}_{project.target}.pth"
        if config:
            options = f"--config {_argument(config)} -o {_argument(new)}"
            yield f"mmmigrate weights convert {_argument(checkpoint)} {options}"


def _configs(project: MovedProject) -> Iterator[str]:
    parts = {one.path: f"model {one.model:<9}data {one.data:<9}" for one in project.configs}
    for verdict in get_args(Verdict):
        names = [name for name, one in project.verdicts.items() if one == verdict]
        yield from [f"{verdict.capitalize()}:"] * bool(names)
        yield from (f"  {parts.get(name, '')}{name}" for name in names)


def _reasons(project: MovedProject) -> Iterator[str]:
    users: dict[str, list[str]] = {}
    for name, reasons in sorted(project.why_carried.items()):
        for reason in reasons:
            users.setdefault(reason, []).append(name)
    for reason, (first, *others) in users.items():
        yield f"{reason}\n  in {first}" + f" and {len(others)} more" * bool(others)


def page(project: MovedProject, causes: Sequence[list[Finding]], source: str) -> str:
    def told(*severities: str) -> list[str]:
        return [f"{as_one(group, len(group))}\n" for group in causes if group[0].severity in severities]

    reasons: dict[str, list[str]] = {}
    for name, reason in project.skipped.items():
        reasons.setdefault(reason, []).append(f"  {name}")
    sections = [
        ("Needs a person", "", told("error"), "text"),
        (
            "Next",
            "The move is not proved yet. These make an environment for it, and then run both projects and "
            "compare them.",
            next_commands(project, source),
            "sh",
        ),
        (
            "Checkpoints",
            "They are copies of the old files. Each command writes one that fits the config, or says why "
            "it cannot.",
            list(_conversions(project)),
            "sh",
        ),
        (
            "Checkpoints of unknown configs",
            "Give each to `mmmigrate weights convert`, with the config that trained it as `--config`.",
            [name for name, config in project.checkpoints.items() if not config],
            "text",
        ),
        (
            "Linked datasets",
            "The old project and this one share these, so a change to one of their files shows in both. They "
            "are in `.gitignore`. Everything else is a copy.",
            [f"{name} -> {target}" for name, target in project.linked.items()],
            "text",
        ),
        ("Warnings and notes", "", told("warning", "note"), "text"),
        ("Ported", "These are ordinary modules of 3.x now.", _moves(project.ported.items()), "text"),
        (
            "Carried",
            "These still have the interfaces of 2.x, and so have the settings of their types. Edit them at "
            "their new places.",
            _moves(project.carried.items()),
            "text",
        ),
        (
            "Why it is carried",
            "A model or its data becomes stock 3.x when none of its reasons is left in the old project, and "
            "that is moved again.",
            list(_reasons(project)),
            "text",
        ),
        ("Configs", "", list(_configs(project)), "text"),
        ("Scripts", "These scripts and notebooks are rewritten for 3.x.", list(project.scripts), "text"),
        (
            "Skipped",
            "",
            [line for why, names in reasons.items() for line in (f"Because {why}:", *names)],
            "text",
        ),
    ]
    parts = [f"# The move to MMDetection {project.target}", MARK, _block(summary(project))]
    for title, introduction, lines, language in sections:
        parts += filter(None, (f"## {title}", introduction, _block(lines, language))) if lines else ()
    return "\n\n".join(parts) + "\n"


def _moves(places: Iterable[tuple[str, str]]) -> list[str]:
    return [old if old == new else f"{old} -> {new}" for old, new in places]
