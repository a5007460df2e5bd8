"""The statements that edit one config, rewritten so that they edit the migrated config alike.

The rules run on the config before and after some statements. What differs between the two results is what
the new statements have to do.
"""

from __future__ import annotations

import ast
from typing import Callable, Collection, Mapping

from mmmigrate.code.scripts.edits import CHECK_REWRITE, Script
from mmmigrate.code.scripts.loaded import Loaded
from mmmigrate.code.scripts.operations import CannotFollow, Operation, carry_out, prepare
from mmmigrate.code.scripts.spelling import Speller, Unspellable, spell_path
from mmmigrate.code.scripts.values import Values
from mmmigrate.config import keys
from mmmigrate.config.keys import Change, Path, value_at
from mmmigrate.knowledge.settings import V2_SETTINGS
from mmmigrate.rules.rule import Migration
from mmmigrate.source.tree import ConfigDict, Origin, as_list, clone, same, walk

BY_HAND = "set the key of 3.x by hand; `mmmigrate rules KEY` says which it is"
_NEEDS_CONFIG = "run this on the script while its 2.x config is at the path that it names"


class Settings:
    def __init__(
        self,
        script: Script,
        root: str,
        loaded: Loaded,
        path_of: Callable[[ast.expr], Path | None],
        own_types: Mapping[str, str],
    ) -> None:
        """`root` is the config's variable, as the script spells it."""
        self.script, self.root, self.loaded, self._own_types = script, root, loaded, own_types
        self.values = Values(script, path_of, own_types)
        self._speller = Speller(script, self.values, self._read_back)
        self._base = clone(loaded.tree)
        self._done: list[Operation] = []
        self._first_seen: dict[tuple[str, str], ast.stmt] = {}
        self._holding = ConfigDict()
        """The migrated config as the new statements have made it so far."""
        self.has_new_keys = False

    def tree(self, at: ast.AST | None = None, more: Collection[Operation] = ()) -> ConfigDict:
        """The old config when `at` runs, leaving out what happens only in other branches."""
        tree, around = clone(self._base), None if at is None else set(self._blocks(at))
        for operation in (*self._done, *more):
            if around is None or around.issuperset(self._blocks(operation.statement)):
                try:
                    carry_out(operation, tree, self.values)
                except CannotFollow:
                    if operation in more:
                        raise
        return tree

    def _blocks(self, node: ast.AST) -> list[tuple[ast.AST, bool]]:
        """The branches and loops that a node stands in."""
        path = [node, *self.script.ancestors(node)]
        kinds = (ast.If, ast.For, ast.While, ast.ExceptHandler)
        return [(up, one in up.body) for one, up in zip(path, path[1:]) if isinstance(up, kinds)]

    def continue_from(self, other: Settings) -> None:
        """Start as a copy of another config of the script."""
        self._base = other.tree()
        self.values.take_over(other.values)

    def holds_part(self, path: Path, at: ast.AST) -> bool:
        """Whether a variable for this key shares its content with the config."""
        return isinstance(value_at(self.tree(at), path), (dict, list))

    def assume(self, path: Path) -> None:
        if self.loaded.is_assumed:
            keys.make_way(self._base, path)

    def follows(self, operation: Operation, run: list[Operation]) -> bool:
        """Whether the statement can be replayed after those of `run`. If not, that is reported."""
        if self.loaded.is_assumed:
            prepare(operation, self._base, self.values)
        try:
            self.tree(operation.statement, [*run, operation])
        except CannotFollow as cause:
            if not operation.path:
                message = "these options need the keys of 3.x: mmdet passes over old ones without a word"
                self.script.leave(operation.statement, message, "see `mmmigrate rules KEY`", "warning")
            elif operation.path[0] in V2_SETTINGS - {"model"} or not self.loaded.is_assumed:
                self.script.leave(operation.statement, f"this edit is not migrated: {cause}", BY_HAND)
            return False
        return True

    def rewrite(self, run: list[Operation], read_helpers: Collection[object]) -> None:
        """`run` is consecutive statements. `read_helpers` is the top-level keys that the script reads."""
        at = run[0].statement
        olds = [self.tree(at, run[:count]) for count in range(len(run) + 1)]
        migrations = [self.loaded.migrate(tree) for tree in olds]
        trees = [migration.config for migration in migrations]
        nodes = [node for one in run for argument in one.arguments for node in ast.walk(argument)]
        written = frozenset(map(id, [*nodes, *filter(None, map(self.values.variable, nodes))]))
        changes = list(keys.changes(trees[0], trees[-1], written))
        if self.loaded.is_assumed and not any("pipeline" in one.path for one in run):
            # The metric reads masks from its own file, so that is no reason to guess at a place.
            changes = [one for one in changes if one.path[-1] != "with_mask"]
        shares: list[list[Change]] = [[] for _ in run]
        for change in changes:
            if change.path[0] == "custom_imports" and run[0].path[:1] != ("custom_imports",):
                self._import(trees[0], trees[-1], at)
            else:
                shares[_last_to_touch(change.path, trees)].append(change)
        self._check_branches(run, changes)
        self._holding = trees[0]
        for index, (operation, share) in enumerate(zip(run, shares)):
            self._note_findings(migrations[index + 1], operation.statement)
            if share:
                self._write(operation, share, trees[-1])
            elif not _stays(operation, olds[index + 1], read_helpers):
                self._drop(operation, olds[index : index + 2], same(trees[index], trees[index + 1]))
        self._done += run

    def _import(self, before: ConfigDict, after: ConfigDict, at: ast.stmt) -> None:
        """`custom_imports` acts only while a file is read."""
        for module in as_list(after.find("custom_imports.imports")):
            if module not in as_list(before.find("custom_imports.imports")):
                self.script.require(f"import {module}  # noqa: F401  Loads the checkpoints of 2.x.", at)

    def _write(self, operation: Operation, changes: list[Change], tree: ConfigDict) -> None:
        statement, lines = operation.statement, []
        for change in changes:
            try:
                lines.append(self._speller.statement(self.root, change, tree, statement))
            except Unspellable as cause:
                message = f"this edit is not migrated: `{keys.dotted(change.path)}` needs {cause}"
                return self.script.leave(statement, message, _NEEDS_CONFIG)
            self._holding = keys.with_changes(self._holding, [change]) or self._holding
        given = operation.kind == "set" and self.values.given[operation.arguments[0]]
        if [change.path for change in changes] == [operation.path] and operation.kind == "set":
            argument = self.script.current(operation.arguments[0])
            if same(changes[0].value, given) and lines[0].endswith(argument):
                return None
        self.has_new_keys = True
        self.script.restate_statement(statement, lines, "")
        answers = {self.loaded.confirms((*one.path, 0) if one.span else one.path) for one in changes}
        if answers != {True}:
            message = "the places in this list are those of the usual config, and yours may have others"
            finding = CHECK_REWRITE.finding(
                "error" if False in answers else "warning", message, fix=_NEEDS_CONFIG
            )
            self.script.report(finding, statement)
        return None

    def _drop(self, operation: Operation, olds: list[ConfigDict], has_no_effect: bool) -> None:
        """A statement with nothing left to do."""
        path = operation.path
        is_setting = bool(path) and path[0] in V2_SETTINGS
        if self.loaded.is_assumed and is_setting and path[0] != "model" and same(*olds):
            message = "this is left out, since it changes nothing in the usual config; check that of yours"
            self.script.report(CHECK_REWRITE.warning(message, fix=_NEEDS_CONFIG), operation.statement)
        reason = "Changes nothing in 3.x" if has_no_effect and is_setting else "Done by the other lines"
        self.script.restate_statement(operation.statement, [], reason)

    def _read_back(self, origin: Origin) -> str | None:
        """For an expression that must not run again, and for a value that is only assumed."""
        is_assumed = origin.source is keys.usual_config().source
        if not is_assumed and (origin.source is not self.values.source or self._is_stable(origin.node)):
            return None
        for path, value in keys.entries(self._holding):
            held = keys.origin_at(self._holding, path)
            is_whole = is_assumed or same(value, self.values.given.get(origin.node))
            if held and held.node is origin.node and not held.offset and is_whole:
                return spell_path(self.root, path)
        if is_assumed and not isinstance(getattr(origin.node, "value", None), bool):
            raise Unspellable("a value from the config, which is not at hand")
        return None

    def _is_stable(self, expression: ast.expr) -> bool:
        """Whether it gives the same each time."""
        return self.root not in self.script.text_of(expression) and not any(
            isinstance(node, ast.Call) or self.script.bindings[getattr(node, "id", "")] > 1
            for node in ast.walk(expression)
        )

    def _check_branches(self, run: list[Operation], changes: list[Change]) -> None:
        """The new statements have to be right whether or not earlier branches were taken."""
        at = run[0].statement
        if all(set(self._blocks(one.statement)) <= set(self._blocks(at)) for one in self._done):
            return
        try:
            before, after = (self.loaded.migrate(self.tree(None, more)).config for more in ((), run))
        except CannotFollow:
            return
        if not same(keys.with_changes(before, changes), after):
            message = "the new keys here depend on whether an earlier `if` or loop has edited the config"
            self.script.report(CHECK_REWRITE.error(message, fix="check them for each case"), at)

    def _note_findings(self, migration: Migration, statement: ast.stmt) -> None:
        for finding in migration.findings:
            self._first_seen.setdefault((finding.code, finding.message), statement)

    def finish(self) -> None:
        """Report what the rules say of the edited config, and did not say of the config as it was."""
        if not self._done:
            return
        known = {(one.code, one.message) for one in self.loaded.migrate(self._base).findings}
        has_middle_format = "CustomDataset" in self._own_types.values()
        for finding in self.loaded.migrate(self.tree()).findings:
            cause = finding.code, finding.message
            is_mended = has_middle_format and "CustomDataset" in finding.message
            is_ours = finding.file == self.script.file.path or not self.loaded.is_assumed
            if cause not in known and is_ours and not is_mended and finding.code != "old-checkpoint":
                self.script.report(finding, self._first_seen.get(cause, self._done[-1].statement))


def _last_to_touch(path: Path, trees: list[ConfigDict]) -> int:
    def state(tree: ConfigDict) -> object:
        origin = keys.origin_at(tree, path)
        return [value_at(tree, path), origin and id(origin.node)]

    return max(
        (n for n in range(len(trees) - 1) if not same(state(trees[n]), state(trees[n + 1]))), default=0
    )


def _stays(operation: Operation, tree: ConfigDict, read_helpers: Collection[object]) -> bool:
    """A variable that only the script or nobody reads can be set as before, unless it holds parts of 2.x."""
    if not operation.path:
        return False
    name = operation.path[0]
    if name in V2_SETTINGS:
        return len(operation.path) == 1 and name in read_helpers and name in ("device", "gpu_ids")
    return not any(part.type for part in walk(tree.get(name)))
