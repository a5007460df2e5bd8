"""Which variables a piece of code sets, by Python's rules of scope."""

from __future__ import annotations

import ast
from typing import Iterator, Sequence

COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda)


def names_bound(node: ast.AST) -> list[str]:
    """The names that running `node` may set or delete in the scope where it stands."""
    return list(dict.fromkeys(_bound(node)))


def _bound(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.Name):
        if not isinstance(node.ctx, ast.Load):
            yield node.id
    elif isinstance(node, ast.alias):
        yield node.asname or node.name.partition(".")[0]
    elif isinstance(node, COMPREHENSIONS):
        yield from (one.target.id for one in ast.walk(node) if isinstance(one, ast.NamedExpr))
    else:
        # Definitions, `except ... as` and the patterns of `match` hold their names as text.
        yield from filter(None, (getattr(node, "name", None), getattr(node, "rest", None)))
        for child in () if isinstance(node, DEFINITIONS) else ast.iter_child_nodes(node):
            yield from _bound(child)


def names_declared_global(definition: ast.AST) -> list[str]:
    return [name for node in ast.walk(definition) if isinstance(node, ast.Global) for name in node.names]


def local_names(definition: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> set[str]:
    body: Sequence[ast.AST] = [definition.body] if isinstance(definition, ast.Lambda) else definition.body
    names = {node.arg for node in ast.walk(definition.args) if isinstance(node, ast.arg)}
    return names.union(*map(names_bound, body)).difference(names_declared_global(definition))


def is_surely_bound(name: str, block: Sequence[ast.stmt]) -> bool:
    """Whether every run that gets past these statements has set `name` in them."""
    return any(_surely_binds(name, node) for node in block)


def _surely_binds(name: str, node: ast.stmt) -> bool:
    if isinstance(node, ast.If):
        return is_surely_bound(name, node.body) and is_surely_bound(name, node.orelse)
    if isinstance(node, ast.With):
        return any(name in names_bound(item) for item in node.items) or is_surely_bound(name, node.body)
    if isinstance(node, ast.Try):
        ways = [node.body + node.orelse, *(handler.body for handler in node.handlers)]
        return all(is_surely_bound(name, way) for way in ways) or is_surely_bound(name, node.finalbody)
    simple = (ast.Assign, ast.AnnAssign, ast.AugAssign, ast.Import, ast.ImportFrom, *DEFINITIONS)
    return isinstance(node, ast.Raise) or (isinstance(node, simple) and name in names_bound(node))


def may_delete(name: str, code: ast.AST) -> bool:
    return any(
        isinstance(node, ast.Name) and node.id == name and isinstance(node.ctx, ast.Del)
        for node in ast.walk(code)
    )
