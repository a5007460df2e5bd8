"""The statements that edit one config, rewritten so that they edit the migrated config alike.

The rules run on the config before and after some statements. What differs between the two results is what
the new statements have to do.
"""

from __future__ import annotations

import ast
from dataclasses import replace
from typing import Collection

from mmmigrate.code.config_edits.loaded import Loaded, not_found
from mmmigrate.code.config_edits.operations import CannotFollow, Operation, carry_out, prepare
from mmmigrate.code.config_edits.spelling import Speller, Unspellable, spell_path
from mmmigrate.code.config_edits.trace import Blocks, Part, Traced
from mmmigrate.code.config_edits.values import Values
from mmmigrate.code.own_classes import own_datasets
from mmmigrate.code.script import CHECK_REWRITE, Script
from mmmigrate.config import keys
from mmmigrate.config.keys import Change, Path, value_at
from mmmigrate.findings import Finding
from mmmigrate.inspect.own_types import is_carried
from mmmigrate.knowledge.settings import V2_SETTINGS
from mmmigrate.rules.rule import Migration
from mmmigrate.source.tree import ConfigDict, Origin, as_list, clone, same, walk

BY_HAND = "set the key of 3.x by hand; `mmmigrate rules KEY` says which it is"
_NEEDS_CONFIG = "run this on the script while its 2.x config is at the path that it names"
OTHER_PLACES = CHECK_REWRITE.error(
    "the places in this list are those of the usual config, and yours has others", fix=_NEEDS_CONFIG
)
DIFFERS_EACH_TIME = CHECK_REWRITE.error(
    "this line runs more than once, and needs other keys of 3.x each time", fix="write each case out"
)


class Settings:
    """One config of a script, with the edits that it has had so far."""

    def __init__(
        self,
        script: Script,
        config: Traced,
        loaded: Loaded,
        values: Values,
        written: dict[ast.stmt, list[Change]],
        original: Settings | None,
    ) -> None:
        """`written` has what each statement of the script now does. `original` is what this is a copy of."""
        self.script, self.config, self.loaded = script, config, loaded
        self._values, self._written = values, written
        self._speller = Speller(script, values, self._read_back)
        self._base: ConfigDict = original._base if original else clone(loaded.tree)
        self._done: list[Operation] = original._done[:] if original else []
        self.paths: dict[ast.expr, Path] = dict(original.paths) if original else {}
        self._first_seen: dict[Finding, ast.stmt] = {}
        self._holding = ConfigDict()
        """The migrated config as the new statements have made it so far."""
        self._run: list[Operation] = []
        self._root = ""
        self.rests_on_guess = False

    def tree(self, blocks: Blocks | None = None, more: Collection[Operation] = ()) -> ConfigDict:
        """The old config inside these blocks, leaving out what happens only in other branches."""
        tree, self._values.paths = clone(self._base), self.paths
        for index, operation in enumerate((*self._done, *more)):
            if blocks is None or blocks >= operation.blocks:
                try:
                    carry_out(operation, tree, self._values)
                except CannotFollow:
                    if index >= len(self._done):
                        raise
        return tree

    def holds_part(self, part: Part, blocks: Blocks) -> bool:
        """Whether the variable that this part is reached by shares its content with the config."""
        held = value_at(self.tree(blocks), part.variable)
        is_unseen = held is keys.ABSENT and self.loaded.is_assumed and part.path != part.variable
        return is_unseen or isinstance(held, (dict, list))

    def follows(self, operation: Operation, run: list[Operation]) -> bool:
        """Whether the statement can be replayed after those of `run`. If not, that is reported."""
        if self.loaded.is_assumed:
            self._values.paths = self.paths
            prepare(operation, self._base, self._values)
        try:
            if not isinstance(operation.root, (ast.Name, ast.Attribute)):
                raise CannotFollow(
                    "it is not sure which part this is, or the whole config is not at hand here"
                )
            self.tree(operation.blocks, [*run, operation])
        except CannotFollow as cause:
            self.script.leave(operation.statement, f"this edit is not migrated: {cause}", BY_HAND)
            return False
        return True

    def rewrite(self, run: list[Operation]) -> None:
        """`run` is consecutive statements."""
        at, self._run = run[0].statement, run
        olds = [self.tree(run[0].blocks, run[:count]) for count in range(len(run) + 1)]
        migrations = [self.loaded.migrate(tree) for tree in olds]
        trees = [migration.config for migration in migrations]
        if any(one.statement in self._written for one in run):
            return self._check_again(run, trees[0], trees[-1])
        nodes = [node for one in run for argument in one.arguments for node in ast.walk(argument)]
        nodes += filter(None, map(self._values.variable, nodes[:]))
        changes = self.loaded.changes(trees[0], trees[-1], nodes, any("pipeline" in one.path for one in run))
        shares: list[list[Change]] = [[] for _ in run]
        is_saved = any(getattr(node, "attr", "") in ("dump", "pretty_text") for node in self.script.parents)
        for change in changes:
            if change.path[0] == "custom_imports" and run[0].path[:1] != ("custom_imports",):
                self._import(trees[0], trees[-1], at)
                if not is_saved:
                    continue
            shares[_last_to_touch(change.path, trees)].append(change)
        self._check_branches(run, changes)
        self._holding = trees[0]
        for index, (operation, share) in enumerate(zip(run, shares)):
            self._note_findings(migrations[index + 1], operation.statement)
            self._written[operation.statement] = share
            is_setting = not operation.path or operation.path[0] in V2_SETTINGS
            self.rests_on_guess |= is_setting and (
                self.config.is_guess or self.loaded.is_guess(operation.path)
            )
            if share:
                self._write(operation, share, trees[-1])
            elif not _stays(operation, olds[index + 1], self.script):
                self._drop(operation, olds[index : index + 2], same(trees[index], trees[index + 1]))
        self._done += run
        return None

    def _check_again(self, run: list[Operation], before: ConfigDict, after: ConfigDict) -> None:
        """Statements in a loop or a function have one new text, which has to be right each time."""
        changes = [change for one in run for change in self._written.get(one.statement, ())]
        self.rests_on_guess |= any(self.loaded.is_guess(one.path) for one in run)
        if not _leads_to(before, changes, after):
            self.script.report(DIFFERS_EACH_TIME, run[0].statement)
        self._done += run

    def _import(self, before: ConfigDict, after: ConfigDict, at: ast.stmt) -> None:
        """`custom_imports` acts only while a file is read."""
        for module in as_list(after.find("custom_imports.imports")):
            if module not in as_list(before.find("custom_imports.imports")):
                self.script.require(f"import {module}  # noqa: F401  The edited config needs it.", at)

    def _write(self, operation: Operation, changes: list[Change], tree: ConfigDict) -> None:
        statement, lines = operation.statement, []
        self._root = self.script.current(operation.root) if operation.root else ""
        for change in changes:
            try:
                lines.append(self._speller.statement(self._root, change, tree, statement))
            except Unspellable as cause:
                message = f"this edit is not migrated: `{keys.dotted(change.path)}` needs {cause}"
                return self.script.leave(statement, message, _NEEDS_CONFIG)
            self._holding = keys.with_changes(self._holding, [change]) or self._holding
        given = operation.kind == "set" and self._values.given[operation.arguments[0]]
        if [change.path for change in changes] == [operation.path] and operation.kind == "set":
            argument = self.script.current(operation.arguments[0])
            if same(changes[0].value, given) and lines[0].endswith(argument):
                return None
        self.script.replace_statement(statement, lines)
        if not all(self.loaded.confirms((*one.path, 0) if one.span else one.path) for one in changes):
            self.script.report(OTHER_PLACES, statement)
        return None

    def _drop(self, operation: Operation, olds: list[ConfigDict], has_no_effect: bool) -> None:
        """A statement with nothing left to do."""
        path = operation.path
        is_setting = bool(path) and path[0] in V2_SETTINGS
        if self.loaded.actual and is_setting and path[0] != "model" and same(*olds):
            message = "this is left out, since it changes nothing in the usual config; check that of yours"
            self.script.report(CHECK_REWRITE.error(message, fix=_NEEDS_CONFIG), operation.statement)
        reason = "Changes nothing in 3.x" if has_no_effect and is_setting else "Done by the other lines"
        self.script.comment_out(operation.statement, reason)

    def _read_back(self, origin: Origin) -> str | None:
        """For an expression that must not run again, and for a value that is only assumed."""
        is_assumed = origin.source is keys.usual_config().source
        if not is_assumed and (origin.source is not self._values.source or self._is_stable(origin.node)):
            return None
        for path, value in keys.entries(self._holding):
            held = keys.origin_at(self._holding, path)
            is_whole = is_assumed or same(value, self._values.given.get(origin.node))
            if held and held.node is origin.node and not held.offset and is_whole:
                return spell_path(self._root, path)
        if is_assumed and not isinstance(getattr(origin.node, "value", None), bool):
            raise Unspellable("a value from the config, which is not at hand")
        earlier = {one.statement for one in self._done} - {one.statement for one in self._run}
        if any(origin.node in ast.walk(statement) for statement in earlier):
            raise Unspellable(f"the value from line {origin.node.lineno}, which cannot be computed again")
        return None

    def _is_stable(self, expression: ast.expr) -> bool:
        """Whether it gives the same each time, and also where the current statements stand."""
        scopes, at = self.script.scopes, self._run[0].statement

        def varies(node: ast.AST) -> bool:
            if not isinstance(node, ast.Name):
                return isinstance(node, ast.Call) or node in self.paths
            variable = scopes.variable(node)
            return len(scopes.bindings.get(variable, ())) > 1 or scopes.variable(at, node.id) != variable

        return not any(map(varies, ast.walk(expression)))

    def _check_branches(self, run: list[Operation], changes: list[Change]) -> None:
        """The new statements have to be right whether or not earlier branches were taken."""
        at = run[0].statement
        if all(one.blocks <= run[0].blocks for one in self._done):
            return
        try:
            before, after = (self.loaded.migrate(self.tree(None, more)).config for more in ((), run))
        except CannotFollow:
            return
        if not _leads_to(before, changes, after):
            message = "the new keys here depend on whether an earlier `if` or loop has edited the config"
            self.script.report(CHECK_REWRITE.error(message, fix="check them for each case"), at)

    def _note_findings(self, migration: Migration, statement: ast.stmt) -> None:
        for finding in migration.findings:
            self._first_seen.setdefault(_cause(finding), statement)

    def finish(self) -> None:
        """Report what the rules say of the edited config, and did not say of the config as it was."""
        if self.rests_on_guess:
            self.script.report(not_found(self.config.name), self.config.node)
        if not self._done:
            return
        known = set(map(_cause, self.loaded.migrate(self._base).findings))
        migration = self.loaded.migrate(self.tree())
        if own_datasets(self.script) and is_carried(migration.config.find("train_dataloader.dataset")):
            message = (
                "this config's datasets are carried, and cannot be mixed with the one that the script defines"
            )
            fix = "move that class to a module that the config names in `custom_imports`, and move again"
            self.script.leave(self.config.node, message, fix)
        for finding in migration.findings:
            is_ours = finding.file == self.script.file.path or not self.loaded.is_assumed
            is_new = _cause(finding) not in known and finding.code != "old-checkpoint"
            if is_new and is_ours:
                self.script.report(finding, self._first_seen.get(_cause(finding), self._done[-1].statement))


def _cause(finding: Finding) -> Finding:
    return replace(finding, file=None, line=None)


def _leads_to(before: ConfigDict, changes: list[Change], after: ConfigDict) -> bool:
    """What a change to `custom_imports` would do is done by an import."""
    made = keys.with_changes(before, changes)
    return made is not None and same({**made, "custom_imports": None}, {**after, "custom_imports": None})


def _last_to_touch(path: Path, trees: list[ConfigDict]) -> int:
    def state(tree: ConfigDict) -> object:
        origin = keys.origin_at(tree, path)
        return [value_at(tree, path), origin and id(origin.node)]

    return max(
        (n for n in range(len(trees) - 1) if not same(state(trees[n]), state(trees[n + 1]))), default=0
    )


def _stays(operation: Operation, tree: ConfigDict, script: Script) -> bool:
    """A variable that only the script or nobody reads can be set as before, unless it holds parts of 2.x."""
    if not operation.path:
        return False
    name = operation.path[0]
    if name in V2_SETTINGS:
        reads = (node for node in script.parents if isinstance(getattr(node, "ctx", None), ast.Load))
        return operation.path in (("device",), ("gpu_ids",)) and any(
            getattr(x, "attr", "") == name for x in reads
        )
    return not any(part.type for part in walk(tree.get(name)))
