"""Which variable each name of a module means, by Python's rules of scope."""

from __future__ import annotations

import ast
from typing import Iterator, NamedTuple

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_WITH_BODY = (*FUNCTIONS, ast.Lambda, ast.ClassDef)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


class Variable(NamedTuple):
    scope: ast.AST
    name: str


class Scopes:
    def __init__(self, tree: ast.Module) -> None:
        self._tree = tree
        self.parents = {child: node for node in ast.walk(tree) for child in ast.iter_child_nodes(node)}
        """Outer nodes come first."""
        declarations = (node for node in self.parents if isinstance(node, (ast.Global, ast.Nonlocal)))
        self._declared = {Variable(self.scope(one), name): one for one in declarations for name in one.names}
        own = [(Variable(self.scope(node), name), node) for node in self.parents if (name := _bound_by(node))]
        self._locals = {variable: node for variable, node in reversed(own) if variable not in self._declared}
        self.bindings: dict[Variable, list[ast.AST]] = {}
        """The names, arguments, import aliases and definitions that give each variable a value."""
        for variable, node in own:
            self.bindings.setdefault(self._resolve(*variable), []).append(node)
        self.reads: dict[Variable, list[ast.Name]] = {}
        for node in self.parents:
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
                self.reads.setdefault(self.variable(node), []).append(node)

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self.parents:
            yield (node := self.parents[node])

    def statement(self, node: ast.AST) -> ast.stmt:
        return next(one for one in (node, *self.ancestors(node)) if isinstance(one, ast.stmt))

    def scope(self, node: ast.AST) -> ast.AST:
        """The module, class, function or comprehension in which a node is evaluated or bound."""
        path = [node, *self.ancestors(node)]
        is_walrus = len(path) > 1 and isinstance(path[1], ast.NamedExpr) and path[1].target is node
        for child, parent in zip(path, path[1:]):
            if isinstance(parent, _WITH_BODY):
                body = parent.body if isinstance(parent.body, list) else [parent.body]
                if child in body or (isinstance(node, ast.arg) and child is path[1]):
                    return parent
            elif (
                isinstance(parent, _COMPREHENSIONS)
                and parent.generators[0].iter not in path
                and not is_walrus
            ):
                return parent
        return self._tree

    def variable(self, node: ast.AST, name: str = "") -> Variable:
        """What a name, or whatever binds one, stands for. With `name`, what that would mean there."""
        variable = Variable(self.scope(node), name or getattr(node, "id", None) or _bound_by(node))
        first = self._locals.get(variable)
        is_read = isinstance(getattr(node, "ctx", None), ast.Load)
        # Until a class has bound a name, it reads the outer one.
        if first and is_read and isinstance(variable.scope, ast.ClassDef):
            is_bound = (self.statement(first).end_lineno or 0) < getattr(node, "lineno", 0)
            return variable if is_bound else self._resolve(self.scope(variable.scope), variable.name)
        return self._resolve(*variable)

    def _resolve(self, scope: ast.AST, name: str) -> Variable:
        while scope is not self._tree and Variable(scope, name) not in self._locals:
            is_global = isinstance(self._declared.get(Variable(scope, name)), ast.Global)
            scope = self._tree if is_global else self.scope(scope)
            while isinstance(scope, ast.ClassDef):
                scope = self.scope(scope)
        return Variable(scope, name)

    def only_value(self, node: ast.AST) -> ast.expr | None:
        """The expression of the one assignment that a variable ever gets."""
        bindings = self.bindings.get(self.variable(node), ()) if isinstance(node, ast.Name) else ()
        parent = self.parents[bindings[0]] if len(bindings) == 1 else None
        return parent.value if isinstance(parent, ast.Assign) and len(parent.targets) == 1 else None


def _bound_by(node: ast.AST) -> str:
    if isinstance(node, ast.Name):
        return "" if isinstance(node.ctx, ast.Load) else node.id
    if isinstance(node, ast.alias):
        return node.asname or node.name.partition(".")[0]
    if isinstance(node, (*FUNCTIONS, ast.ClassDef, ast.ExceptHandler)):
        return node.name or ""
    return node.arg if isinstance(node, ast.arg) else ""
