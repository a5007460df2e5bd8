"""A config file as text: decoding it, parsing it and finding a node's place in it."""

from __future__ import annotations

import ast
import itertools
import json
import re
import symtable
import sys
import textwrap
import warnings
from collections import defaultdict, deque
from functools import cached_property
from typing import Union

from mmmigrate.files import read_bytes
from mmmigrate.findings import TOO_LARGE, Code, Place

SYNTAX_ERROR = Code("syntax-error", "A config is not valid Python.")
BAD_ENCODING = Code("bad-encoding", "A config is not text in UTF-8 or in the encoding that it names.")
NOT_A_CONFIG = Code("not-a-config", "The file is not an MMDetection config written in Python.")

MAX_FILE_BYTES = 4 * 2**20

Node = Union[ast.expr, ast.stmt]

_CODING = re.compile(r"\A((?:[ \t\f]*(?:#.*)?\r?\n)??[ \t\f]*#.*?coding[:=][ \t]*)([-\w.]+)")
# tokenize would take longer than all the rest of the writer.
_STRINGS = [rf"{q * 3}(?:\\.|[^\\])*?{q * 3}|{q}(?:\\.|[^\\{q}\n])*{q}" for q in "'\""]
_STRING_OR_COMMENT = re.compile("|".join([r"(#[^\n]*)", *_STRINGS]), re.DOTALL)
_LINE_END = re.compile(r"(\r\n|\r|\n)")
_LOG_LINE = re.compile(r"^[ \t]*(?=[\d/-]{5,10} [\d:,]{8,12} - (?:\w+ - )?[A-Z]+ - )", re.MULTILINE)


class Source:
    """Parsed text. `text` has "\\n" line ends; `with_line_ends` gives new text those of the file."""

    def __init__(self, text: str, path: str, is_tidied: bool = False) -> None:
        self.path = path
        self.is_tidied = is_tidied
        """mmcv cannot read the file as it is: it was indented, or not plain UTF-8."""
        self._written = text
        self.text = _LINE_END.sub("\n", text) if "\r" in text else text
        try:
            self.module = _parse(self.text, path)
        except SyntaxError as error:
            self._parse_as_logged(error)

    def _parse_as_logged(self, error: SyntaxError) -> None:
        """Logs and forum posts indent a config, and put the logger's own lines around it."""
        lines = _LOG_LINE.sub("# ", self.text).split("\n")
        code = textwrap.dedent("\n".join("" if line.lstrip().startswith("#") else line for line in lines))
        pairs = list(zip(lines, code.split("\n")))
        margin = next((old[: len(old) - len(new)] for old, new in pairs if new), "")
        text = "\n".join(new or (old[len(margin) :] if old.startswith(margin) else old) for old, new in pairs)
        try:
            self.module = _parse(text, self.path)
        except SyntaxError as second:
            error = max(error, second, key=lambda one: one.lineno or 0)
            raise SYNTAX_ERROR.refusal(error.msg, Place(self.path, error.lineno)) from None
        self.text, self.is_tidied = text, True

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *itertools.accumulate(len(line) + 1 for line in self.lines)]

    @cached_property
    def base_statement(self) -> ast.Assign | None:
        for node in reversed(self.module.body):
            if isinstance(node, ast.Assign) and getattr(node.targets[0], "id", None) == "_base_":
                return node
        return None

    def line_start(self, line: int) -> int:
        return min(self._line_starts[line - 1], len(self.text))

    def _offset(self, line: int, column: int) -> int:
        text = self.lines[line - 1]
        if not text.isascii():  # ast counts columns in UTF-8 bytes.
            column = len(text.encode()[:column].decode(errors="ignore"))
        return self._line_starts[line - 1] + column

    def start(self, node: Node) -> int:
        return self._offset(node.lineno, node.col_offset)

    def end(self, node: Node) -> int:
        return self._offset(last_line(node), node.end_col_offset or 0)

    def segment(self, node: Node) -> str:
        return self.text[self.start(node) : self.end(node)]

    def indent(self, line: int) -> str:
        return indent_of(self.lines[line - 1])

    def place(self, node: Node) -> Place:
        return Place(self.path, node.lineno)

    def with_line_ends(self, text: str) -> str:
        return with_line_ends(self._written, text)


def with_line_ends(written: str, text: str) -> str:
    """`text` with the line ends of `written`. Where that mixes them, an untouched line keeps its own."""
    if "\r" not in written:
        return text
    pieces = _LINE_END.split(written)
    usual = max(("\r\n", "\n", "\r"), key=pieces[1::2].count)
    ends: dict[str, deque[str]] = defaultdict(deque)
    for line, end in zip(pieces[::2], pieces[1::2]):
        ends[line].append(end)
    *lines, rest = text.split("\n")
    return "".join(line + (ends[line].popleft() if ends[line] else usual) for line in lines) + rest


def read_source(path: str, content: bytes | None = None) -> Source:
    """`content` is that of the file, if it has been read already."""
    if path.endswith((".json", ".yaml", ".yml")):
        raise NOT_A_CONFIG.refusal("only configs written in Python are read", path, _DUMP_IT)
    content = read_bytes(path, MAX_FILE_BYTES) if content is None else content
    text = decode(content, path)
    return Source(text, path, is_tidied=text.encode() != content)


_DUMP_IT = "if this is a config, save it as Python with Config.fromfile(path).dump('config.py')"


def decode(content: bytes, path: str) -> str:
    declared = _CODING.match(content[:1000].decode("latin-1"))
    try:
        text = content.decode(declared[2] if declared else json.detect_encoding(content))
        text.encode()
    except LookupError as error:
        raise BAD_ENCODING.refusal(str(error), Place(path, 1), "correct the coding line") from None
    except UnicodeError as error:
        if b"\0" in content:
            raise NOT_A_CONFIG.refusal("this is a binary file, not a config", Place(path, 1)) from None
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        message = f"this line is not {getattr(error, 'encoding', 'UTF-8')} text"
        fix = "save the file as UTF-8, or name its encoding on the first line, as in `# coding: gbk`"
        raise BAD_ENCODING.refusal(message, Place(path, line), fix) from None
    # Whatever is written from this text is UTF-8, and Python believes the coding line.
    return _CODING.sub(
        lambda old: old[0] if "utf" in old[2].lower() and "8" in old[2] else f"{old[1]}utf-8", text
    )


def _parse(text: str, path: str) -> ast.Module:
    if "\0" in text:
        raise NOT_A_CONFIG.refusal("this is a binary file, not a config", Place(path, 1))
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Windows paths are full of invalid escapes.
            if sys.version_info < (3, 11) and len(text) > 20_000:
                # There ast.parse overflows the stack on `1 + 1 + ...`, where symtable raises.
                symtable.symtable(text, path, "exec")
            return ast.parse(text)
    except (RecursionError, MemoryError):
        raise TOO_LARGE.refusal("the config is nested too deeply to parse", path) from None


def last_line(node: Node) -> int:
    return node.end_lineno or node.lineno


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def comments_in(text: str) -> list[str]:
    """The comments in a piece of code."""
    return [found.rstrip() for found in _STRING_OR_COMMENT.findall(text) if found] if "#" in text else []


def names_read(node: ast.AST) -> set[str]:
    """Every name that `node` could read, in whichever branch."""
    names = set()
    pending = [node]
    while pending:
        node = pending.pop()
        if type(node) is ast.Constant:
            continue
        if isinstance(node, ast.Name):
            if type(node.ctx) is not ast.Store:
                names.add(node.id)
        elif isinstance(node, ast.Call):
            pending += [node.func, *node.args, *[keyword.value for keyword in node.keywords]]
        elif isinstance(node, (ast.List, ast.Tuple)):
            pending += node.elts
        else:
            if isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
                names.add(node.target.id)
            pending.extend(ast.iter_child_nodes(node))
    return names
