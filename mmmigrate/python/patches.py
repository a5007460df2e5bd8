"""The places where a module may change something that it has imported."""

from __future__ import annotations

import ast
import builtins
import re
from typing import Callable, Iterator, NamedTuple

from mmmigrate.python.flow import ANY, Flow
from mmmigrate.python.module import Import, ImportUse, PythonFile, chain_of, statements
from mmmigrate.python.scopes import FUNCTIONS

_CHANGE = ("update", "pop", "setdefault", "append", "insert", "extend", "remove", "clear", "_register_module")
_LOOK_INSIDE = ("get", "values", "items", "__subclasses__")
_ONLY_LOOK = ("isinstance", "issubclass", "hasattr", "print", "len", "str", "super", "partial", "Registry")
_ONLY_TEXT = ("__name__", "__file__", "__path__", "__version__")
_LEAVE_ALONE = (
    "mmdet",
    "mmcv",
    "torch",
    "numpy",
    "os",
    "copy",
    "inspect",
    "logging",
    "packaging",
    "distutils",
)
_BY_STRING = re.compile(r"""(import_module|__import__|modules)[(\[]\s*f?['"](mmdet|mmcv)\b""")


class Patch(NamedTuple):
    node: ast.AST
    source: Import | None
    """None if it finds mmdet or mmcv by a string."""
    start: ast.expr
    """The name that leads to what is changed."""


def is_in_method(file: PythonFile, node: ast.AST) -> bool:
    outer = list(file.scopes.ancestors(node))
    return any(isinstance(one, FUNCTIONS) for one in outer) and any(
        isinstance(one, ast.ClassDef) for one in outer
    )


def patches(file: PythonFile, is_watched: Callable[[Import], bool]) -> list[Patch]:
    """What a watched import gives is followed wherever it goes. Other imports count only at the top level."""
    found = [one for one in _at_top_level(file) if one.source and not is_watched(one.source)]
    starts: list[tuple[ast.expr, Import | None]] = [
        (use.nodes[0], use.source) for use in file.uses if _is_handled(file, use) and is_watched(use.source)
    ]
    star = next((one for one in file.imports if one.name == "*" and is_watched(one)), None)
    for variable, reads in file.scopes.reads.items() if star else ():
        if variable not in file.scopes.bindings and not hasattr(builtins, variable.name):
            starts += [(node, star) for node in reads]
    for node in file.scopes.parents if _BY_STRING.search(file.text) else ():
        if isinstance(node, (ast.Call, ast.Subscript)):
            text = ast.get_source_segment(file.text, node) or ""
            starts += [(node, None)] * bool(
                _BY_STRING.match(text.partition(".")[2]) or _BY_STRING.match(text)
            )
    flow = Flow(file.scopes) if starts else None
    for start, source in starts:
        found += (
            [Patch(node, source, start) for node in _changes(file, flow, start, (), set())] if flow else []
        )
    return list({file.scopes.statement(one.node): one for one in found}.values()) if flow else found


def _at_top_level(file: PythonFile) -> Iterator[Patch]:
    for node in statements(file.tree.body):
        changed: list[ast.expr] = []
        if isinstance(node, ast.Assign):
            changed = [target for target in node.targets if not isinstance(target, ast.Name)]
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            changed = node.value.args[:1] if getattr(node.value.func, "id", "") == "setattr" else []
        for target in changed:
            root = chain_of(target.value if isinstance(target, ast.Subscript) else target)[0]
            yield Patch(node, file.bindings.get(getattr(root, "id", "")), root)


def _is_handled(file: PythonFile, use: ImportUse) -> bool:
    """Most uses only call a name or inherit from it, and most modules then need no closer look."""
    last = use.nodes[-1]
    line = file.lines[(last.end_lineno or last.lineno) - 1]
    is_called = line.encode()[last.end_col_offset :].startswith(b"(")
    if is_called and use.attributes[-1:] == ["register_module"]:
        return file.registers_unseen
    return not line.startswith("class ") and (
        not is_called or getattr(last, "attr", "") in (*_CHANGE, *_LOOK_INSIDE)
    )


def _changes(
    file: PythonFile, flow: Flow, start: ast.AST, keys: tuple[object, ...], seen: set[ast.AST]
) -> Iterator[ast.AST]:
    parents = file.scopes.parents
    if start in seen:
        return
    seen.add(start)
    for node, inside in flow.ends(start, keys=keys):
        user = parents[node]
        call = parents[user] if isinstance(user, ast.keyword) else user
        if isinstance(user, (ast.Attribute, ast.Subscript)) and user.value is node:
            method = getattr(user, "attr", "") if getattr(parents[user], "func", None) is user else None
            if not inside and (
                not isinstance(user.ctx, ast.Load) or method in _CHANGE or _replaces_unseen(file, user)
            ):
                yield user
            elif getattr(user, "attr", "") in _ONLY_TEXT:
                continue
            elif method is None or method in _LOOK_INSIDE:
                depth = {"values": 1, "__subclasses__": 1, "items": 2}.get(method or "", 0)
                yield from _changes(file, flow, parents[user] if method else user, (ANY,) * depth, seen)
        elif isinstance(call, ast.Call) and node is not call.func:
            name = getattr(call.func, "id", None) or getattr(call.func, "attr", "")
            if name in ("setattr", "delattr"):
                yield from [call] * (node is call.args[0])
            elif name in ("getattr", "vars", "list", "tuple", "sorted"):
                yield from _changes(file, flow, call, inside, seen)
            elif name not in _ONLY_LOOK and _may_patch_its_argument(file, call):
                yield call


def _replaces_unseen(file: PythonFile, method: ast.AST) -> bool:
    """A forced registration whose name only running tells."""
    call = file.scopes.parents[method]
    if getattr(method, "attr", "") != "register_module" or not isinstance(call, ast.Call):
        return False
    options = {one.arg: one.value for one in call.keywords}
    name = options.get("name", next(iter(call.args), None))
    return "force" in options and name is not None and not isinstance(name, ast.Constant)


def _may_patch_its_argument(file: PythonFile, call: ast.Call) -> bool:
    """A function from elsewhere may. A model's methods hand classes to such functions only to build them."""
    source = file.bindings.get(getattr(chain_of(call.func)[0], "id", ""))
    if source is None or "register_module" in ast.dump(call.func) or is_in_method(file, call):
        return False
    return bool(source.level) or source.module.partition(".")[0] not in _LEAVE_ALONE
