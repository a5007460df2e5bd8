"""The values that a script gives a config, as far as they are known without running it."""

from __future__ import annotations

import ast
import contextlib
import operator
import re
from typing import Any, Callable, Mapping

from mmmigrate.code.scripts.edits import Script
from mmmigrate.config.keys import ABSENT, Path, value_at
from mmmigrate.source.text import Source
from mmmigrate.source.tree import ConfigDict, List, Opaque, Origin, Tuple, clone, is_number, tag

UNKNOWN_TEXT = re.compile("\0(\\d+)\1[^\0]*\0")
"""Stands for text that only running gives, so that rules can move it and join it to other paths."""

_PATH_KEYS = ("ann_file", "data_root", "img_prefix", "seg_prefix", "proposal_file")
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.USub: operator.neg,
}
_MUTATORS = (
    "append",
    "insert",
    "extend",
    "pop",
    "remove",
    "update",
    "clear",
    "setdefault",
    "sort",
    "reverse",
)


def subscript_key(node: ast.Subscript) -> Any:
    """The constant between the brackets, else `ABSENT`."""
    index: Any = node.slice
    try:
        return ast.literal_eval(index.value if type(index).__name__ == "Index" else index)
    except (ValueError, TypeError):
        return ABSENT


class Values:
    def __init__(
        self, script: Script, path_of: Callable[[ast.expr], Path | None], own_types: Mapping[str, str]
    ) -> None:
        """`path_of` says which key of the config an expression is. `own_types` gives stock bases."""
        self._script, self._path_of, self._own_types = script, path_of, own_types
        self.source = Source(script.file.text, script.file.path)
        self.texts: list[ast.expr] = []
        self.given: dict[ast.expr, Any] = {}
        """What each expression was taken to be, before the rules ran."""
        self.copied: set[ast.expr] = set()
        """The parts of the config that were read as a whole, and are written out where they go."""
        self._changed = {_changed_variable(node) for node in script.parents}

    def take_over(self, other: Values) -> None:
        self.source, self.texts, self.given, self.copied = (
            other.source,
            other.texts,
            other.given,
            other.copied,
        )

    def of(self, node: ast.expr, key: object, tree: ConfigDict) -> Any:
        value = self._evaluate(node, key, tree)
        self.given[node] = clone(value)
        return value

    def variable(self, node: ast.AST) -> ast.expr | None:
        """The one expression that a variable ever stands for."""
        name = getattr(node, "id", "")
        return None if name in self._changed else self._script.definitions.get(name)

    def _evaluate(self, node: ast.expr, key: object, tree: ConfigDict) -> Any:
        origin, path = Origin(self.source, node), self._path_of(node)
        if path and isinstance(held := value_at(tree, path), (dict, list)):
            self.copied.add(node)
            return held
        if isinstance(node, ast.Constant):
            return tag(self._own_types.get(node.value, node.value) if key == "type" else node.value, origin)  # type: ignore[arg-type]
        if (container := self._container(node, tree)) is not None:
            container.origin = origin
            return container
        if (definition := self.variable(node)) and definition.lineno < node.lineno:
            value = self.of(definition, key, tree)
            if not isinstance(value, Opaque) and not UNKNOWN_TEXT.search(str(value)):
                return tag(value, origin)
        if self._is_copy(node):
            return clone(self.of(node.args[0], key, tree))  # type: ignore[attr-defined]
        return self._computed(node, key, origin)

    def _is_copy(self, node: ast.expr) -> bool:
        is_call = isinstance(node, ast.Call) and len(node.args) == 1
        return is_call and self._script.imported_name(node.func) == "copy.deepcopy"  # type: ignore[attr-defined]

    def _container(self, node: ast.expr, tree: ConfigDict) -> Any:
        if isinstance(node, (ast.List, ast.Tuple)) and not any(isinstance(x, ast.Starred) for x in node.elts):
            return (List if isinstance(node, ast.List) else Tuple)(self.of(x, None, tree) for x in node.elts)
        if isinstance(node, ast.Dict):
            pairs = [(key and getattr(key, "value", ABSENT), x) for key, x in zip(node.keys, node.values)]
        elif isinstance(node, ast.Call) and getattr(node.func, "id", "") == "dict" and len(node.args) < 2:
            pairs = [(None, x) for x in node.args] + [(one.arg, one.value) for one in node.keywords]
        else:
            return None
        cfg = ConfigDict()
        for name, item in pairs:
            value = self.of(item, name, tree)
            if name is None and isinstance(value, dict):
                cfg.update(value)
            elif isinstance(name, (str, int)):
                cfg[name], cfg.origins[name] = value, Origin(self.source, item)
            else:
                return None
        return cfg

    def _computed(self, node: ast.expr, key: object, origin: Origin) -> Any:
        inner = list(ast.walk(self.variable(node) or node))
        with contextlib.suppress(ArithmeticError, LookupError):
            return tag(_number(inner[0]), origin)
        if key not in _PATH_KEYS:
            return Opaque(node, {}, origin)
        if node not in self.texts:
            self.texts.append(node)
        # Rules look at the ending of a file's name, and for VOC's year.
        known = "".join(x.value for x in inner if isinstance(x, ast.Constant) and isinstance(x.value, str))
        return tag(f"\0{self.texts.index(node)}\1{known.replace(chr(0), '')}\0", origin)


def _number(node: ast.AST) -> Any:
    """The value of plain arithmetic. Raises a LookupError for anything else."""
    if isinstance(node, ast.BinOp):
        return _OPERATORS[type(node.op)](_number(node.left), _number(node.right))
    if isinstance(node, ast.UnaryOp):
        return _OPERATORS[type(node.op)](_number(node.operand))
    if isinstance(node, ast.Constant) and is_number(node.value):
        return node.value
    raise LookupError


def _changed_variable(node: ast.AST) -> str | None:
    """The variable whose content this changes."""
    is_store = isinstance(node, (ast.Attribute, ast.Subscript)) and not isinstance(node.ctx, ast.Load)
    if not (is_store or getattr(node, "attr", None) in _MUTATORS):
        return None
    while isinstance(node, (ast.Attribute, ast.Subscript)):
        node = node.value
    return getattr(node, "id", None)
