"""Comments follow the values that they describe, and none is lost."""

from __future__ import annotations

import ast
import re
from collections import Counter
from typing import Iterable

from mmmigrate.source.text import Source, comments_in, last_line
from mmmigrate.source.tree import Origin
from mmmigrate.source.write.document import Document, groups
from mmmigrate.source.write.layout import Item, Layouts

_QUOTES = ("'''", '"""')
_CODE = re.compile(r"#\s*(\w+=\S|\w+ = (dict\(|[\[({'\"])|dict\()")


def lines_above(source: Source, statement: ast.stmt) -> list[str]:
    """The comment lines that touch a statement from above. Those that open the file describe the file."""
    line = statement.lineno - 1
    while line and source.lines[line - 1].lstrip().startswith("#"):
        line -= 1
    # A "#" may also start a line of a string that ends the statement before.
    is_in_string = any(mark in text for text in source.lines[line : statement.lineno - 1] for mark in _QUOTES)
    return [] if not line or is_in_string else source.lines[line : statement.lineno - 1]


def comment_after(source: Source, statement: ast.stmt) -> str:
    rest = source.text[source.end(statement) : source.line_start(last_line(statement) + 1)].rstrip("\n")
    return rest if rest.lstrip().startswith("#") else ""


def item_of(origin: Origin, layouts: Layouts) -> Item | None:
    """The item of a literal whose value is `origin`, if it may have comments."""
    source, node = origin.source, origin.node
    if "#" not in source.lines[last_line(node) - 1] and "#" not in source.lines[max(node.lineno - 2, 0)]:
        return None
    parent = layouts.parent(source, node)
    layout = layouts.of(source, parent) if parent else None
    return layout.by_node[node] if layout else None


def is_code(comments: Iterable[str]) -> bool:
    """Code that was switched off belongs to its place, not to the next value."""
    return any(map(_CODE.match, comments))


def stripped(lines: Iterable[str]) -> list[str]:
    return [line.strip() for line in lines if line.strip()]


def take(comments: Iterable[str], lost: Counter[str]) -> list[str]:
    """Those of `comments` that are lost, which they no longer are afterwards."""
    taken = []
    for comment in comments:
        if lost[comment] > 0:
            lost[comment] -= 1
            taken.append(comment)
    return taken


def salvage(document: Document, lost: Counter[str]) -> None:
    """Put the lost comments of each item that is gone where that item stood."""
    for group in reversed(list(groups(document))):
        if group.layout is None:
            continue
        entries = {entry.item: entry for entry in group.entries}
        pending: list[str] = []
        for item in group.layout.items:
            if item in entries:
                inside = take(comments_in(group.layout.source.segment(item.node)), lost)
                entries[item].above[:0], pending = pending + inside, []
            else:
                inside = comments_in(item.joiner + group.layout.source.segment(item.node) + item.suffix)
                pending += take([*stripped(item.before.lines), *inside, item.after.comment.strip()], lost)
        group.below += pending
