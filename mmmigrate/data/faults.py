"""Counts the items that one cause touches, and makes one finding of it for all splits."""

from __future__ import annotations

import reprlib
from dataclasses import dataclass, field
from typing import Any, Iterable, NamedTuple, Sequence, Tuple

from mmmigrate.findings import Code, Finding, Place, Severity, Where

Corners = Tuple[float, float, float, float]
EXAMPLES = 3
_GRAVITY = ("error", "warning", "note")
_NOTHING: Any = object()

BUILD = "when it builds the dataset"
LOAD = "when it loads such an image"
EVALUATE = "when it evaluates, after the epoch has run"

_BRIEF = reprlib.Repr()
_BRIEF.maxstring, _BRIEF.maxother, _BRIEF.maxlevel, _BRIEF.maxlist = 200, 200, 2, 8


class Fault(NamedTuple):
    code: Code
    severity: Severity
    what: str
    """The headline. With a `unit` it follows the count: "3 boxes" and then "outside the image"."""
    effect: str
    fix: str | None
    unit: str = ""
    at: Where = None


class Image:
    __slots__ = ("box", "categories", "height", "id", "ignored", "kept", "name", "rle", "seg_name", "width")

    def __init__(self, id: Any, name: str, width: Any, height: Any) -> None:
        self.id = id
        self.name = name
        """The path below the dataset's prefix."""
        self.seg_name: str | None = None
        self.width = width
        self.height = height
        self.kept = True
        self.box: Sequence[float] | None = None
        """One of the boxes that are used, as x, y, width and height."""
        self.ignored: Corners | None = None
        """One of the boxes that are crowds, difficult or ignored."""
        self.rle = False
        """It has a mask of a fixed size."""
        self.categories: frozenset[Any] = frozenset()
        """What `ClassBalancedDataset` sees in it."""


class Example(NamedTuple):
    text: str
    image: Image | None
    box: Corners | None


@dataclass
class Tally:
    fault: Fault
    count: int = 0
    examples: list[Example] = field(default_factory=list)


class Log:
    """The faults of one dataset. `at` is the place of those that name none."""

    def __init__(self, at: Where = None) -> None:
        self.at = at
        self.tallies: dict[Any, Tally] = {}

    def add(
        self,
        fault: Fault,
        image: Image | None = None,
        item: str = "",
        value: Any = _NOTHING,
        box: Corners | None = None,
        count: int = 1,
    ) -> None:
        key = (fault.code.name, fault.severity, fault.what, fault.at)
        tally = self.tallies.get(key) or self.tallies.setdefault(key, Tally(fault))
        tally.count += count
        if len(tally.examples) < EXAMPLES:
            subject = " in ".join(filter(None, [item, brief(image.name) if image else ""]))
            text = ": ".join(filter(None, [subject, "" if value is _NOTHING else brief(value)]))
            if text:
                tally.examples.append(Example(text, image, box))

    def forget(self, *codes: Code) -> None:
        """Drop the faults that another one explains."""
        self.tallies = {key: tally for key, tally in self.tallies.items() if tally.fault.code not in codes}

    def blame(self, codes: Sequence[Code], effect: str) -> bool:
        """Make an error of the largest fault of these kinds, if there is one, since it has this effect."""
        suspects = [tally for tally in self.tallies.values() if tally.fault.code in codes]
        if suspects:
            tally = max(suspects, key=lambda one: one.count)
            tally.fault = tally.fault._replace(severity="error", effect=f"{tally.fault.effect}\n{effect}")
        return bool(suspects)

    def soften(self) -> None:
        """Make warnings of the errors, where the code that reads the data is not known."""
        for tally in self.tallies.values():
            if tally.fault.severity == "error":
                tally.fault = tally.fault._replace(severity="warning")

    @property
    def faults(self) -> list[Fault]:
        return [tally.fault for tally in self.tallies.values()]

    @property
    def has_errors(self) -> bool:
        return any(fault.severity == "error" for fault in self.faults)


class Illustrated(NamedTuple):
    finding: Finding
    examples: Sequence[Example] = ()


def merge(logs: Iterable[tuple[str, Log]]) -> list[Illustrated]:
    """One finding for each cause, gravest first. Each log comes with the config key that it is about."""
    causes: dict[Any, list[tuple[str, Fault, Tally]]] = {}
    for key, log in logs:
        for tally in log.tallies.values():
            placed = tally.fault._replace(at=tally.fault.at or log.at)
            # One slip in a config is often made on several of its lines.
            file = placed.at.file if isinstance(placed.at, Place) else placed.at
            causes.setdefault((placed.code, placed.what, placed.fix, file), []).append((key, placed, tally))
    merged = [_one_finding(entries) for entries in causes.values()]
    return sorted(merged, key=lambda one: gravity(one.finding.severity))


def _one_finding(entries: list[tuple[str, Fault, Tally]]) -> Illustrated:
    keys = listing(list(dict.fromkeys(key for key, _, _ in entries if key)), 6)
    entries = sorted(entries, key=lambda entry: gravity(entry[1].severity))
    _, fault, tally = entries[0]
    what = f"{counted(tally.count, fault.unit)} {fault.what}" if fault.unit else fault.what
    lines = [f"{keys}: {what}" if keys else what]
    lines += dict.fromkeys(line for _, one, _ in entries for line in one.effect.split("\n") if line)
    lines += [f"e.g. {example.text}" for example in tally.examples]
    fix = fault.fix and fault.fix.replace("<datasets>", keys)
    return Illustrated(fault.code.finding(fault.severity, "\n".join(lines), fault.at, fix), tally.examples)


def gravity(severity: Severity) -> int:
    return _GRAVITY.index(severity)


def error_if(condition: object) -> Severity:
    return "error" if condition else "warning"


def stops(when: str, error: str | BaseException) -> str:
    """The sentence that predicts a crash."""
    text = error if isinstance(error, str) else f"{type(error).__name__}: {str(error)[:200]}"
    return f"mmdet stops {when}: {text}"


def brief(value: Any) -> str:
    """A value from the data as one short line, however large or hostile it is."""
    try:
        return _BRIEF.repr(str(value) if isinstance(value, str) else value)
    except ValueError:
        return "a number too long to print"


def counted(count: int, unit: str) -> str:
    plural = unit[:-1] + "ies" if unit.endswith("y") else unit + ("es" if unit[-1] in "xs" else "s")
    return f"{count:,} {unit if count == 1 else plural}"


def listing(words: Sequence[str], limit: int = 5) -> str:
    shown = [*words[:limit], f"{len(words) - limit:,} more"] if len(words) > limit + 1 else list(words)
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def quoted(names: Iterable[Any]) -> str:
    return listing([brief(name) for name in names])
