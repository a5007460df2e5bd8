"""A config and its bases as one tree, as mmcv would resolve them, without running any of it."""

from __future__ import annotations

import ast
import os
import re
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Mapping

from mmmigrate.findings import TOO_LARGE, Code, Finding, PathLike, Place
from mmmigrate.knowledge.releases import Release
from mmmigrate.knowledge.settings import SETTINGS
from mmmigrate.source.marker import marked_release
from mmmigrate.source.merge import BAD_BASE, merge, unknown_merges
from mmmigrate.source.read.base_folder import BaseFolder
from mmmigrate.source.read.bases import find_imported_base, is_read_base, missing_base, own_base
from mmmigrate.source.read.budget import Budget, Exhausted
from mmmigrate.source.read.effect import Effect
from mmmigrate.source.read.execute import Interpreter
from mmmigrate.source.read.options import apply_options
from mmmigrate.source.read.values import Function, Imported
from mmmigrate.source.text import Source, read_source
from mmmigrate.source.tree import ConfigDict, Opaque, Origin, as_list, clone, tag

NOT_FOLLOWED = Code(
    "not-followed", "Only running the config would tell what some of its code does to a setting."
)

MAX_BASE_DEPTH = 32
_USES_BASE = re.compile(r"\b_base_\b(?!/| *=)")


@dataclass(frozen=True, eq=False)
class Config:
    source: Source
    tree: ConfigDict
    """Every top-level variable after merging. No container is in it twice. Never edit it."""
    effects: list[Effect]
    variables: dict[str, Any]
    """This file's own variables at its end, sharing containers as Python would."""
    bases: list[Config]
    base_names: list[str]
    base_reads: set[str]
    is_lazy: bool = False
    """Written in mmengine's pure Python style."""
    doubts: Mapping[str, set[Effect]] = field(default_factory=dict)
    """For this file's variables, the statements that may have changed them in ways that we do not see."""
    unmerged: tuple[tuple[str, Place | None], ...] = ()
    """The keys where an unknown value meets a dict of a base, or the reverse."""

    @property
    def path(self) -> str:
        return self.source.path

    @cached_property
    def chain(self) -> list[Config]:
        """This config and all that it inherits from, each once, bases first."""
        return list(dict.fromkeys([*(config for base in self.bases for config in base.chain), self]))

    @property
    def files(self) -> list[str]:
        return [config.path for config in self.chain]

    @cached_property
    def marked(self) -> Release | None:
        return marked_release(self.source.text)

    @cached_property
    def doubted_settings(self) -> dict[Effect, list[str]]:
        """The statements that may change the tree in ways that it does not show, and where."""
        relevant = SETTINGS.union({"*"}, *(config.base_reads for config in self.chain))
        found: dict[Effect, list[str]] = {}
        for config in self.chain:
            for name in sorted(config.doubts.keys() & relevant, reverse=True):
                for effect in sorted(config.doubts[name], key=lambda one: one.node.lineno):
                    found.setdefault(effect, []).append(name)
        return found

    @property
    def findings(self) -> list[Finding]:
        return [
            NOT_FOLLOWED.warning(
                f"only running this code would tell what it does to {quoted(names)}, so it is left out",
                effect.source.place(effect.node),
            )
            for effect, names in self.doubted_settings.items()
        ]

    @cached_property
    def unused(self) -> set[str]:
        """The top-level names whose last value no expression reads. Settings are among them."""
        unused = {name for base in self.bases for name in base.unused} - self.base_reads
        for effect in self.effects:
            unused -= {name for name in effect.reads if name in self.variables}
            if effect.definition:
                unused.update(effect.binds)
        return unused & self.tree.keys()


class ConfigReader:
    """Reads each file once, however many configs inherit from it."""

    def __init__(self, base_dir: str | None = None) -> None:
        self.folder = BaseFolder(base_dir) if base_dir else None
        self.borrowed: dict[Place, list[str]] = {}
        """For each `_base_` statement, the bases that come from that folder."""
        self.overruled: set[Place] = set()
        """The `_base_` statements that name a base which is there, but too new."""
        self._configs: dict[str, Config] = {}
        self._open: list[str] = []

    def read(self, path: str) -> Config:
        key = os.path.abspath(path)
        if key not in self._configs:
            packed = self.folder.packed if self.folder else {}
            self._configs[key] = self.resolve(read_source(path, packed.get(path)))
        return self._configs[key]

    def is_too_new(self, base: Config, child: Source) -> bool:
        """Whether to prefer the base of that name in `base_dir`."""
        return False

    def resolve(self, source: Source, bases: list[Config] | None = None) -> Config:
        """Evaluate `source`. Given `bases` stand in for the files that it names."""
        self._open.append(source.path)
        try:
            return self._resolve(source, bases)
        except Exhausted as error:
            raise TOO_LARGE.refusal(f"cannot read this config: {error}", source.path) from None
        finally:
            self._open.pop()

    def _resolve(self, source: Source, bases: list[Config] | None) -> Config:
        interpreter = Interpreter(source, Budget())
        statement = source.base_statement
        names = _base_names(source, statement) if statement else []
        if statement and bases is None:
            bases = [self._named_base(name, source, statement) for name in names]
        bases = bases or []
        tree = ConfigDict()
        if statement:
            tree = _combine(bases, source, statement)
            # mmengine lets a config change `_base_`, which other children of these bases must not see.
            tree = interpreter.base = clone(tree) if _USES_BASE.search(source.text) else tree
        effects: list[Effect] = []
        for node in source.module.body:
            if node is statement:
                effects.append(Effect(source, node, source.module.body))
            elif isinstance(node, ast.With) and is_read_base(node):
                bases = [*bases, *self._import_bases(node, interpreter)]
            else:
                effects += interpreter.run_statement(node, source.module.body)
        if any(effect.mutates for effect in effects):
            interpreter.budget.visit(tree)
            tree = clone(tree)  # Statements may have put one container in two places.
        own = _own_table(interpreter, effects)
        unmerged = tuple(unknown_merges(own, tree))
        tree = merge(own, tree)
        tree.discard("_deprecation_")
        return Config(
            *(source, tree, effects, interpreter.names, bases, names, interpreter.base_reads),
            is_lazy=interpreter.imports_are_types,
            doubts=_doubts(interpreter),
            unmerged=unmerged,
        )

    def _named_base(self, name: str, child: Source, statement: ast.stmt) -> Config:
        at, folder = child.place(statement), self.folder
        path = own_base(name, child.path, at)
        own = self._base(path, child, statement) if (folder.has if folder else os.path.isfile)(path) else None
        if own and not (folder and self.is_too_new(own, child)):
            return own
        other = folder.find(name.rpartition("::")[2]) if folder else None
        if other is None or os.path.realpath(other) == os.path.realpath(child.path):
            if own:
                return own
            raise missing_base(name, path, at, folder)
        self.borrowed.setdefault(at, []).append(other)
        self.overruled.update([at] if own else [])
        return self._base(other, child, statement)

    def _base(self, path: str, child: Source, statement: ast.stmt) -> Config:
        at = child.place(statement)
        if os.path.abspath(path) not in self._configs:
            if os.path.realpath(path) in map(os.path.realpath, self._open):
                raise BAD_BASE.refusal(f"the bases form a cycle: {' -> '.join([*self._open, path])}", at)
            if len(self._open) > MAX_BASE_DEPTH:
                raise TOO_LARGE.refusal(f"the bases go more than {MAX_BASE_DEPTH} files deep", at)
        return self.read(path)

    def _import_bases(self, block: ast.With, interpreter: Interpreter) -> list[Config]:
        source, bases = interpreter.source, []
        interpreter.imports_are_types = True
        for node in block.body:
            if not isinstance(node, ast.ImportFrom):
                raise BAD_BASE.refusal("read_base() may hold only `from ... import ...`", source.place(node))
            bases.append(self._base(find_imported_base(node, source.path, source.place(node)), source, node))
            variables = {**bases[-1].variables, **clone(bases[-1].tree)}
            for alias in node.names:
                names = variables if alias.name == "*" else [alias.name]
                interpreter.names.update({alias.asname or n: variables[n] for n in names if n in variables})
        return bases


def _base_names(source: Source, statement: ast.Assign) -> list[str]:
    # mmcv runs the whole file first, so the names may be built from its variables.
    interpreter = Interpreter(source, Budget())
    interpreter.any_name_may_exist = True
    interpreter.run(source.module.body[: source.module.body.index(statement) + 1])
    names = as_list(interpreter.names["_base_"])
    if not all(isinstance(name, str) and "\0" not in name for name in names):
        message = "`_base_` must be a path or a list of paths that is written out"
        raise BAD_BASE.refusal(message, source.place(statement))
    return names


def _combine(bases: list[Config], source: Source, statement: ast.stmt) -> ConfigDict:
    tree = ConfigDict()
    for base in bases:
        if twice := tree.keys() & base.tree.keys():
            first = next(other for other in bases if min(twice) in other.tree)
            message = (
                f"`{min(twice)}` is defined by two bases, {first.path} and {base.path}, which mmcv refuses"
            )
            raise BAD_BASE.refusal(message, source.place(statement), "keep it in one of them")
        tree.update(base.tree)
    return tree


def _own_table(interpreter: Interpreter, effects: list[Effect]) -> ConfigDict:
    cfg = ConfigDict()
    last = {name: effect for effect in effects for name in effect.binds}
    for name, value in interpreter.names.items():
        effect = last.get(name)
        if name.startswith("__") or name == "_base_" or isinstance(value, Function):
            continue
        if isinstance(value, Imported) and not (effect and effect.definition):
            continue
        if effect is None:
            interpreter.budget.visit(value)
            cfg[name] = clone(value)
            continue
        node = (
            effect.definition[1]
            if effect.definition
            else ast.copy_location(ast.Name(name, ast.Load()), effect.node)
        )
        with interpreter.refusing(effect.node):
            interpreter.budget.visit(value)
        origin = cfg.origins[name] = Origin(effect.source, node)
        if isinstance(value, Imported):
            is_type = interpreter.imports_are_types
            value = value.dotted.rpartition(".")[2] if is_type else Opaque(node, {node: value}, origin)
        cfg[name] = tag(clone(value), origin)
    return cfg


def _doubts(interpreter: Interpreter) -> dict[str, set[Effect]]:
    """The name `*` stands for variables that `exec` and its kin may have made."""
    variables = {**(interpreter.base or {}), **interpreter.names, "*": None} if interpreter.doubts else {}
    found = {name: interpreter.doubts.about({name: value}) for name, value in variables.items()}
    return {name: causes for name, causes in found.items() if causes}


def quoted(names: list[str]) -> str:
    return "the settings" if "*" in names else " and ".join(f"`{name}`" for name in names)


def read_config(path: PathLike, *, options: Mapping[str, Any] | None = None) -> Config:
    """`options` are those of `--cfg-options`, laid over the result."""
    config = ConfigReader().read(os.fspath(path))
    return replace(config, tree=apply_options(config.tree, options)) if options else config


def read_text(text: str, path: PathLike) -> Config:
    return ConfigReader().resolve(Source(text, os.fspath(path)))
