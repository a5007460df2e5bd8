"""The one diagnostic type, with its text and JSON forms."""

from __future__ import annotations

import os
import re
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Callable, Iterable, Literal, NamedTuple, Union

Severity = Literal["error", "warning", "note"]
PathLike = Union[str, "os.PathLike[str]"]
Progress = Callable[[str, int, int], None]
"""Called with what is being done, how much of it is finished, and the total."""

# C0 and C1 controls, bidirectional overrides, line separators and lone surrogates.
_UNPRINTABLE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


class Place(NamedTuple):
    """A file, and a line in it where one is known."""

    file: str
    line: int | None = None


Where = Union[Place, PathLike, None]


@dataclass(frozen=True)
class Finding:
    """One cause: where it is, what mmdet will do, and the edit that mends it.

    The first line of `message` is the headline; further lines give detail.
    """

    code: str
    severity: Severity
    message: str
    file: str | None = None
    line: int | None = None
    fix: str | None = None
    subject: str | None = field(default=None, compare=False, repr=False)
    """The type or file that it is about, for code that acts on findings. Messages are only for people."""

    def about(self, subject: str) -> Finding:
        return replace(self, subject=str(subject))

    def to_json(self) -> dict[str, Any]:
        return {key: value for key, value in asdict(self).items() if key != "subject"}

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line) if part is not None)
        lines = f"{self.severity}[{self.code}] {self.message}".split("\n")
        if place:
            lines[0] = place.replace("\n", "\\n") + ": " + lines[0]
        if self.fix:
            lines += f"fix: {self.fix}".split("\n")
        return printable("\n  ".join(lines))


class MigrateError(Exception):
    """The command could not run, and wrote nothing. `finding` says why."""

    def __init__(self, finding: Finding) -> None:
        super().__init__(finding)
        self.finding = finding


@dataclass(frozen=True)
class Code:
    """A kind of finding. Declare each once, with two literals: docs/findings.md is made from them."""

    name: str
    summary: str

    def finding(self, severity: Severity, message: str, at: Where = None, fix: str | None = None) -> Finding:
        if at is None:
            return Finding(self.name, severity, message, fix=fix)
        file, line = at if isinstance(at, Place) else (os.fspath(at), None)
        return Finding(self.name, severity, message, file, line, fix)

    def error(self, message: str, at: Where = None, fix: str | None = None) -> Finding:
        return self.finding("error", message, at, fix)

    def warning(self, message: str, at: Where = None, fix: str | None = None) -> Finding:
        return self.finding("warning", message, at, fix)

    def note(self, message: str, at: Where = None, fix: str | None = None) -> Finding:
        return self.finding("note", message, at, fix)

    def refusal(self, message: str, at: Where = None, fix: str | None = None) -> MigrateError:
        """The exception to raise when this cause stops the command."""
        return MigrateError(self.error(message, at, fix))


TOO_LARGE = Code("too-large", "An input is past one of the limits in docs/limits.md.")
BAD_OPTION = Code("bad-option", "The options of a command are wrong, or do not go together.")


def has_errors(findings: Iterable[Finding]) -> bool:
    return any(finding.severity == "error" for finding in findings)


def printable(text: str) -> str:
    """`text` with everything but newlines escaped that a terminal would act on."""
    return _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)
