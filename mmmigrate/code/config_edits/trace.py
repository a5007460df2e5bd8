"""Goes through a script in the order that it runs, and tells which expressions are parts of a config."""

from __future__ import annotations

import ast
import re
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, FrozenSet, NamedTuple, Sequence, Tuple

from mmmigrate.code.script import Script
from mmmigrate.config.keys import Path
from mmmigrate.knowledge.settings import V2_SETTINGS
from mmmigrate.python.flow import Function
from mmmigrate.python.module import chain_of, index_of
from mmmigrate.python.scopes import FUNCTIONS, Variable
from mmmigrate.source.read.budget import Budget, Exhausted
from mmmigrate.source.read.calls import CallEvaluator
from mmmigrate.source.read.values import imported
from mmmigrate.source.text import Source

Blocks = FrozenSet[Tuple[ast.AST, str]]
"""The branches and loops that a statement stands in, those around the calls that led to it included."""

_CONFIG_NAME = re.compile(r"(.*[._])?cfg|(mm\w*_)?config")
_ONLY_IN_CONFIGS = re.compile(
    r"(lr|optimizer|checkpoint|log)_config\b|data\.(samples_per_gpu|(train|val|test)\.(ann_file|img_prefix|pipeline))"
)
_METHODS = ("get", "copy", "dump", "pretty_text", "text", "filename")


@dataclass(eq=False)
class Traced:
    """One config object."""

    node: ast.AST
    name: str | None = None
    """Its file."""
    copy_of: Traced | None = None
    is_guess: bool = False
    """It comes from elsewhere, and only its name or its keys suggest that it is a config."""


class Part(NamedTuple):
    config: Traced
    path: Path
    root: ast.expr | None
    """An expression for the whole config, if there is one at this place and `path` is sure."""
    variable: Path = ()
    """The part of `path` that a variable stands for, as `train` does after `train = cfg.data.train`."""


@dataclass
class Step:
    """One statement at one time. That of an `if` or a loop has only what stands in its first line."""

    statement: ast.stmt
    blocks: Blocks
    uses: dict[ast.expr, Part] = field(default_factory=dict)
    """The longest expressions that name a config or a part of one."""
    constants: dict[ast.expr, Any] = field(default_factory=dict)
    followed: set[ast.expr] = field(default_factory=set)
    """The expressions whose value goes on to a variable, a parameter or a caller that is traced."""
    made: list[Traced] = field(default_factory=list)


@lru_cache(maxsize=1)
def trace(script: Script) -> list[Step]:
    """A function's statements come once for each call that matters, and those of a loop twice."""
    tracer = _Tracer(script)
    tracer.block(script.file.tree.body, frozenset())
    functions = [node for node in script.parents if isinstance(node, FUNCTIONS)]
    called = set(script.flow.callees.values())
    for function in sorted(functions, key=lambda one: (one in called, one.lineno)):
        if function not in tracer.has_config:
            tracer.run(function, {}, frozenset([(function, "body")]), is_called=False)
    return tracer.steps


class _Tracer:
    def __init__(self, script: Script) -> None:
        self._script, self._scopes = script, script.scopes
        self._source = Source(script.file.text, script.file.path)
        self._variables: dict[Variable, tuple[Any, Blocks]] = {}
        """Each holds a `Part`, a string, an index, or None for anything else."""
        self._results: dict[Function, list[Any] | None] = {}
        """For each function that is running, what it returns. None if the caller is unknown."""
        self.has_config: dict[Function, bool] = {}
        self.steps: list[Step] = []

    def block(self, body: Sequence[ast.stmt], blocks: Blocks) -> None:
        for statement in body:
            self._statement(statement, blocks)
            inner = () if isinstance(statement, (*FUNCTIONS, ast.ClassDef)) else ast.walk(statement)
            if any(isinstance(node, (ast.Return, ast.Continue, ast.Break)) for node in inner):
                blocks |= {(statement, "after")}

    def _statement(self, node: ast.stmt, blocks: Blocks) -> None:
        step = Step(node, blocks)
        if isinstance(node, (ast.Assign, ast.AnnAssign)) and node.value:
            value = self._value(node.value, step)
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                self._assign(target, value, node.value, step)
        elif isinstance(node, ast.Return) and node.value:
            value = self._value(node.value, step)
            results = next(reversed(self._results.values()), None)
            if results is not None:
                results.append(value)
                step.followed.add(node.value)
        else:
            self._children(node, step)
        self.steps.append(step)
        self._forget_replaced(step)
        if isinstance(node, FUNCTIONS):
            return
        is_loop = isinstance(node, (ast.For, ast.AsyncFor, ast.While))
        start = len(self.steps)
        self.block(
            getattr(node, "body", ()),
            blocks | {(node, "body")} if is_loop or isinstance(node, ast.If) else blocks,
        )
        if is_loop and self._has_config_since(start):
            self.block(getattr(node, "body", ()), blocks | {(node, "body")})
        for branch in (*getattr(node, "handlers", ()), *getattr(node, "cases", ())):
            self.block(branch.body, blocks | {(branch, "body")})
        self.block(getattr(node, "orelse", ()), blocks | {(node, "orelse")})
        self.block(getattr(node, "finalbody", ()), blocks)

    def _has_config_since(self, start: int) -> bool:
        return any(step.uses for step in self.steps[start:])

    def _children(self, node: ast.AST, step: Step) -> None:
        for child in ast.iter_child_nodes(node):
            if isinstance(child, ast.Name) and not isinstance(child.ctx, ast.Load):
                self._bind(self._scopes.variable(child), None, step)
            elif isinstance(child, ast.expr):
                self._value(child, step)
            elif not isinstance(child, ast.stmt):
                self._children(child, step)

    def _variable(self, node: ast.AST) -> Variable | None:
        """An attribute such as `self.cfg` counts as a variable too."""
        first, *attributes = chain_of(node) if isinstance(node, ast.expr) else [node]
        if not isinstance(first, (ast.Name, ast.arg)):
            return None
        scope, name = self._scopes.variable(first)
        owner = self._scopes.parents.get(scope, scope) if name == "self" else scope
        return Variable(owner, ".".join([name, *(getattr(one, "attr", "") for one in attributes)]))

    def _assign(self, target: ast.expr, value: Any, given: ast.expr, step: Step) -> None:
        variable = self._variable(target)
        part = None if isinstance(target, ast.Name) else self._value(target, step)
        if variable is None or (isinstance(part, Part) and part.path != part.variable):
            return
        step.uses.pop(target, None)
        step.followed.add(given)
        if isinstance(given, ast.Constant) and given.value is None and variable not in self._variables:
            return
        for one, held in {variable: value, **self._attributes(given, variable)}.items():
            self._bind(one, held, step)
        if isinstance(given, ast.Call) and self._script.calls(given, "init_detector"):
            first = (given.args or [one.value for one in given.keywords if one.arg == "config"] or [given])[0]
            config = step.uses.get(first) or self._new(step, Traced(given, step.constants.get(first)))
            self._bind(variable._replace(name=f"{variable.name}.cfg"), config, step)

    def _attributes(self, node: ast.expr, new: Variable) -> dict[Variable, Any]:
        """The configs that an object holds, as `model.cfg`, for another variable that gets the object."""
        function, old = self._script.flow.callees.get(node), self._variable(node)  # type: ignore[call-overload]
        if function and function.name == "__init__":
            old = Variable(self._scopes.parents[function], "self")
        return {
            new._replace(name=new.name + one.name[len(old.name) :]): held
            for one, (held, _) in self._variables.items()
            if old
            and one.scope is old.scope
            and one.name.startswith(f"{old.name}.")
            and isinstance(held, Part)
        }

    def _bind(self, variable: Variable, value: Any, step: Step) -> None:
        old, blocks = self._variables.get(variable, (value, step.blocks))
        # Each instance of a class has its own, and they are not told apart.
        is_shared = variable.name.startswith("self.") and isinstance(old, Part) and isinstance(value, Part)
        is_sure = step.blocks <= blocks and not (is_shared and old.config.name != value.config.name)
        self._variables[variable] = (
            (value, step.blocks) if is_sure else (self._either(old, value, step), blocks)
        )

    def _either(self, one: Any, other: Any, step: Step) -> Any:
        parts = [value for value in (one, other) if isinstance(value, Part)]
        if not parts or (len(parts) == 2 and one[:2] == other[:2]):
            return other if parts or one == other else None
        if parts[-1].path:
            return parts[-1]._replace(root=None)
        return self._new(step, Traced(step.statement))

    def _forget_replaced(self, step: Step) -> None:
        """A variable for a part no longer tells its place, once the part or its list has been changed."""
        for node, part in step.uses.items():
            is_stored = not isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
            method = getattr(self._scopes.parents[node], "attr", "")
            if is_stored or method in ("pop", "insert"):
                for variable, (held, blocks) in self._variables.items():
                    if isinstance(held, Part) and held.config is part.config and held.path:
                        is_inside = held.path[: len(part.path)] == part.path and (
                            is_stored or held.path != part.path
                        )
                        self._variables[variable] = held._replace(root=None) if is_inside else held, blocks

    def _new(self, step: Step, config: Traced) -> Part:
        step.made.append(config)
        return Part(config, (), None)

    def _value(self, node: ast.expr, step: Step) -> Any:
        value = self._evaluate(node, step)
        if isinstance(value, Part):
            step.uses[node] = value = value if value.path else value._replace(root=node)
        elif value is not None:
            step.constants[node] = value
        return value

    def _evaluate(self, node: ast.expr, step: Step) -> Any:
        variable = self._variable(node)
        held = self._variables[variable][0] if variable in self._variables else None
        if isinstance(held, Part):
            root = held.root if held.root and self._reaches(held, node) else None
            return held._replace(root=root, variable=held.path)
        if isinstance(node, ast.Name) or held is not None:
            return held
        self._children(node, step)
        holder, key = self._key(node, step)
        if holder and key is not None:
            part = step.uses.pop(holder, None) or self._guessed(holder, key, node, step)
            return part and part._replace(path=(*part.path, key))
        if isinstance(node, ast.Call):
            if self._script.calls(node, "Config.fromfile"):
                given = (node.args or [one.value for one in node.keywords] or [node])[0]
                return self._new(step, Traced(node, step.constants.get(given)))
            original = step.uses.get(node.args[0]) if node.args else None
            if self._script.imported.get(node.func) == "copy.deepcopy" and original and not original.path:
                step.followed.add(node.args[0])
                return self._new(step, Traced(node, original.config.name, original.config))
            if node in self._script.flow.callees:
                return self._call(node, step)
        return self._constant(node, step)

    def _reaches(self, held: Part, at: ast.expr) -> bool:
        """Whether the expression for the part's config still gives that config at `at`."""
        first = chain_of(held.root or at)[0]
        variable = self._variable(held.root or at)
        now = self._variables[variable][0] if variable in self._variables else None
        is_visible = self._scopes.variable(at, getattr(first, "id", "")) == self._scopes.variable(first)
        return is_visible and isinstance(now, Part) and now[:2] == (held.config, ())

    def _key(self, node: ast.expr, step: Step) -> tuple[ast.expr | None, Any]:
        """`a` and 'b', for `a.b`, `a['b']`, `a.get('b')` and `getattr(a, 'b')`."""
        if isinstance(node, ast.Attribute):
            is_method = node.attr in _METHODS or getattr(self._scopes.parents[node], "func", None) is node
            return node.value, None if is_method else node.attr
        if isinstance(node, ast.Subscript):
            return node.value, step.constants.get(index_of(node))
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr == "get":
            return node.func.value, step.constants.get(node.args[0]) if node.args else None
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "getattr" and node.args[1:]:
            return node.args[0], step.constants.get(node.args[1])
        return None, None

    def _guessed(self, holder: ast.expr, key: Any, node: ast.expr, step: Step) -> Part | None:
        """A config that comes from elsewhere, as from another file."""
        if key not in V2_SETTINGS or self._script.imported.get(holder, "").startswith("torch"):
            return None
        text, variable = self._script.text_of(holder), self._variable(holder)
        chain = next(one for one in (node, *self._scopes.ancestors(node)) if not self._is_continued(one))
        is_assigned = bool(self._scopes.only_value(holder))
        is_named = _CONFIG_NAME.fullmatch(text) and (text.endswith("cfg") or not is_assigned)
        if not (
            (is_named and key not in ("seed", "device", "model"))
            or _ONLY_IN_CONFIGS.match(self._script.text_of(chain)[len(text) + 1 :])  # type: ignore[arg-type]
            or (
                self._script.calls(self._script.call_given(chain), "build_detector", "build_dataset")
                and key in ("model", "data")
            )
        ):
            return None
        part = self._new(step, Traced(node, is_guess=not text.endswith("model.cfg")))
        if variable:
            self._variables[variable] = part, frozenset()
        return part._replace(root=holder)

    def _is_continued(self, node: ast.AST) -> bool:
        parent = self._scopes.parents[node]
        return isinstance(parent, (ast.Attribute, ast.Subscript)) and parent.value is node

    def _constant(self, node: ast.expr, step: Step) -> str | int | None:
        """A key, or the path of a file, that may be put together from pieces."""
        is_call = isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute)
        if not (is_call or isinstance(node, (ast.Constant, ast.BinOp, ast.UnaryOp, ast.JoinedStr))):
            return None
        evaluator = CallEvaluator(self._source, Budget())
        for name in (one for one in ast.walk(node) if isinstance(one, ast.Name)):
            dotted = self._script.imported.get(name, "")
            if name not in step.constants and dotted not in ("os", "os.path"):
                return None
            evaluator.names[name.id] = step.constants[name] if name in step.constants else imported(dotted)
        try:
            value = evaluator.peek(node)
        except Exhausted:
            return None
        return value if isinstance(value, (str, int)) and not isinstance(value, bool) else None

    def _call(self, call: ast.Call, step: Step) -> Any:
        function, arguments = self._script.flow.callees[call], self._script.flow.arguments(call)
        given: dict[Variable, Any] = {}
        for parameter, node in arguments.items():
            variable = self._scopes.variable(parameter)
            given[variable] = step.uses.get(node, step.constants.get(node, _literal(node)))
            given.update(self._attributes(node, variable))
        has_config = any(isinstance(value, Part) for value in given.values())
        if function in self._results or not (has_config or self.has_config.get(function, True)):
            return None
        step.followed.update(arguments.values())
        # What the arguments have made exists before the function runs.
        self.steps.append(Step(ast.Pass(), step.blocks, made=step.made[:]))
        step.made.clear()
        results = self.run(function, given, step.blocks, is_called=True)
        for value in results[1:]:
            results[0] = self._either(results[0], value, step)
        return results[0] if results else None

    def run(
        self, function: Function, given: dict[Variable, Any], blocks: Blocks, is_called: bool
    ) -> list[Any]:
        self._variables = {one: held for one, held in self._variables.items() if one.scope is not function}
        self._variables.update({one: (value, blocks) for one, value in given.items()})
        self._results[function], start = [] if is_called else None, len(self.steps)
        self.block(function.body, blocks)
        self.has_config[function] = self.has_config.get(function, False) or self._has_config_since(start)
        return self._results.pop(function) or []


def _literal(node: ast.expr) -> str | None:
    """The default of a parameter is no part of the call's statement."""
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None
