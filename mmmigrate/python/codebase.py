"""A project's modules on top of the stock ones, and where each import leads."""

from __future__ import annotations

import ast
import posixpath
from functools import cached_property, partial
from typing import Callable, Iterable, Iterator, Mapping, NamedTuple

from mmmigrate.knowledge.porting import LOOKS_COMPILED
from mmmigrate.python.module import Import, PythonFile, statements
from mmmigrate.python.patches import Patch, patches


class Entry(NamedTuple):
    """A file that is read when it is first needed."""

    path: str
    read: Callable[[], bytes]


class Symbol(NamedTuple):
    """A module, or a name in it."""

    module: str
    """Its path without `.py` or `/__init__.py`; for a module from outside, its dotted name."""
    name: str | None = None
    is_outside: bool = False

    @property
    def dotted(self) -> str:
        return f"{self.module}.{self.name}" if self.name else self.module


def parents(module: str) -> Iterator[str]:
    """The folders above a path, nearest first, down to the empty one."""
    while module:
        module = posixpath.dirname(module)
        yield module


def module_of(file: str) -> str:
    return posixpath.dirname(file) if posixpath.basename(file) == "__init__.py" else file[: -len(".py")]


class Codebase:
    def __init__(
        self, own: Mapping[str, Entry], stock: Mapping[str, Entry], root: str, is_fork: bool
    ) -> None:
        """`root` is the folder that holds `mmdet`, or would. The keys of `stock` are relative to it."""
        self.root, self.mmdet = root, posixpath.join(root, "mmdet")
        self._stock = {posixpath.join(root, file): entry for file, entry in stock.items()}
        self._own = own
        # What a fork has deleted stays deleted.
        self.entries = dict(own) if is_fork else {**self._stock, **own}
        # A package hides a module of its name.
        self._files = {module_of(file): file for file in sorted(self.entries, key=lambda f: f.count("/"))}
        self._folders = {folder for file in self.entries for folder in parents(file)}
        self._parsed: dict[str, PythonFile] = {}
        self._edited: dict[str, bool] = {}
        self._changed: dict[str, frozenset[str] | None] = {}
        self._passed_on: dict[str, list[Import]] = {}
        self._patches: dict[str, list[Patch]] = {}

    @property
    def has_mmdet(self) -> bool:
        """Whether mmdet's own source is at hand."""
        return f"{self.mmdet}/models/builder" in self._files

    @property
    def has_stock(self) -> bool:
        return bool(self._stock)

    def modules(self) -> Iterable[str]:
        return self._files.keys()

    def exists(self, module: str) -> bool:
        return module in self._files or module in self._folders

    def file_name(self, module: str) -> str | None:
        return self._files.get(module)

    def is_package(self, module: str) -> bool:
        return self._files.get(module) != f"{module}.py"

    def in_mmdet(self, module: str) -> bool:
        return f"{module}/".startswith(f"{self.mmdet}/")

    def is_own(self, module: str) -> bool:
        return self._files.get(module) in self._own

    def file(self, module: str) -> PythonFile:
        """An empty one for a folder without `__init__.py`."""
        if module not in self._parsed:
            entry = self.entries.get(self._files.get(module, ""))
            # mmdet's own only checks the version of mmcv.
            content = entry.read() if entry and module != self.mmdet else b""
            self._parsed[module] = PythonFile(entry.path if entry else module, content)
        return self._parsed[module]

    def is_edited(self, module: str) -> bool:
        """Whether it is the project's, and does something that the stock module of its name does not."""
        if module not in self._edited:
            self._edited[module] = self.is_own(module) and module != self.mmdet and self._differs(module)
        return self._edited[module]

    def _differs(self, module: str) -> bool:
        name, is_package = self._files[module], self.is_package(module)
        content, stock = self._own[name].read(), self._stock.get(name)
        if stock is None:
            file = self.file(module)
            return bool(file.fault) or any(_does_something(node, is_package) for node in file.tree.body)
        theirs = stock.read()
        return content != theirs and _meaning(content, is_package) != _meaning(theirs, is_package)

    def changed_names(self, module: str) -> frozenset[str] | None:
        """The functions, classes, variables and imports in which a module differs from the stock one.

        None if it differs in more than those, or has no stock one.
        """
        if module not in self._changed:
            stock = self._stock.get(self._files.get(module, ""))
            changed: frozenset[str] | None = None if self.is_edited(module) else frozenset()
            if stock and changed is None:
                ours, theirs = _by_name(self.file(module).content), _by_name(stock.read())
                names = frozenset(name for name in {*ours, *theirs} if ours.get(name) != theirs.get(name))
                changed = None if "" in names or self.file(module).fault else names
            self._changed[module] = changed
        return self._changed[module]

    def is_added(self, module: str) -> bool:
        """Whether it is known to be no file of stock mmdet."""
        is_known = self.has_stock or not self.in_mmdet(module)
        return is_known and self.is_own(module) and self._files[module] not in self._stock

    def import_roots(self, module: str) -> list[str]:
        """The folders that may have been on the path when this module ran, nearest first."""
        above = list(parents(self._files.get(module, f"{module}.py")))
        packages = [
            folder for folder in above if folder and self._files.get(folder, "").endswith("__init__.py")
        ]
        outside = above[above.index(packages[-1]) + 1 :] if packages else above
        return list(dict.fromkeys([*outside, self.root]))

    def locate(self, module: str, dotted: str, level: int = 0, name: str | None = None) -> str | None:
        """The module that an import in `module` names, or None if it is from outside. It may not exist."""
        path = dotted.replace(".", "/")
        if level:
            base = module if self.is_package(module) else posixpath.dirname(module)
            base = [base, *parents(base), *[""] * level][level - 1]
            return posixpath.join(base, path).rstrip("/")
        top = dotted.partition(".")[0]
        if top == "mmdet":
            found = posixpath.join(self.root, path)
            # From 2.3 on, the operators are mmcv's.
            is_moved = dotted.startswith("mmdet.ops") and not self.exists(found)
            return found if self.has_mmdet and not is_moved else None
        for root in self.import_roots(module) if top != "mmcv" else ():
            found = posixpath.join(root, path)
            is_there = any(
                one in self._files for one in (posixpath.join(root, top), found, f"{found}/{name}")
            )
            if is_there and (found != module or self.is_package(module)):
                return found
        return None

    def source_of(self, module: str, one: Import) -> str | None:
        return self.locate(module, one.module, one.level, one.name)

    def leads_to_stock(self, module: str, one: Import) -> bool:
        """Whether an import gives something of mmdet or mmcv, also if another module passes that on."""
        found = self.definition(module, ast.Name(one.bound, ast.Load())) if one.name != "*" else None
        source = found.module if found else self.source_of(module, one) or one.module
        return self.in_mmdet(source) or f"{source}.".startswith(("mmdet.", "mmcv."))

    def patches(self, module: str) -> list[Patch]:
        """Where a module of the project may change mmdet or mmcv, or anything else as it is imported."""
        if module not in self._patches:
            is_watched = partial(self.leads_to_stock, module)
            self._patches[module] = patches(self.file(module), is_watched) if self.is_edited(module) else []
        return self._patches[module]

    def passed_on(self, module: str) -> list[Import]:
        """The imports of a package's `__init__.py` that it does not use itself."""
        if module not in self._passed_on:
            self._passed_on[module] = self._unused_imports(module) if self.is_package(module) else []
        return self._passed_on[module]

    def _unused_imports(self, module: str) -> list[Import]:
        def is_here(one: Import) -> bool:
            return self.exists(self.source_of(module, one) or "")

        file = self.file(module)
        return [
            one
            for one in file.imports
            if one.name and one.node in file.tree.body and one.bound not in file.names
            if one.module != "__future__" and not (one.name == "*" and file.definitions)
            # A compiled function has no other module that could stand for it.
            if not (one.level and LOOKS_COMPILED.search(one.module) and not is_here(one))
        ]

    def lookup(self, module: str, name: str, seen: frozenset[str] = frozenset()) -> Symbol | None:
        """Where a name of a module is defined, looking through the packages that only pass it on."""
        if not self.is_package(module):
            return Symbol(module, name)
        file, child = self.file(module), posixpath.join(module, name)
        one, passed = file.bindings.get(name), self.passed_on(module)
        if module not in seen:
            if one in passed and one is not None:
                source = self.source_of(module, one)
                if source is None:
                    return Symbol(one.module, one.name, is_outside=True)
                return self.lookup(source, one.name or name, seen | {module}) if self.exists(source) else None
            if one or name in file.definitions or name in file.assigned:
                return Symbol(module, name)
            for star in (star for star in reversed(file.imports) if star.name == "*"):
                if found := self.through_star(module, star, name, seen | {module}):
                    return found
        return Symbol(child) if self.exists(child) else None

    def through_star(
        self, module: str, star: Import, name: str, seen: frozenset[str] = frozenset()
    ) -> Symbol | None:
        source = self.source_of(module, star)
        if source is None or source in seen or not self.exists(source) or not self.file(source).offers(name):
            return None
        file = self.file(source)
        if self.is_package(source):
            found = self.lookup(source, name, seen)
            return found if found and (found.name or name in file.bindings) else None
        if name in file.definitions or name in file.assigned or name in file.bindings:
            return Symbol(source, name)
        stars = (one for one in file.imports if one.name == "*")
        return next(
            filter(None, (self.through_star(source, one, name, seen | {source}) for one in stars)), None
        )

    def definition(self, module: str, node: ast.expr) -> Symbol | None:
        """Where the thing is defined that an expression of `module` names."""
        if isinstance(node, ast.Attribute):
            holder = self.definition(module, node.value)
            if holder and holder.is_outside:
                return Symbol(holder.dotted, node.attr, is_outside=True)
            return self._follow(holder.module, node.attr) if holder and not holder.name else None
        return self._follow(module, node.id) if isinstance(node, ast.Name) else None

    def _follow(self, module: str, name: str) -> Symbol | None:
        for _ in range(32):  # Imports may form a circle.
            target = self.lookup(module, name)
            if target is None or target.is_outside or target.name is None:
                return target
            file = self.file(target.module)
            one = file.bindings.get(target.name)
            if target.name in file.definitions or target.name in file.assigned:
                return target
            if one is None:
                stars = (star for star in file.imports if star.name == "*")
                return next(
                    filter(None, (self.through_star(target.module, s, target.name) for s in stars)), None
                )
            if one.name is None:
                source = self.locate(target.module, one.dotted)
                return Symbol(source) if source else Symbol(one.dotted, is_outside=True)
            source = self.source_of(target.module, one)
            if source is None:
                return Symbol(one.module, one.name, is_outside=True)
            if not self.exists(source):  # It was compiled.
                return target
            module, name = source, one.name
        return None

    def loaded_by(self, starts: Iterable[str]) -> set[str]:
        """The modules that Python loaded in the old install, once these were imported."""
        loaded: set[str] = set()
        pending = list(starts)
        while pending:
            module = pending.pop()
            if module in loaded or not self.exists(module):
                continue
            loaded.add(module)
            roots = self.import_roots(module)
            pending += [folder for folder in parents(module) if folder not in roots]
            for one in self.file(module).imports:
                if source := self.source_of(module, one):
                    pending += [source, f"{source}/{one.name}"]
        return loaded

    @cached_property
    def loaded_by_mmdet(self) -> set[str]:
        return self.loaded_by(
            f"{self.mmdet}/{part}" for part in ("models", "datasets", "core", "utils", "apis")
        )


def _does_something(node: ast.stmt, is_package: bool = False) -> bool:
    """A docstring does not, nor does a package's passing on of names."""
    is_text = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return not (is_text or (is_package and (isinstance(node, ast.ImportFrom) or sets_all(node))))


def _without_texts(content: bytes) -> list[ast.stmt]:
    tree = PythonFile("", content).tree
    for node in statements(tree.body, enter_scopes=True):
        body = getattr(node, "body", [])
        body[:] = filter(_does_something, body)
    return tree.body


def _meaning(content: bytes, is_package: bool) -> list[str]:
    return [ast.dump(node) for node in _without_texts(content) if _does_something(node, is_package)]


def _by_name(content: bytes) -> dict[str, list[str]]:
    """What each name at the top of a module stands for. All other statements have the empty name."""
    found: dict[str, list[str]] = {}
    for node in (one for one in _without_texts(content) if _does_something(one) and not sets_all(one)):
        if isinstance(node, (ast.Import, ast.ImportFrom)) and node.names[0].name != "*":
            for one in (Import(node, alias, False, False) for alias in node.names):
                found.setdefault(one.bound, []).append(f"{one.level} {one.dotted}")
        else:
            targets = node.targets if isinstance(node, ast.Assign) else []
            name = getattr(targets[0], "id", "") if len(targets) == 1 else getattr(node, "name", "")
            found.setdefault(name, []).append(ast.dump(node))
    return found


def sets_all(node: ast.stmt) -> bool:
    """Whether a statement sets or extends `__all__`."""
    if not isinstance(node, (ast.Assign, ast.AugAssign, ast.Expr)):
        return False
    return any(isinstance(inner, ast.Name) and inner.id == "__all__" for inner in ast.walk(node))
