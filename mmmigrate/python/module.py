"""What a module imports, uses and registers, read from its syntax."""

from __future__ import annotations

import ast
import contextlib
import importlib.util
import warnings
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any, Iterator, NamedTuple, Sequence, Union, cast

from mmmigrate.findings import Code, Finding, Place
from mmmigrate.knowledge.porting import OTHER_TOOLBOXES, REGISTRY_KINDS, Kind
from mmmigrate.python.scopes import Scopes

BAD_MODULE = Code("bad-module", "A module that a config needs is not valid Python.")

MAX_MODULE_BYTES = 2**24

Definition = Union[ast.ClassDef, ast.FunctionDef]
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


@dataclass(frozen=True, eq=False)
class Import:
    """One name of an import statement."""

    node: ast.Import | ast.ImportFrom
    alias: ast.alias
    is_deferred: bool
    """It stands in a function."""
    is_guarded: bool
    """It stands in a `try`."""

    @property
    def level(self) -> int:
        return self.node.level if isinstance(self.node, ast.ImportFrom) else 0

    @property
    def module(self) -> str:
        return self.node.module or "" if isinstance(self.node, ast.ImportFrom) else self.alias.name

    @property
    def name(self) -> str | None:
        """What is taken from the module, if anything."""
        return self.alias.name if isinstance(self.node, ast.ImportFrom) else None

    @property
    def bound(self) -> str:
        return self.alias.asname or self.alias.name.partition(".")[0]

    @property
    def dotted(self) -> str:
        """What the bound name stands for."""
        if self.name:
            return f"{self.module}.{self.name}".lstrip(".")
        return self.module if self.alias.asname else self.bound


class ImportUse(NamedTuple):
    """An imported name, with the attributes that are read from it."""

    source: Import
    nodes: Sequence[ast.expr]
    """`np`, `np.random`, `np.random.rand`."""
    attributes: Sequence[str]

    @property
    def names(self) -> list[str]:
        """The dotted name of each of `nodes`."""
        return list(accumulate(self.attributes, "{}.{}".format, initial=self.source.dotted))


class Registration(NamedTuple):
    name: str
    kind: Kind
    registry: str
    is_forced: bool
    line: int
    holder: ast.expr
    """The registry, as the module spells it."""
    definition: Definition | None


def statements(body: Sequence[ast.AST], enter_scopes: bool = False) -> Iterator[ast.AST]:
    """The statements of a block and of the blocks in it."""
    for node in body:
        yield node
        if enter_scopes or not isinstance(node, _SCOPES):
            for field in ("body", "handlers", "orelse", "finalbody"):
                yield from statements(getattr(node, field, ()), enter_scopes)


def index_of(node: ast.Subscript) -> ast.expr:
    """What stands between the brackets. Python 3.8 wraps it."""
    index: Any = node.slice
    return cast(ast.expr, index.value if type(index).__name__ == "Index" else index)


def chain_of(node: ast.expr) -> list[ast.expr]:
    """`a`, `a.b` and `a.b.c` for `a.b.c`."""
    nodes = [node]
    while isinstance(nodes[0], ast.Attribute):
        nodes.insert(0, nodes[0].value)
    return nodes


class PythonFile:
    def __init__(self, path: str, content: bytes) -> None:
        self.path, self.content = path, content
        self.text, self.tree = "", ast.Module([], [])
        self.fault: Finding | None = None
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # Of escapes in its strings.
                text = importlib.util.decode_source(content)
                self.text, self.tree = text, ast.parse(text)
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            cause, line = getattr(error, "msg", None) or str(error), getattr(error, "lineno", None)
            self.fault = BAD_MODULE.error(f"Python cannot read this module: {cause}", Place(path, line))

    def place(self, node: ast.AST) -> Place:
        return Place(self.path, getattr(node, "lineno", None))

    @cached_property
    def imports(self) -> list[Import]:
        def visit(body: Sequence[ast.AST], deferred: bool, guarded: bool) -> Iterator[Import]:
            for node in body:
                if isinstance(node, (ast.Import, ast.ImportFrom)):
                    yield from (Import(node, alias, deferred, guarded) for alias in node.names)
                later = deferred or isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef))
                for field in ("body", "handlers", "orelse", "finalbody"):
                    if inner := getattr(node, field, None):
                        yield from visit(inner, later, guarded or isinstance(node, ast.Try))

        return list(visit(self.tree.body, False, False))

    @cached_property
    def bindings(self) -> dict[str, Import]:
        """The import that gives each name. One at the top level goes before one in a function."""
        return {one.bound: one for one in sorted(self.imports, key=lambda one: not one.is_deferred)}

    @cached_property
    def definitions(self) -> dict[str, Definition]:
        kinds = (ast.ClassDef, ast.FunctionDef)
        return {node.name: node for node in statements(self.tree.body) if isinstance(node, kinds)}

    @cached_property
    def assigned(self) -> dict[str, ast.expr | None]:
        """The top-level variables, each with its last value."""
        found: dict[str, ast.expr | None] = {}
        for node in statements(self.tree.body):
            if isinstance(node, (ast.Assign, ast.AnnAssign)):
                for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                    names = getattr(target, "elts", [target])
                    found.update({name.id: node.value for name in names if isinstance(name, ast.Name)})
        return found

    def offers(self, name: str) -> bool:
        """Whether `import *` from this module may give the name."""
        with contextlib.suppress(ValueError, TypeError):
            listed = self.assigned.get("__all__")
            if listed is not None and self.text.count("__all__") == 1:
                return name in ast.literal_eval(listed)
        return not name.startswith("_")

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def scopes(self) -> Scopes:
        return Scopes(self.tree)

    @cached_property
    def _contents(self) -> tuple[list[ImportUse], set[str], set[str]]:
        chains: list[list[ast.expr]] = []
        names: set[str] = set()
        strings: set[str] = set()
        bound = {one.bound for one in self.imports if one.is_deferred or one is not self.bindings[one.bound]}
        pending: list[ast.AST] = [self.tree]
        while pending:
            node = pending.pop()
            if isinstance(node, (ast.Attribute, ast.Name)):
                nodes = chain_of(node)
                if not isinstance(nodes[0], ast.Name):
                    pending.append(nodes[0])
                    continue
                names.add(nodes[0].id)
                if not isinstance(nodes[0].ctx, ast.Load):
                    bound.add(nodes[0].id)
                elif nodes[0].id in self.bindings:
                    chains.append(nodes)
            elif isinstance(node, ast.Constant):
                if isinstance(node.value, str) and node.value.isidentifier():
                    strings.add(node.value)
            elif not (isinstance(node, ast.Assign) and getattr(node.targets[0], "id", "") == "__all__"):
                if isinstance(node, (ast.arg, *_SCOPES)):
                    bound.add(node.arg if isinstance(node, ast.arg) else node.name)
                pending.extend(ast.iter_child_nodes(node))
        uses = []
        for nodes in sorted(chains, key=lambda nodes: (nodes[0].lineno, nodes[0].col_offset)):
            name = cast(ast.Name, nodes[0])
            # Most names have one meaning in their file, and a survey of a fork then needs no scopes.
            if source := self._import_for(name) if name.id in bound else self.bindings[name.id]:
                uses.append(ImportUse(source, nodes, [getattr(one, "attr", "") for one in nodes[1:]]))
        return uses, names, strings

    def _import_for(self, name: ast.Name) -> Import | None:
        bindings = self.scopes.bindings.get(self.scopes.variable(name), ())
        imports = [one for one in self.imports if one.alias in bindings]
        above = [one for one in imports if one.node.lineno <= name.lineno]
        return above[-1] if above else next(iter(imports), None)

    @property
    def uses(self) -> list[ImportUse]:
        return self._contents[0]

    @property
    def names(self) -> set[str]:
        """Every variable that the code mentions."""
        return self._contents[1]

    @property
    def strings(self) -> set[str]:
        """The strings that could be the names of types."""
        return self._contents[2]

    @cached_property
    def registrations(self) -> list[Registration]:
        found: list[Registration] = []
        for node in statements(self.tree.body, enter_scopes="register_module" in self.text):
            if isinstance(node, (ast.ClassDef, ast.FunctionDef)):
                for decorator in node.decorator_list:
                    found += self._registered(decorator, node.name, node)
            elif isinstance(node, (ast.Expr, ast.Assign)) and isinstance(node.value, ast.Call):
                call = node.value
                keywords = {keyword.arg: keyword.value for keyword in call.keywords}
                value = keywords.get("module") or (call.args[-1] if call.args else None)
                if isinstance(value, (ast.Name, ast.Attribute)):
                    name = value.id if isinstance(value, ast.Name) else value.attr
                    register = call.func if isinstance(call.func, ast.Call) else call
                    found += self._registered(register, name, self.definitions.get(name))
        return found

    @cached_property
    def registers_unseen(self) -> bool:
        """Whether it registers types whose names only running it would tell, as in a loop."""
        if "register_module" not in self.text:
            return False
        kinds = (ast.For, ast.While, ast.FunctionDef)
        bodies = (
            node.body for node in statements(self.tree.body, enter_scopes=True) if isinstance(node, kinds)
        )
        inner = (one for body in bodies for node in body for one in ast.walk(node))
        return any(getattr(one, "attr", None) == "register_module" for one in inner)

    def _registered(self, node: ast.expr, default: str, definition: Definition | None) -> list[Registration]:
        method = node.func if isinstance(node, ast.Call) else node
        if not isinstance(method, ast.Attribute) or method.attr.lstrip("_") != "register_module":
            return []
        holder = chain_of(method.value)
        source = self.bindings.get(getattr(holder[0], "id", ""))
        if source and not source.level and source.module.partition(".")[0] in OTHER_TOOLBOXES:
            return []
        registry = (
            getattr(holder[-1], "attr", None) or (source and source.name) or getattr(holder[0], "id", "")
        )
        options = {keyword.arg: keyword.value for keyword in getattr(node, "keywords", ())}
        given = options.get("name") or next(iter(getattr(node, "args", ())), None)
        names = [getattr(one, "value", None) for one in getattr(given, "elts", [given])]
        is_forced = bool(getattr(options.get("force"), "value", False))
        line = definition.lineno if definition else node.lineno
        kind = REGISTRY_KINDS.get(registry, "model")
        return [
            Registration(name, kind, registry, is_forced, line, method.value, definition)
            for name in [name for name in names if isinstance(name, str)] or [default]
        ]
