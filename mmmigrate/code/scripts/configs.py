"""Finds a script's configs, and takes each statement that edits or reads one in turn."""

from __future__ import annotations

import ast
import re
from functools import partial
from typing import Any, Iterator, Mapping, Sequence

from mmmigrate.code.scripts.edits import Script
from mmmigrate.code.scripts.loaded import Loaded, load, not_found
from mmmigrate.code.scripts.operations import Operation, operation_of
from mmmigrate.code.scripts.reads import rewrite_read
from mmmigrate.code.scripts.settings import Settings
from mmmigrate.code.scripts.values import subscript_key
from mmmigrate.config.keys import ABSENT, Path
from mmmigrate.config.options import Options
from mmmigrate.inspect.python_file import statements
from mmmigrate.knowledge.settings import V2_SETTINGS, V3_ONLY_SETTINGS

_CONFIG_NAME = re.compile(r"(.*[._])?cfg|(mm\w*_)?config")
_METHODS = ("get", "copy", "dump", "pretty_text", "text", "filename", "merge_from_dict", "update", "pop")


class Configs:
    def __init__(
        self, script: Script, folders: Sequence[str], options: Options, own_types: Mapping[str, str]
    ) -> None:
        self._script, self._folders, self._options, self._own_types = script, folders, options, own_types
        self._by_root: dict[str, Settings] = {}
        self._all: list[tuple[Settings, ast.AST, str | None]] = []
        self._run: list[Operation] = []
        self._running: Settings | None = None
        attributes = [one for one in script.parents if isinstance(one, ast.Attribute)]
        self._read = {one.attr for one in attributes if isinstance(one.ctx, ast.Load)}
        assignments = [one for one in script.parents if isinstance(one, ast.Assign)]
        self._assigned = {script.text_of(one.targets[0]) for one in assignments}

    def rewrite(self) -> None:
        for statement in statements(self._script.file.tree.body, enter_scopes=True):
            if isinstance(statement, ast.stmt):
                self._take(statement)
        self._flush()
        for settings, at, name in self._all:
            settings.finish()
            if settings.has_new_keys and settings.loaded.is_assumed and settings.loaded.actual is None:
                self._script.report(not_found(name), at)

    def _take(self, statement: ast.stmt) -> None:
        chains = list(self._chains(statement))
        for settings in dict.fromkeys(settings for _, settings, _ in chains):
            operation = operation_of(statement, partial(self._path_in, settings))
            if operation and self._edit(settings, operation):
                return
        if chains or not self._is_plain_assignment(statement):
            self._flush()
        self._rewrite_reads(chains)
        if isinstance(statement, ast.Assign):
            self._notice_loading(statement)

    def _edit(self, settings: Settings, operation: Operation) -> bool:
        statement = operation.statement
        if operation.path[:1] and operation.path[0] in V3_ONLY_SETTINGS:
            return True
        parent = self._script.parents[statement]
        block = next(
            one for name in ("body", "orelse", "finalbody") if statement in (one := getattr(parent, name, ()))
        )
        if settings is not self._running or (self._run and self._run[-1].statement not in block):
            self._flush()
        if not settings.follows(operation, self._run):
            self._flush()
            return True
        chains = [one for argument in operation.arguments for one in self._chains(argument)]
        reads = [one for one in chains if one[0] not in settings.values.copied]
        # What reads a setting has to find it as the statements before it left it.
        is_barrier = any(path[:1] and path[0] in V2_SETTINGS for _, _, path in reads)
        if is_barrier:
            self._flush()
        self._rewrite_reads(reads)
        self._running = settings
        self._run.append(operation)
        if is_barrier:
            self._flush()
        return True

    def _flush(self) -> None:
        if self._running and self._run:
            self._running.rewrite(self._run, self._read)
        self._run = []

    def _is_plain_assignment(self, statement: ast.stmt) -> bool:
        """It may stand between two edits that are rewritten together."""
        if not isinstance(statement, ast.Assign) or statement.value not in self._script.definitions.values():
            return False
        calls = (node.func for node in ast.walk(statement.value) if isinstance(node, ast.Call))
        return all(getattr(function, "id", "") == "dict" for function in calls)

    def _rewrite_reads(self, chains: Sequence[tuple[ast.expr, Settings, Path]]) -> None:
        for node, settings, path in chains:
            if path:
                rewrite_read(settings, node, path)

    def _notice_loading(self, statement: ast.Assign) -> None:
        script, value, root = self._script, statement.value, self._script.text_of(statement.targets[0])
        if script.calls(value, "Config.fromfile", ".init_detector") and isinstance(value, ast.Call):
            given = (value.args or [one.value for one in value.keywords] or [value])[0]
            root += ".cfg" * script.calls(value, ".init_detector")
            if script.text_of(given) in self._by_root:
                self._fork(self._by_root[script.text_of(given)], root, statement)
            else:
                self._load(root, self._text(given), statement)
        elif isinstance(value, ast.Call) and script.imported_name(value.func) == "copy.deepcopy":
            if value.args and script.text_of(value.args[0]) in self._by_root:
                self._fork(self._by_root[script.text_of(value.args[0])], root, statement)
        elif script.text_of(value) in self._by_root and root not in self._by_root:
            self._fork(self._by_root[script.text_of(value)], root, statement)

    def _fork(self, settings: Settings, root: str, at: ast.stmt) -> None:
        new = self._add(root, settings.loaded, at, None)
        new.continue_from(settings)

    def _load(self, root: str, name: str | None, at: ast.AST) -> Settings:
        return self._add(root, load(name, self._folders, self._options), at, name)

    def _add(self, root: str, loaded: Loaded, at: ast.AST, name: str | None) -> Settings:
        def path_of(node: ast.expr) -> Path | None:
            return self._path_in(settings, node)

        settings = self._by_root[root] = Settings(self._script, root, loaded, path_of, self._own_types)
        self._all.append((settings, at, name))
        return settings

    def _text(self, node: ast.expr) -> str | None:
        """A path that is written out, also in pieces."""
        script = self._script
        if isinstance(node, ast.Constant):
            return node.value if isinstance(node.value, str) else None
        if isinstance(node, ast.Name):
            return self._text(value) if (value := script.latest_value(node)) else None
        pieces: list[ast.expr] = []
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
            pieces = [node.left, node.right]
        elif isinstance(node, ast.JoinedStr):
            pieces = [one.value if isinstance(one, ast.FormattedValue) else one for one in node.values]
        elif isinstance(node, ast.Call) and script.imported_name(node.func) == "os.path.join":
            pieces = node.args
        texts = [text for text in map(self._text, pieces) if text is not None]
        return (
            ("/" if isinstance(node, ast.Call) else "").join(texts) if 0 < len(texts) == len(pieces) else None
        )

    def _path_in(self, settings: Settings, node: ast.expr) -> Path | None:
        found = self._resolve(node)
        return found[1] if found and found[0] is settings else None

    def _resolve(self, node: ast.expr, depth: int = 0) -> tuple[Settings, Path] | None:
        """The config and the keys that an expression names."""
        if not isinstance(node, (ast.Name, ast.Attribute, ast.Subscript, ast.Call)):
            return None
        text = self._script.text_of(node)
        if text in self._by_root:
            return self._by_root[text], ()
        if isinstance(node, ast.Name):
            alias = self._script.definitions.get(node.id)
            found = self._resolve(alias, depth + 1) if alias and depth < 5 else None
            return found if found and found[1] and found[0].holds_part(found[1], node) else None
        holder, key = _step(node)
        if holder is None or key is ABSENT:
            return None
        if key in V2_SETTINGS - {"seed", "device", "model"} and self._is_unseen_config(holder):
            self._load(self._script.text_of(holder), None, node)
        found = self._resolve(holder, depth)
        return found and (found[0], (*found[1], key))

    def _is_unseen_config(self, node: ast.expr) -> bool:
        """A config that comes from elsewhere, as an argument of a function does."""
        text = self._script.text_of(node)
        is_new = text not in self._by_root and (text.endswith("cfg") or text not in self._assigned)
        return is_new and bool(_CONFIG_NAME.fullmatch(text))

    def _chains(self, node: ast.AST) -> Iterator[tuple[ast.expr, Settings, Path]]:
        """The longest expressions in a statement that name a config or a part of one."""
        is_method = (
            isinstance(node, ast.Attribute) and getattr(self._script.parents.get(node), "func", None) is node
        )
        is_bound = isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load)
        if isinstance(node, ast.expr) and not (is_method or is_bound) and (found := self._resolve(node)):
            yield (node, *found)
            return
        for child in ast.iter_child_nodes(node):
            if not isinstance(child, (ast.stmt, ast.ExceptHandler)):
                yield from self._chains(child)


def _step(node: ast.expr) -> tuple[ast.expr | None, Any]:
    """`a` and 'b', for `a.b`, `a['b']` and `a.get('b')`."""
    if isinstance(node, ast.Attribute):
        return node.value, ABSENT if node.attr in _METHODS else node.attr
    if isinstance(node, ast.Subscript):
        key = subscript_key(node)
        return node.value, key if isinstance(key, (str, int)) else ABSENT
    if isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "get" and node.args:
        key = node.args[0].value if isinstance(node.args[0], ast.Constant) else ABSENT
        return node.func.value, key if isinstance(key, str) else ABSENT  # type: ignore[attr-defined]
    return None, ABSENT
