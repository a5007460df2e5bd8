"""New text before it has line breaks, and the printer that gives it those."""

from __future__ import annotations

import ast
import re
from dataclasses import dataclass, field
from typing import Callable, Iterator, Union

from mmmigrate.source.text import Source, indent_of
from mmmigrate.source.write.layout import Gap, Item, Layout
from mmmigrate.source.write.style import Style

_OPENS_BLOCK = re.compile(r"[(\[{][ \t]*(#.*)?$")
_MAY_SPAN_LINES = re.compile(r"'''|\"\"\"|\\\n")


@dataclass(frozen=True)
class Text:
    """Code to copy. If it has several lines, `indent` and `column` say where the first one stood."""

    code: str
    indent: str = ""
    column: int = 0

    @classmethod
    def of(cls, source: Source, node: ast.expr) -> Text:
        column = source.start(node) - source.line_start(node.lineno)
        return cls(source.segment(node), source.indent(node.lineno), column)


@dataclass
class Entry:
    prefix: str
    value: Document
    item: Item | None = None
    """Its place in the layout of its group, if it had one."""
    above: list[str] = field(default_factory=list)
    """Comments that it brings along, without indentation."""
    comment: str = ""


@dataclass
class Group:
    """A dict, list or tuple."""

    opening: str
    entries: list[Entry]
    closing: str
    layout: Layout | None = None
    below: list[str] = field(default_factory=list)

    @property
    def needs_comma(self) -> bool:
        return self.opening == "(" and len(self.entries) == 1


@dataclass(frozen=True)
class Splice:
    """Old code around a new value, as in a comprehension."""

    before: Text
    value: Document
    after: str


Document = Union[Text, Group, Splice]


def groups(document: Document) -> Iterator[Group]:
    if isinstance(document, Splice):
        yield from groups(document.value)
    elif isinstance(document, Group):
        yield document
        for entry in document.entries:
            yield from groups(entry.value)


def show(document: Document, style: Style, line: str = "", tail: int = 0) -> str:
    """The text of `document` when it continues `line` and is followed by `tail` more characters."""
    if isinstance(document, Text):
        return _moved(document, line)
    if isinstance(document, Splice):
        old = document.before
        whole = _moved(Text(f"{old.code}\0{document.after}", old.indent, old.column), line)
        before, _, after = whole.partition("\0")
        return before + show(document.value, style, _last_line(line + before)) + after
    layout = document.layout
    if layout and _keeps_layout(document, layout):
        return _as_laid_out(document, layout, style, line, tail)
    width, flat = style.width, _flat(document)
    if layout:
        rows = layout.source.lines[layout.node.lineno - 1 : layout.node.end_lineno]
        longest = max(len(text.partition("  #")[0]) for text in rows)
        if longest > width:  # A line that its author left too long stays one line, unless it grows much.
            width = longest + 20
        if flat is not None and len(rows) > 1 and [entry.item for entry in document.entries] == layout.items:
            kept = _as_laid_out(document, layout, style, line, tail)
            if all(len(text) <= width for text in (line + kept + " " * tail).split("\n")):
                return kept
    if flat is not None and len(line) + len(flat) + tail <= width:
        return flat
    return _broken(document, style, line, tail)


def _last_line(text: str) -> str:
    return text.rpartition("\n")[2]


def _shifted(text: str, old: str, new: str, columns: int = 0) -> str:
    """A line that was indented relative to `old`, relative to `new`."""
    if not text.startswith(old) or (old == new and not columns):
        return text if old == new else new + text.lstrip(" \t")
    rest = text[len(old) :]
    return new + (" " * columns + rest if columns >= 0 else rest[min(-columns, len(indent_of(rest))) :])


def _moved(text: Text, line: str) -> str:
    if "\n" not in text.code or _MAY_SPAN_LINES.search(text.code):
        return text.code
    first, *rest = text.code.split("\n")
    indent = indent_of(line)
    is_aligned = not _OPENS_BLOCK.search(first) and len(indent_of(rest[0])) >= text.column
    columns = len(line) - len(indent) - text.column + len(text.indent) if is_aligned else 0
    return "\n".join(
        [first, *(_shifted(old, text.indent, indent, columns) if old.strip() else old for old in rest)]
    )


def _has_comments(group: Group) -> bool:
    return bool(group.below) or any(entry.above or entry.comment for entry in group.entries)


def _keeps_layout(group: Group, layout: Layout) -> bool:
    """Whether the author broke the lines by hand, rather than let the items flow."""
    gaps = [*(item.before for item in layout.items), layout.last_gap]
    if any(gap.comment or gap.lines for gap in gaps):
        return True
    breaks = [item.before.indent is not None for item in layout.items]
    if any(breaks[1:]) or breaks == [True]:
        return bool(group.entries)
    is_same_shape = [entry.item for entry in group.entries] == layout.items and not _has_comments(group)
    spans_lines = layout.node.lineno != layout.node.end_lineno
    return is_same_shape and spans_lines and not any(breaks)


def _flat(document: Document) -> str | None:
    if isinstance(document, Text):
        return None if "\n" in document.code else document.code
    if isinstance(document, Splice):
        inner = _flat(document.value)
        return None if inner is None else _flat(Text(document.before.code + inner + document.after))
    inner = _flat_entries(document)
    return None if inner is None else document.opening + inner + document.closing


def _flat_entries(group: Group) -> str | None:
    layout = group.layout
    if _has_comments(group) or (layout and _keeps_layout(group, layout)):
        return None
    text = ""
    for entry in group.entries:
        value = _flat(entry.value)
        if value is None:
            return None
        if text:
            text += "," + _space_before(entry, layout)
        text += entry.prefix + value + (entry.item.suffix if entry.item else "")
    if layout and layout.items and layout.node.lineno == layout.node.end_lineno and text:
        comma = layout.ends_with_comma or group.needs_comma
        return layout.items[0].before.rest_of_line + text + "," * comma + layout.last_gap.rest_of_line
    return None if "\n" in text else text + "," * group.needs_comma


def _space_before(entry: Entry, layout: Layout | None) -> str:
    is_inner = (
        entry.item and layout and entry.item is not layout.items[0] and entry.item.before.indent is None
    )
    return entry.item.before.rest_of_line if entry.item and is_inner else " "


def _broken(group: Group, style: Style, line: str, tail: int) -> str:
    if not group.entries and not group.below:
        return group.opening + group.closing
    outer = indent_of(line)
    indent = outer + style.unit
    is_call = group.opening.startswith("dict")
    inner = _flat_entries(group)
    last = group.entries[-1] if group.entries else None
    closes_below = style.closes_on_own_line or not is_call or bool(group.below or (last and last.comment))
    if inner is not None and len(indent + inner) + (0 if closes_below else 1 + tail) <= style.width:
        rows = [indent + inner]
    elif inner is not None and not any(
        entry.prefix or isinstance(entry.value, Group) for entry in group.entries
    ):
        rows = _filled([_flat(entry.value) or "" for entry in group.entries], indent, style.width)
        rows[-1] += "," * group.needs_comma
    else:
        rows = []
        for entry in group.entries:
            rows += [indent + comment for comment in entry.above]
            comma = entry is not last or style.closes_on_own_line or group.needs_comma
            room = int(comma) if entry is not last or closes_below else 1 + tail
            start = indent + entry.prefix
            suffix = entry.item.suffix if entry.item else ""
            rows.append(start + show(entry.value, style, start, room) + suffix + "," * comma + entry.comment)
        rows += [indent + comment for comment in group.below]
    return "\n".join([group.opening, *rows]) + (f"\n{outer}" if closes_below else "") + group.closing


def _filled(words: list[str], indent: str, width: int) -> list[str]:
    rows = [indent + words[0]]
    for word in words[1:]:
        if len(rows[-1]) + len(word) + 3 <= width:
            rows[-1] += f", {word}"
        else:
            rows[-1] += ","
            rows.append(indent + word)
    return rows


def _as_laid_out(group: Group, layout: Layout, style: Style, line: str, tail: int) -> str:
    indents = _Indents(layout, style, line)
    first = indents.first
    text, rest_of_line, previous = group.opening, first.rest_of_line if first.indent is not None else "", None
    for entry in group.entries:
        item, is_first, is_last = entry.item, entry is group.entries[0], entry is group.entries[-1]
        gap = item.before if item else Gap()
        above = [*indents.whole_lines(gap), *(indents.usual + comment for comment in entry.above)]
        starts_line = first.indent is not None if is_first else _starts_line(item, previous, group, layout)
        if starts_line or above or "#" in rest_of_line:
            text += "\n".join([rest_of_line, *above, indents.after(gap, indents.usual)])
        else:
            text += first.rest_of_line if is_first else _space_before(entry, layout)
        room = tail + 1 if is_last and layout.last_gap.indent is None else 1
        text += entry.prefix
        text += show(entry.value, style, _last_line(line + text), room) + (item.suffix if item else "")
        text += "," * (not is_last or layout.ends_with_comma or group.needs_comma)
        old_comment = item.after.rest_of_line if item and item.after.indent is not None else ""
        rest_of_line, previous = entry.comment or old_comment, item
    return text + indents.closing(group, layout.last_gap, rest_of_line)


def _starts_line(item: Item | None, previous: Item | None, group: Group, layout: Layout) -> bool:
    """As it did; and an entry that is new or has moved does, unless the literal is a row of values."""
    if item and item.before.indent is not None:
        return True
    lines = sum(one.before.indent is not None for one in layout.items)
    is_row = lines * 2 < len(layout.items) and not group.opening.startswith(("dict", "{"))
    return not is_row and not (item and previous and previous.after is item.before)


class _Indents:
    """The indents of an old literal, moved to where it now stands."""

    def __init__(self, layout: Layout, style: Style, line: str) -> None:
        old, self._outer = Text.of(layout.source, layout.node), indent_of(line)
        self.first = layout.items[0].before if layout.items else layout.last_gap
        indents = [item.before.indent for item in layout.items if item.before.indent is not None]
        is_aligned = self.first.indent is None and bool(indents) and len(indents[0]) > old.column
        columns = len(line) - len(self._outer) - old.column + len(old.indent) if is_aligned else 0
        self._shift: Callable[[str], str] = lambda text: _shifted(text, old.indent, self._outer, columns)
        self.usual = self._shift(indents[0]) if indents else self._outer + style.unit

    def after(self, gap: Gap, default: str) -> str:
        return default if gap.indent is None else self._shift(gap.indent)

    def whole_lines(self, gap: Gap) -> list[str]:
        return [self._shift(text) if text.strip() else text for text in gap.lines]

    def closing(self, group: Group, gap: Gap, rest_of_line: str) -> str:
        below = [*(self.usual + comment for comment in group.below), *self.whole_lines(gap)]
        if gap.indent is None and not below and "#" not in rest_of_line:
            return gap.rest_of_line + group.closing
        return "\n".join([rest_of_line, *below, self.after(gap, self._outer)]) + group.closing
