"""Each edit or read of a config gets the keys of 3.x, where an old key would be passed over in silence."""

from __future__ import annotations

import ast

from mmmigrate.code.config_edits.loaded import load
from mmmigrate.code.config_edits.operations import Operation, operation_of
from mmmigrate.code.config_edits.reads import read_anew
from mmmigrate.code.config_edits.settings import BY_HAND, DIFFERS_EACH_TIME, Settings
from mmmigrate.code.config_edits.trace import Part, Step, Traced, trace
from mmmigrate.code.config_edits.values import Values
from mmmigrate.code.script import Script, fixer
from mmmigrate.config.keys import Change, Path
from mmmigrate.knowledge.settings import V2_SETTINGS, V3_ONLY_SETTINGS

_TAKE_SETTINGS = ("build_detector", "build_dataset", "Config")


@fixer(since="3.0")
def fix(script: Script) -> None:
    rewriter = _Rewriter(script)
    for step in trace(script):
        rewriter.take(step)
    rewriter.finish()
    _report_untraced(script, {node for step in trace(script) for node in step.uses})


def _report_untraced(script: Script, traced: set[ast.expr]) -> None:
    """The ways to a config that the trace does not see."""
    takes_settings = any(script.calls(node, *_TAKE_SETTINGS) for node in script.parents)
    for node in script.parents:
        if traced and getattr(getattr(node, "func", None), "id", "") in ("exec", "globals", "locals"):
            script.leave(node, "this may reach a config, and is not followed", "name the variable itself")
        elif isinstance(node, ast.Call) and script.calls(node, "train_detector"):
            given = [*node.args[2:3], *(one.value for one in node.keywords if one.arg == "cfg")]
            if traced.isdisjoint(given):
                message = "where this config comes from, and what was done to it, is not followed"
                script.leave(node, message, "check that every edit of it has the keys of 3.x")
        elif isinstance(node, ast.Dict) or getattr(getattr(node, "func", None), "id", "") == "dict":
            for end, keys in script.flow.ends(node) if takes_settings else ():
                call = script.call_given(end)
                if (
                    call
                    and not keys
                    and script.calls(call, *_TAKE_SETTINGS)
                    and end in [*call.args, *(one.value for one in call.keywords)][:1]
                ):
                    fix = "put them into a config file, and migrate that with `mmmigrate config`"
                    script.leave(end, "these settings are written in the script, and are not migrated", fix)
        elif isinstance(node, ast.Call) and script.calls(node, "init_detector"):
            if len(node.args) > 3 or any(one.arg in ("cfg_options", None) for one in node.keywords):
                script.leave(node, "`cfg_options` needs the keys of 3.x", BY_HAND)
        elif script.calls(node, "Config.fromstring") or (
            script.names(node, "fromfile") and script.hands_on(node)
        ):
            script.leave(node, "the config that this loads is not followed", "call Config.fromfile directly")


class _Rewriter:
    def __init__(self, script: Script) -> None:
        self._script = script
        self._settings: dict[Traced, Settings] = {}
        self._values = Values(script)
        self._written: dict[ast.stmt, list[Change]] = {}
        self._paths: dict[ast.stmt, dict[ast.expr, Path]] = {}
        self._spelt: dict[ast.expr, str | None] = {}
        self._run: list[Operation] = []
        """Consecutive edits of one config. They are rewritten together."""
        self._running: Settings | None = None

    def take(self, step: Step) -> None:
        for config in step.made:
            self._flush()
            original = self._settings[config.copy_of] if config.copy_of else None
            loaded = original.loaded if original else load(config.name, self._script.context)
            self._settings[config] = Settings(
                self._script, config, loaded, self._values, self._written, original
            )
        uses = {node: part for node, part in step.uses.items() if self._is_in_config(part, step)}
        paths = {node: part.path for node, part in uses.items()}
        if self._paths.setdefault(step.statement, paths) != paths:
            return self._script.report(DIFFERS_EACH_TIME, step.statement)
        for node, part in uses.items():
            self._settings[part.config].paths[node] = part.path
        operation = operation_of(step, uses)
        if operation:
            return self._edit(operation, step, uses)
        if uses or not self._is_plain_assignment(step.statement):
            self._flush()
        return self._read(step, uses)

    def _is_in_config(self, part: Part, step: Step) -> bool:
        """A variable that took a number or a string from a config has no tie to it."""
        return not part.variable or self._settings[part.config].holds_part(part, step.blocks)

    def _read(self, step: Step, uses: dict[ast.expr, Part]) -> None:
        for node, part in uses.items():
            text = read_anew(self._settings[part.config], node, part, step)
            if self._spelt.setdefault(node, text) != text:
                self._script.report(DIFFERS_EACH_TIME, node)
            elif text:
                self._script.replace(node, text)

    def _edit(self, operation: Operation, step: Step, uses: dict[ast.expr, Part]) -> None:
        settings, statement = self._settings[operation.config], operation.statement
        if operation.path[:1] and operation.path[0] in V3_ONLY_SETTINGS:
            return
        last = self._run[-1] if self._run else operation
        is_next = last.blocks == operation.blocks and last.statement.lineno <= statement.lineno
        is_beside = self._script.parents[last.statement] is self._script.parents[statement]
        is_again = any(one.statement is statement for one in self._run)
        if settings is not self._running or is_again or not (is_next and is_beside):
            self._flush()
        if not settings.follows(operation, self._run):
            return self._flush()
        given = {node for argument in operation.arguments for node in ast.walk(argument)}
        reads = {node: part for node, part in uses.items() if node in given - self._values.copied}
        # What reads a setting has to find it as the statements before it left it.
        is_barrier = any(not part.path or part.path[0] in V2_SETTINGS for part in reads.values())
        if is_barrier:
            self._flush()
        self._read(step, reads)
        self._running = settings
        self._run.append(operation)
        if is_barrier:
            self._flush()

    def _flush(self) -> None:
        if self._running and self._run:
            self._running.rewrite(self._run)
        self._run = []

    def _is_plain_assignment(self, statement: ast.stmt) -> bool:
        """It may stand between two edits that are rewritten together."""
        if not isinstance(statement, ast.Assign) or not self._script.scopes.only_value(statement.targets[0]):
            return False
        calls = (node.func for node in ast.walk(statement.value) if isinstance(node, ast.Call))
        return all(getattr(function, "id", "") == "dict" for function in calls)

    def finish(self) -> None:
        self._flush()
        for settings in self._settings.values():
            settings.finish()
