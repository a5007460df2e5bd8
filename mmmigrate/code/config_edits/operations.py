"""What a statement of a script does to a config."""

from __future__ import annotations

import ast
import contextlib
from typing import Any, Mapping, NamedTuple

from mmmigrate.code.config_edits.trace import Blocks, Part, Step, Traced
from mmmigrate.code.config_edits.values import Values
from mmmigrate.config.keys import Path, add_parents, undotted, value_at
from mmmigrate.source.merge import update_deeply
from mmmigrate.source.tree import ConfigDict, Opaque, Origin

METHODS = ("update", "merge_from_dict", "pop", "append", "insert", "extend")


class CannotFollow(Exception):
    """The argument says why."""


class Operation(NamedTuple):
    statement: ast.stmt
    blocks: Blocks
    config: Traced
    root: ast.expr | None
    kind: str
    """`set`, or one of `METHODS`."""
    path: Path
    arguments: tuple[ast.expr, ...]


def operation_of(step: Step, uses: Mapping[ast.expr, Part]) -> Operation | None:
    statement = step.statement

    def on(node: ast.expr, kind: str, *arguments: ast.expr, keys: tuple[Any, ...] = ()) -> Operation | None:
        part = uses.get(node)
        is_variable = kind in ("set", "pop") and not keys and part and part.path == part.variable
        if part is None or is_variable or None in keys:
            return None
        return Operation(statement, step.blocks, part.config, part.root, kind, (*part.path, *keys), arguments)

    if isinstance(statement, ast.Assign) and len(statement.targets) == 1:
        return on(statement.targets[0], "set", statement.value)
    if isinstance(statement, ast.AnnAssign) and statement.value:
        return on(statement.target, "set", statement.value)
    if isinstance(statement, ast.Delete) and len(statement.targets) == 1:
        return on(statement.targets[0], "pop")
    call = statement.value if isinstance(statement, ast.Expr) else None
    if isinstance(call, ast.Call) and getattr(call.func, "id", "") == "setattr" and len(call.args) == 3:
        return on(call.args[0], "set", call.args[2], keys=(step.constants.get(call.args[1]),))
    if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Attribute):
        return None
    holder, kind = call.func.value, call.func.attr
    if kind == "pop":
        return on(holder, kind, keys=(step.constants.get(call.args[0]) if call.args else -1,))
    if kind == "update" and call.keywords:
        name = ast.copy_location(ast.Name("dict", ast.Load()), call)
        return on(holder, kind, ast.copy_location(ast.Call(name, call.args, call.keywords), call))
    return on(holder, kind, *call.args) if kind in METHODS and call.args else None


def prepare(operation: Operation, tree: ConfigDict, values: Values) -> None:
    """Give an assumed config the parts that the statement takes for granted."""
    ending = {"set": (), "pop": (), "update": ("",), "merge_from_dict": ("",)}.get(operation.kind, (0,))
    add_parents(tree, (*operation.path, *ending))
    if operation.kind == "merge_from_dict":
        with contextlib.suppress(CannotFollow):
            for key in _known(values.of(operation.arguments[0], None, tree), dict):
                add_parents(tree, undotted(str(key)))


def carry_out(operation: Operation, tree: ConfigDict, values: Values) -> None:
    """Change `tree` as mmcv's Config would have changed."""
    *_, kind, path, arguments = operation
    holder = value_at(tree, path[:-1] if kind in ("set", "pop") else path)
    given = [values.of(node, path[-1] if path else None, tree) for node in arguments]
    try:
        if kind == "set":
            _assign(holder, path[-1], given[0], Origin(values.source, arguments[0]))
        elif kind == "pop":
            holder.pop(path[-1], *[None] * isinstance(holder, dict))
        elif kind == "update":
            update_deeply(holder, _known(given[0], dict))
        elif kind == "merge_from_dict":
            _merge(tree, _known(given[0], dict), values)
        else:
            getattr(holder, kind)(*given[:-1], _known(given[-1], list) if kind == "extend" else given[-1])
    except (LookupError, TypeError, AttributeError):
        raise CannotFollow("the config has no such part") from None


def _merge(tree: ConfigDict, options: ConfigDict, values: Values) -> None:
    for key, origin in options.origins.items():
        path = undotted(str(key))
        holder: Any = tree
        for step in path[:-1]:
            holder = holder.setdefault(step, {}) if isinstance(holder, dict) else holder[step]
        value = values.of(origin.node, path[-1], tree)
        if isinstance(value, dict) and isinstance(holder, ConfigDict):
            update_deeply(holder, ConfigDict({path[-1]: value}))
        else:
            _assign(holder, path[-1], value, origin)


def _assign(holder: Any, key: str | int, value: Any, origin: Origin) -> None:
    holder[key] = value
    if isinstance(holder, ConfigDict):
        holder.origins[key] = origin


def _known(value: Any, kind: type) -> Any:
    if isinstance(value, Opaque) or not isinstance(value, kind):
        raise CannotFollow("only running tells which keys it sets")
    return value
