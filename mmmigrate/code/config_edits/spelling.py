"""Source for a migrated value, with the script's own expressions wherever they still give it."""

from __future__ import annotations

import ast
import keyword
from typing import Any, Callable, cast

from mmmigrate.code.config_edits.values import UNKNOWN_TEXT, Values
from mmmigrate.code.script import Script
from mmmigrate.config.keys import ABSENT, Change, Path, origin_at
from mmmigrate.source.tree import ConfigDict, Opaque, Origin, plain, same
from mmmigrate.source.write.style import Style

_WIDTH = 100
_SIMPLE = (ast.Name, ast.Attribute, ast.Subscript, ast.Call, ast.Constant)


class Unspellable(Exception):
    """The value comes from something that the script cannot name. The argument says what."""


def spell_path(root: str, path: Path) -> str:
    """A list may hold plain dicts, so keys after an index go in brackets."""
    text, is_in_list = root, False
    for key in path:
        is_in_list |= isinstance(key, int)
        text += f".{key}" if not is_in_list and _is_name(key) else f"[{plain(key)!r}]"
    return text


def _is_name(key: object) -> bool:
    return isinstance(key, str) and key.isidentifier() and not keyword.iskeyword(key)


class Speller:
    def __init__(self, script: Script, values: Values, read_back: Callable[[Origin], str | None]) -> None:
        """`read_back` gives an expression for a value that the config already holds, where one is needed."""
        self._script, self._values, self._read_back = script, values, read_back
        self._style = Style.of(script.file.text)
        names = (node for node in script.parents if isinstance(node, ast.Name))
        self._variables = {value: node for node in names if (value := script.scopes.only_value(node))}
        self._redefined: dict[ast.expr, Any] = {}

    def statement(self, root: str, change: Change, tree: ConfigDict, at: ast.stmt) -> str:
        path, value, span = change
        target, indent = spell_path(root, path), self._script.indent(at)
        if value is ABSENT:
            return f"{spell_path(root, path[:-1])}.pop({self._style.literal(path[-1])}, None)"
        if span is None:
            return f"{target} = {self.value(value, origin_at(tree, path), at, indent, len(target) + 3)}"
        if not value:
            return f"del {target}[{span[0] if span[1] - span[0] == 1 else f'{span[0]}:{span[1]}'}]"
        if len(value) == 1 and span[0] == span[1]:
            return f"{target}.insert({span[0]}, {self.value(value[0], None, at, indent, len(target) + 11)})"
        return f"{target}[{span[0]}:{span[1]}] = {self.value(value, None, at, indent, len(target) + 8)}"

    def value(self, value: Any, written: Origin | None, at: ast.stmt, indent: str, used: int = 0) -> str:
        origin = getattr(value, "origin", None) or written
        node = origin.node if origin else None
        given = self._values.given.get(node, ABSENT)  # type: ignore[arg-type]
        if base := isinstance(value, str) and self._values.stock_bases.get(str(getattr(node, "value", ""))):
            if base == "CustomDataset" or value == base:  # The script's own class takes the place of ours.
                return self._script.text_of(cast(ast.expr, node))
            raise Unspellable(f"{value} as the base of the script's own dataset")
        if origin and origin.offset and given is not ABSENT and not isinstance(node, ast.Constant):
            text = self._expression(origin)
            text = text if isinstance(node, _SIMPLE) else f"({text})"
            return f"{text} {'+' if origin.offset > 0 else '-'} {abs(origin.offset)}"
        if node in self._variables and isinstance(value, (dict, list, tuple)) and given is not ABSENT:
            name, scopes = self._variables[node], self._script.scopes
            if scopes.variable(at, name.id) == scopes.variable(name) and self._redefine(node, value, given):
                return name.id
        elif origin and same(value, given) and self._values.copied.isdisjoint(ast.walk(origin.node)):
            return self._expression(origin)
        return self._literal(value, at, indent, used)

    def _expression(self, origin: Origin) -> str:
        return self._read_back(origin) or self._script.current(origin.node)

    def _redefine(self, node: ast.expr, value: Any, given: Any) -> bool:
        """Give a variable the migrated value, unless it has to hold another."""
        if node not in self._redefined:
            self._redefined[node] = value
            if not same(value, given):
                holder: Any = self._script.parents[node]
                text = self._literal(value, holder, self._script.indent(holder), node.col_offset)
                self._script.restate(node, text)
        return same(self._redefined[node], value)

    def _literal(self, value: Any, at: ast.stmt, indent: str, used: int) -> str:
        origin = getattr(value, "origin", None)
        if not isinstance(value, (dict, list, tuple)) and origin and origin.source is not self._values.source:
            return self._read_back(origin) or self._scalar(value, at)
        if not isinstance(value, (dict, list, tuple)):
            return self._scalar(value, at)
        inner = indent + self._style.unit
        if isinstance(value, dict):
            is_call = all(map(_is_name, value))
            opening, closing = ("dict(", ")") if is_call else "{}"
            names = {key: f"{key}=" if is_call else f"{self._style.literal(key)}: " for key in value}
            written = getattr(value, "origins", {})
            items = [
                names[k] + self.value(x, written.get(k), at, inner, len(names[k])) for k, x in value.items()
            ]
        else:
            opening, closing = "[]" if isinstance(value, list) else ("(", "," * (len(value) == 1) + ")")
            items = [self.value(item, None, at, inner) for item in value]
        flat = opening + ", ".join(items) + closing
        if "\n" not in flat and len(indent) + used + len(flat) <= _WIDTH:
            return flat
        return opening + "".join(f"\n{inner}{item}," for item in items) + f"\n{indent}{closing[-1]}"

    def _scalar(self, value: Any, at: ast.stmt) -> str:
        if isinstance(value, Opaque):
            raise Unspellable(f"{value!r}, which only running gives")
        if not isinstance(value, str) or not UNKNOWN_TEXT.search(value):
            return self._style.literal(plain(value))
        # The rules join paths, and do nothing else with text that they cannot see.
        pieces = UNKNOWN_TEXT.split(value)
        parts = [
            self._expression(Origin(self._values.source, self._values.texts[int(piece)]))
            if index % 2
            else self._style.literal(piece.lstrip("/") if index else piece)
            for index, piece in enumerate(pieces)
            if piece.strip("/") or (piece and not index)
        ]
        if len(parts) == 1:
            return parts[0]
        imports = (one for one in self._script.file.imports if not one.is_deferred)
        if not any(one.bound == "os" and one.node.lineno < at.lineno for one in imports):
            self._script.require("import os", at)
        return f"os.path.join({', '.join(parts)})"
