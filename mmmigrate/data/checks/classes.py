"""The class names that a config gives its datasets, and those that it meant to give."""

from __future__ import annotations

import ast
from typing import Any, Iterator, NamedTuple, Sequence

from mmmigrate.data.faults import BUILD, Fault, brief, stops
from mmmigrate.data.specs import Dataset
from mmmigrate.findings import Code, Place, Severity
from mmmigrate.inspect.classes import class_lists, is_bare_name, names_in
from mmmigrate.source.tree import ConfigDict, place

CLASSES_NOT_PASSED = Code("classes-not-passed", "The config names its classes, but not to this dataset.")
CLASSES_STRING = Code("classes-string", "`classes` is one string, which mmdet takes for a file name.")
CLASSES_EMPTY = Code("classes-empty", "`classes` holds no name.")


class UnpassedNames(NamedTuple):
    """Class names in the config that a dataset does not receive."""

    names: tuple[str, ...]
    at: Place | None
    what: str
    fix: str


def setting(major: int, expression: str) -> str:
    """How this release is told the classes."""
    return f"classes={expression}" if major == 2 else f"metainfo=dict(classes={expression})"


def as_tuple(names: Sequence[Any], limit: int = 100) -> str:
    """The names as the user should write them. A tuple that is cut short does not pass for Python."""
    shown = [brief(name) for name in names[:limit]]
    shown += [f"<{len(names) - limit:,} more>"] * (len(names) > limit)
    return f"({', '.join(shown)}{',' * (len(names) == 1)})"


def classes_place(dataset: Dataset) -> Place | None:
    """Where the names are written, which datasets that share them have in common."""
    value = dataset.classes
    first = value[0] if isinstance(value, (list, tuple)) and value else None
    origin = dataset.classes_holder.origin_of("classes")
    if first is None and origin and isinstance(origin.node, ast.Name):
        for statement in reversed(origin.source.module.body):
            targets = statement.targets if isinstance(statement, ast.Assign) else []
            if any(isinstance(one, ast.Name) and one.id == origin.node.id for one in targets):
                return Place(origin.source.path, statement.lineno)
    return place(first) or place(value) or dataset.classes_holder.place("classes") or dataset.place()


def intended(dataset: Dataset) -> Any:
    """The classes that the dataset is given, also under a key that its release rejects."""
    if dataset.classes is not None:
        return dataset.classes
    misplaced = ("classes", "CLASSES", "metainfo.classes", "METAINFO.classes", "METAINFO.CLASSES")
    return next(filter(None, map(dataset.cfg.find, misplaced)), None)


def bare_name(dataset: Dataset, severity: Severity) -> Fault:
    name = brief(dataset.classes)
    if dataset.major == 2:
        effect = stops(BUILD, f"FileNotFoundError: [Errno 2] No such file or directory: {name}")
    else:
        effect = (
            "mmdet finds no file of that name, and then calls each label by one letter of the string.\n"
            "NumClassCheckHook stops at that with an AssertionError, and a VOC dataset with a KeyError."
        )
    what = f"`classes` is the string {name}, not a tuple"
    fix = f"write {as_tuple([one.strip() for one in dataset.classes.split(',')])}, with the comma"
    return Fault(CLASSES_STRING, severity, what, effect, fix, at=classes_place(dataset))


def empty(dataset: Dataset, severity: Severity, effect: str) -> Fault:
    fix = "name the classes, as in " + setting(dataset.major, "('cat', 'dog')")
    return Fault(CLASSES_EMPTY, severity, "`classes` is empty", effect, fix, at=classes_place(dataset))


class UnpassedClasses:
    """The places where a config has class names, gathered once for all its datasets."""

    def __init__(self, tree: ConfigDict, datasets: Sequence[Dataset]) -> None:
        self._tree = tree
        self._variables = list(class_lists(tree))
        self._is_passed = any(dataset.classes is not None for dataset in datasets)
        self._given = {dataset.type: dataset for dataset in reversed(datasets) if names_in(dataset.classes)}

    def meant_for(self, dataset: Dataset) -> UnpassedNames | None:
        """The names that were evidently meant for a stock dataset that is given none."""
        kind = dataset.kind
        if kind is None or intended(dataset) is not None:
            return None
        unpassed = next(self._candidates(dataset), None)
        return unpassed if unpassed and unpassed.names != kind.classes and not dataset.unknown_keys else None

    def _candidates(self, dataset: Dataset) -> Iterator[UnpassedNames]:
        tree, major = self._tree, dataset.major
        for key, names in class_lists(dataset.classes_holder) if major == 3 else ():
            what = f"`metainfo` has the key `{key}`, but mmdet reads only `classes`"
            yield UnpassedNames(
                names, dataset.classes_holder.place(key), what, f"rename `{key}` to `classes`"
            )
        for wrapper in dataset.wrappers if major == 2 else ():
            for key, names in class_lists(wrapper):
                what = f"`{key}` is given to {wrapper.type}, which does not hand it on"
                yield UnpassedNames(names, wrapper.place(key), what, f"move `{key}` into <datasets>")
        for key, names in self._variables:
            at = tree.place(key)
            line = f" on line {at.line}" if at else ""
            use = "not passed here" if self._is_passed else "passed to no dataset"
            fix = f"add {_passing(major, key, tree[key])} to <datasets>"
            yield UnpassedNames(names, at, f"`{key}` is defined{line} and {use}", fix)
        for key, names in class_lists(tree.dict_at("data") or ConfigDict()):
            what = f"`{key}` stands directly in `data`, where no dataset gets it"
            yield UnpassedNames(names, tree["data"].place(key), what, f"move `{key}` into <datasets>")
        other = self._given.get(dataset.type)
        if other:
            given = tuple(map(str, other.classes))
            fix = f"add {setting(major, as_tuple(given))} to <datasets> too"
            yield UnpassedNames(
                given, classes_place(other), f"the classes of {other.key} are not passed here", fix
            )


def not_passed(unpassed: UnpassedNames, severity: Severity, effect: str) -> Fault:
    return Fault(CLASSES_NOT_PASSED, severity, unpassed.what, effect, unpassed.fix, at=unpassed.at)


def _passing(major: int, variable: str, value: Any) -> str:
    if isinstance(value, ConfigDict):
        if major == 3 and "classes" in value:
            return f"metainfo={variable}"
        return setting(major, f"{variable}[{next(class_lists(value))[0]!r}]")
    return setting(major, f"({variable},)" if is_bare_name(value) else variable)
