"""Names the causes of the known messages in a traceback or a training log."""

from __future__ import annotations

import html
import itertools
import json
import os
import re
import shlex
import sys
from typing import Iterator, NamedTuple

from packaging.version import Version

from mmmigrate.doctor.messages import TOPICS
from mmmigrate.doctor.messages.cause import Cause
from mmmigrate.files import CANNOT_READ, read_bytes
from mmmigrate.findings import TOO_LARGE, Code, Finding, PathLike, Place, has_errors
from mmmigrate.knowledge.api import successor
from mmmigrate.knowledge.releases import FORK, V2, V3, Release, target_for
from mmmigrate.knowledge.requirements import parse_version

UNKNOWN_MESSAGE = Code("unknown-message", "A log holds no error whose cause is known here.")

MAX_LOG = 64 * 2**20
_MAX_TRIES = 2000
_NEAR, _FAR = 200, 500_000  # A line that lists a detector's keys can be that long.
_FAR_LINES = 200
_RANK = {"note": 0, "warning": 1, "error": 2}
_COLOUR = re.compile(r"(?:\x1b|\\u001b)\[[0-9;]{0,20}[A-Za-z]")
# What word processors, chats and notebooks make of pasted text.
_RETYPED = {"\u2018": "'", "\u2019": "'", "\u201c": '"', "\u201d": '"', '\\"': '"', "\u200b": "", "\0": ""}
_LOST_NAME = re.compile(r"import name '(\w+)' from '(mm[\w.]+)'|module '(mm[\w.]+)' has no attribute '(\w+)'")
_EXCEPTION = re.compile(r"(?:Error|Exception): ")


class Hit(NamedTuple):
    cause: Cause
    start: int
    end: int


class Logged(NamedTuple):
    finding: Finding
    line: str = ""
    """The message in the log."""
    is_vague: bool = False


def explain_log(path: PathLike, config: PathLike | None = None, mmdet: Version | None = None) -> list[Logged]:
    name = "<stdin>" if os.fspath(path) == "-" else os.fspath(path)
    text = _tidied(_content(path))
    if not text.strip():
        raise CANNOT_READ.refusal(
            "the log is empty", name, "errors go to standard error: capture it with 2>&1"
        )
    hits = _hits(text)
    release = _release(text, mmdet)
    words = {"RELEASE_3": str(max(release, V3)), "RELEASE": str(release)}
    words["CFG"] = shlex.quote(os.fspath(config)) if config else "CFG"
    logged = []
    for cause, start, _ in sorted(hits, key=lambda hit: hit.start):
        words["TOOLBOX"] = _raiser(text, start)
        title, cure = (
            re.sub("|".join(words), lambda word: words[word[0]], one) for one in (cause.title, cause.cure)
        )
        line = _quote(text, start)
        message = f"{title}\n> {line}\n{cause.explanation}{_successor(line)}"
        finding = cause.code.finding(cause.severity, message, _place(name, text, start), cure)
        logged.append(Logged(finding, line, cause.is_vague))
    if not has_errors(one.finding for one in logged):
        logged += map(Logged, _unexplained(text, name, bool(logged)))
    return logged


def _raiser(text: str, at: int) -> str:
    """The toolbox in the last frame before a message."""
    packages = re.findall(r"[/\\](mm\w+)[/\\]__init__\.py", text[max(0, at - 2000) : at])
    return packages[-1] if packages else "mmdet"


def _successor(line: str) -> str:
    """Where a name that could not be imported is now."""
    lost = _LOST_NAME.search(line)
    new = lost and successor(f"{lost[2] or lost[3]}.{lost[1] or lost[4]}", "script")
    return f"\nThis one is now `{new}`." if new else ""


def _content(path: PathLike) -> bytes:
    if os.fspath(path) != "-":
        return read_bytes(path, MAX_LOG)
    if sys.stdin is None:
        raise CANNOT_READ.refusal("there is no standard input to read the log from")
    content = sys.stdin.buffer.read(MAX_LOG + 1)
    if len(content) > MAX_LOG:
        raise TOO_LARGE.refusal(f"the log is larger than the limit of {MAX_LOG // 2**20} MiB")
    return content


def _tidied(content: bytes) -> str:
    text = content.decode(json.detect_encoding(content), "replace")
    if "\n" not in text:
        text = text.replace("\r", "\n")  # Elsewhere a lone one is a progress bar's, and ends no line.
    for old, new in _RETYPED.items():
        text = text.replace(old, new)
    return re.sub(
        r"&(?:quot|amp|gt|lt|#39|#x27);", lambda entity: html.unescape(entity[0]), _COLOUR.sub("", text)
    )


def _hits(text: str) -> list[Hit]:
    """The first message of each cause."""
    hits: list[Hit] = []
    causes = [cause for topic in TOPICS.values() for cause in topic]
    for cause in sorted(causes, key=lambda cause: cause.is_vague):
        spans = (span for message in cause.messages for span in _spans(message, text))
        spans = (span for span in spans if all(span[1] != hit.end for hit in hits))
        if cause.is_vague:
            if any(_outranks(hit.cause, cause) for hit in hits):
                continue
            spans = (span for span in spans if all(span[1] < hit.start or hit.end < span[0] for hit in hits))
        if span := next(spans, None):
            hits.append(Hit(cause, *span))
    return hits


def _outranks(found: Cause, vague: Cause) -> bool:
    return found.code is vague.code and _RANK[found.severity] >= _RANK[vague.severity]


def _spans(message: str, text: str) -> Iterator[tuple[int, int]]:
    """Where `message` stands. Each piece takes its first chance, so that time stays linear in the text."""
    first, *rest = re.split(r"( \.\.\. |\.\.\.)", message)
    pieces = [(len(gap) > 3, _Seeker(piece, text)) for gap, piece in zip(rest[::2], rest[1::2])]
    for start in _starts(first, text):
        begin, end = start.span()
        for is_far, seeker in pieces:
            match = seeker.after(end)
            if not match or not _is_gap(text, end, match.start(), is_far):
                break
            end = match.end()
            if is_far and _EXCEPTION.search(_quote(text, match.start())):
                begin = match.start()  # What came before was a frame of this exception's traceback.
        else:
            yield begin, end


class _Seeker:
    """Finds the next place of a piece, without searching a stretch of the text twice in a row."""

    def __init__(self, piece: str, text: str) -> None:
        self._piece, self._text = piece, text
        self._since = len(text) + 1
        self._match: re.Match[str] | None = None

    def after(self, at: int) -> re.Match[str] | None:
        if at < self._since or (self._match and self._match.start() < at):
            self._since, self._match = at, _pattern(self._piece).search(self._text, at)
        return self._match


def _is_gap(text: str, start: int, end: int, is_far: bool) -> bool:
    if is_far:
        return end - start <= _FAR and text.count("\n", start, end) <= _FAR_LINES
    # A brace shows the line of source that makes a message, as tracebacks quote it.
    return end - start <= _NEAR and not re.search(r"\S[^\n]*\n|\{", text[start:end])


def _starts(piece: str, text: str) -> Iterator[re.Match[str]]:
    """`re` scans for a literal many times faster than for a choice, so a leading choice is spelled out."""
    choice = re.match(r"\{(.*?)\}", piece)
    for form in [word + piece[choice.end() :] for word in choice[1].split(",")] if choice else [piece]:
        yield from itertools.islice(_pattern(form).finditer(text), _MAX_TRIES)


def _pattern(piece: str) -> re.Pattern[str]:
    def literal(words: str) -> str:
        return r"\s{1,40}".join(map(re.escape, words.split(" ")))  # Terminals and mail wrap long lines.

    parts = re.split(r"\{(.*?)\}", piece)
    choices = ["(?:" + "|".join(map(literal, choice.split(","))) + ")" for choice in parts[1::2]]
    return re.compile("".join(literal(words) + choice for words, choice in zip(parts[::2], [*choices, ""])))


def _quote(text: str, at: int) -> str:
    """The line around `at`, cut to a readable length."""
    before, after = text[max(0, at - 100) : at], text[at : at + 300]
    line = " ".join((re.split("[\r\n]", before)[-1] + after.partition("\n")[0]).split())
    return line if len(line) <= 200 else line[:197] + "..."


def _place(name: str, text: str, at: int) -> Place:
    return Place(name, text.count("\n", 0, at) + 1)


def _release(text: str, installed: Version | None) -> Release:
    """The release to migrate to: the one in use, as far as the log shows it."""
    header = re.search(r"MMDetection: (\d\S{0,40})", text)
    version = installed or (header and parse_version(header[1]))
    if version and version.major >= 2:
        return target_for(Release(version.major, version.minor))
    if re.search("onedl-mm|OneDL", text):
        return FORK
    return V3 if not version and re.search(r"mmengine|mmcv(==|-)2\.", text) else V2


def _unexplained(text: str, name: str, has_others: bool) -> list[Finding]:
    fix = "`mmmigrate doctor CFG` and `mmmigrate check-data CFG` find faults without a log"
    at = max(text.rfind("Error: "), text.rfind("Exception: "), text.rfind("\nAssertionError") + 1 or -1)
    if at >= 0:
        message = f"the cause of this error is not known here\n> {_quote(text, at)}"
        return [UNKNOWN_MESSAGE.warning(message, _place(name, text, at), fix)]
    return (
        [] if has_others else [UNKNOWN_MESSAGE.note("this log holds no error that is known here", name, fix)]
    )
