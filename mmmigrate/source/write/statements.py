"""The statements of the new file, made one by one while tracking what its variables hold."""

from __future__ import annotations

import ast
import itertools
from dataclasses import dataclass, field
from typing import Any

from mmmigrate.findings import Code, Finding, MigrateError
from mmmigrate.source.read.budget import Budget
from mmmigrate.source.read.effect import ABSENT, Effect
from mmmigrate.source.read.execute import Interpreter
from mmmigrate.source.read.names import names_bound
from mmmigrate.source.text import Source, names_read
from mmmigrate.source.tree import ConfigDict, Origin, same
from mmmigrate.source.write.comments import comment_after, lines_above, stripped
from mmmigrate.source.write.document import Document, Text, show
from mmmigrate.source.write.express import Expresser
from mmmigrate.source.write.inherited import inherited_path
from mmmigrate.source.write.layout import Layouts, children, is_bare_tuple
from mmmigrate.source.write.mutations import Assignment
from mmmigrate.source.write.plan import Definition, EditPlan
from mmmigrate.source.write.style import Style

UNTAKEN_BRANCH = Code("untaken-branch", "A branch that is not taken today still has the old form.")
STATEMENT_FOLDED = Code(
    "statement-folded", "A statement is gone, and its effect is written into a definition."
)


@dataclass(eq=False)
class Statement:
    effect: Effect | None
    """The old statement that this continues, if any."""
    head: str
    value: Document | None = None
    tail: str = ""
    binds: set[str] = field(default_factory=set)
    reads: set[str] = field(default_factory=set)
    is_hoisted: bool = False

    def text(self, style: Style, indent: str = "") -> str:
        if self.value is None:
            return self.head
        line = (indent + self.head).rpartition("\n")[2]
        return self.head + show(self.value, style, line, len(self.tail)) + self.tail


class Emitter:
    """Carries out a plan. Afterwards `statements[step]` is what stands where `step` stood."""

    def __init__(
        self, plan: EditPlan, style: Style, path: str, base: ConfigDict | None, may_refer: bool
    ) -> None:
        """With `may_refer`, a value of `base` may be written as `{{_base_.name}}`."""
        self._may_refer = may_refer
        self.style, self.layouts = style, Layouts()
        self.interpreter = Interpreter(Source("", path), Budget(), path)
        self.interpreter.base = base
        self.statements: dict[Effect | None, list[Statement]] = {
            effect: [] for effect in (*plan.effects, None)
        }
        self.findings: list[Finding] = []
        self.moved_comments: set[Effect] = set()
        """Steps whose comments went along with their value."""
        self.broken: list[Effect] = []
        """Steps that fail on the new values. What they bound is written out in their place."""
        self.misled: list[Effect] = []
        """Statements that we cannot follow, and that now read other values than they did."""
        self._postponed: list[Definition] = []
        self._plan, self._path = plan, path
        self._expresser = Expresser(self)
        self._sources = {effect.source for effect in plan.effects}
        self._by_value = {effect.definition[1]: effect for effect in plan.effects if effect.definition}
        self._holders = {
            node: names[0] for literal, names in plan.helpers.items() for node in children(literal) or ()
        }
        # Where no statement changes a container, a definition need not be run to know its variable's value.
        self._values_stay = not any(effect.mutates or effect.unknowns for effect in plan.effects)
        self._helpers = {name for names in plan.helpers.values() for name in names}
        self._done: set[Effect] = set()
        self._at: Effect | None = None
        self._new: list[Definition] = []
        self._binders: dict[tuple[Source, str], list[Effect]] = {}
        for effect in plan.effects:
            for name in effect.binds:
                self._binders.setdefault((effect.source, name), []).append(effect)

    def run(self) -> None:
        for effect in (*self._plan.effects, None):
            self._at = effect
            if effect and effect not in self._done:
                self._emit(effect)
            for definition in self._plan.additions.get(effect, ()):
                self._define_or_postpone(definition, None)
            if effect and not effect.is_followed and not effect.is_nested:
                waiting, self._postponed = self._postponed, []
                for definition in waiting:
                    self._define_or_postpone(definition, None)
        for definition in self._postponed:
            self._define(definition, None)

    def _define_or_postpone(self, definition: Definition, effect: Effect | None) -> None:
        """A value may have moved ahead of an `if` or `with` that it needs."""
        try:
            self._define(definition, effect)
        except MigrateError:
            self._postponed.append(definition)

    def inherited(self, value: Any) -> str | None:
        base = self.interpreter.base
        return inherited_path(value, base) if base and self._may_refer else None

    def is_own(self, source: Source) -> bool:
        return source in self._sources

    def provide(self, source: Source, node: ast.expr) -> None:
        if not isinstance(node, ast.Constant):
            for name in sorted(names_read(node)):
                self._hoist(source, name)
                if name not in self.interpreter.names and not self.is_own(source):
                    self._import_as_in(source, name)

    def _import_as_in(self, base: Source, name: str) -> None:
        for node in base.module.body:
            if isinstance(node, (ast.Import, ast.ImportFrom)) and name in names_bound(node):
                self.interpreter.source = base
                self.interpreter.run_statement(node)
                self._add(Statement(None, base.segment(node), binds=set(names_bound(node))))
                return

    def _hoist(self, source: Source, name: str) -> None:
        effects = [] if name in self.interpreter.names else self._binders.get((source, name), [])
        if (
            len(effects) != 1
            or effects[0] in self._done
            or effects[0].is_nested
            or (self._at and self._at.is_nested)
        ):
            return
        effect = effects[0]
        is_helper = name not in self._plan.changed or name in self._helpers
        can_move = effect.definition or isinstance(effect.node, (ast.Import, ast.ImportFrom, ast.FunctionDef))
        if is_helper and can_move and not effect.mutates and not self.interpreter.scope:
            for needed in sorted(effect.reads - {name}):
                self._done.add(effect)
                self._hoist(source, needed)
            self._emit(effect)

    def name_for(self, value: Any, origin: Origin | None) -> str | None:
        if origin is None:
            return None
        names = self._plan.helpers.get(origin.node, [])
        effect = self._by_value.get(origin.node)
        if (
            effect
            and self._plan.leftovers.get(name := next(iter(effect.binds), "")) is effect
            and self._is_read(name)
        ):
            names = [name]
        if names:
            self._hoist(origin.source, names[0])
        variables = self.interpreter.names
        return next(
            (n for n in names if n not in self.interpreter.scope and same(variables.get(n, ABSENT), value)),
            None,
        )

    def helper_around(self, origin: Origin | None) -> tuple[str, Any] | None:
        name = self._holders.get(origin.node) if origin else None
        return (
            (name, self.interpreter.names.get(name)) if name and name not in self.interpreter.scope else None
        )

    def _is_read(self, name: str) -> bool:
        """Whether a setting that must go is worth keeping as a helper."""
        return self._plan.leftovers[name].is_nested or any(
            name in effect.reads for effect in self._plan.effects
        )

    def comments_of_statement(self, origin: Origin) -> tuple[list[str], str]:
        effect = self._by_value.get(origin.node)
        if effect is None or effect is self._at or effect in self._plan.additions:
            return [], ""
        name = next(iter(effect.binds), "")
        is_unread_leftover = name in self._plan.leftovers and not self._is_read(name)
        if self._plan.definitions.get(effect) != [] and not is_unread_leftover:
            return [], ""
        self.moved_comments.add(effect)
        return stripped(lines_above(effect.source, effect.node)), comment_after(effect.source, effect.node)

    def left_untaken(self, source: Source, node: ast.expr | ast.stmt) -> None:
        message = "this branch is not taken, so it is not migrated"
        fix = "before you switch to it, change it as the other branch was changed"
        self.findings.append(UNTAKEN_BRANCH.warning(message, source.place(node), fix))

    def _emit(self, effect: Effect) -> None:
        self._done.add(effect)
        for default in self._plan.defaults.get(effect, ()):
            self._define(default, None)
        if effect in self._plan.assignments:
            self._assign(effect, self._plan.assignments[effect])
        elif effect in self._plan.definitions:
            if effect in self._plan.folded and effect.is_followed and not effect.definition:
                message = "this statement is replaced by its result, in the definition that it changed"
                self.findings.append(STATEMENT_FOLDED.note(message, effect.source.place(effect.node)))
            for definition in self._plan.definitions[effect]:
                self._define_or_postpone(
                    definition, None if definition.is_new or not effect.definition else effect
                )
        elif not self._keep(effect):
            self.broken.append(effect)
            written = Origin(effect.source, effect.definition[1]) if effect.definition else None
            for name, value in effect.binds.items():
                self._define(Definition(name, value, written), effect if effect.definition else None)

    def _keep(self, effect: Effect, value: Any = ABSENT) -> bool:
        """Leave a statement as it is, unless it no longer runs. `value` is what it defines."""
        if value is not ABSENT and self._values_stay:
            self.interpreter.names.update(dict.fromkeys(effect.binds, value))
        elif effect.untaken is None and effect.node is not effect.source.base_statement:
            self.interpreter.source = effect.source
            try:
                now = self.interpreter.run_statement(effect.node)[0]
            except MigrateError:
                return False
            if value is ABSENT and now.unknowns != effect.unknowns:
                if effect.is_followed:
                    return False
                self.misled.append(effect)
        self._add(
            Statement(effect, effect.source.segment(effect.node), binds=set(effect.binds), reads=effect.reads)
        )
        return True

    def _define(self, definition: Definition, effect: Effect | None) -> None:
        name, value, written, is_new = definition
        twin = self._twin(value) if is_new else None
        document = Text(twin) if twin else self._expresser.express(value, written)
        self._new += [definition] * is_new
        head, tail = f"{name} = ", ""
        if effect and effect.definition:
            source, node = effect.source, effect.definition[1]
            is_bare = is_bare_tuple(source, node)
            old = Text.of(source, node)
            old_code = f"({old.code})" if is_bare else old.code
            if isinstance(document, Text) and document.code == old_code and self._keep(effect, value):
                return
            head = source.text[source.start(effect.node) : source.start(node)]
            tail = source.text[source.end(node) : source.end(effect.node)]
        self._run(Statement(effect, head, document, tail), {name: value})

    def _twin(self, value: Any) -> str | None:
        """A new variable that has this value already, as `val_evaluator` does for `test_evaluator`."""
        names = (new.name for new in self._new if isinstance(value, ConfigDict) and len(value) > 1)
        return next((name for name in names if same(self.interpreter.names.get(name), value)), None)

    def _assign(self, effect: Effect, assignments: list[Assignment]) -> None:
        node: Any = effect.node
        is_update = isinstance(node, ast.Expr)
        old_target = node.value.func.value if is_update else node.targets[0]
        for (root, path), group in itertools.groupby(assignments, key=lambda one: (one.root, one.path)):
            changes = ConfigDict()
            for _, _, key, value, written in group:
                changes[key] = value
                changes.origins.update({key: written} if written else {})
            if is_update and all(isinstance(key, str) and key.isidentifier() for key in changes):
                target = self._target(effect, old_target, root, path)
                self._run(Statement(effect, target, self._expresser.entries(changes, ".update(")))
                continue
            for key, value in changes.items():
                target = self._target(effect, old_target, root, (*path, key))
                self._run(
                    Statement(
                        effect, f"{target} = ", self._expresser.express(value, changes.origins.get(key))
                    )
                )

    def _target(self, effect: Effect, old: ast.expr, root: str, path: tuple[Any, ...]) -> str:
        new = root + "".join(f"[{self.style.literal(key)}]" for key in path)
        is_same = ast.dump(Source(f"({effect.source.segment(old)})", "").module) == ast.dump(
            Source(new, "").module
        )
        return effect.source.segment(old) if is_same else new

    def _run(self, statement: Statement, binds: dict[str, Any] | None = None) -> None:
        try:
            source = Source(statement.text(self.style), self._path)
        except MigrateError:  # An expression whose line breaks relied on the brackets around it.
            statement.head, statement.tail = statement.head + "(", ")" + statement.tail
            source = Source(statement.text(self.style), self._path)
        if binds and self._values_stay:
            self.interpreter.names.update(binds)
        else:
            self.interpreter.source = source
            self.interpreter.run(source.module.body)
        statement.binds, statement.reads = set(binds or ()), names_read(source.module)
        self._add(statement)

    def _add(self, statement: Statement) -> None:
        statement.is_hoisted = statement.effect is not None and statement.effect is not self._at
        self.statements[self._at].append(statement)
