"""Holds the class names of the config against those in the data, and says what each label will mean."""

from __future__ import annotations

from collections import Counter
from typing import Any, Iterator, Sequence

from mmmigrate.data.checks import classes, lengths
from mmmigrate.data.checks.classes import UnpassedNames, as_tuple, classes_place, setting
from mmmigrate.data.checks.heads import Model
from mmmigrate.data.checks.readings import Reading
from mmmigrate.data.checks.spelling import near_names, same_but_for_form
from mmmigrate.data.faults import BUILD, EVALUATE, LOAD, Fault, brief, counted, error_if, quoted, stops
from mmmigrate.data.formats.contents import IMAGE_EMPTY, Contents
from mmmigrate.data.specs import Dataset
from mmmigrate.findings import Code, Severity, Where
from mmmigrate.inspect.classes import is_background

CLASSES_ABSENT = Code(
    "classes-absent", "A dataset is given no classes, and the stock ones do not fit its data."
)
CLASS_SPELLING = Code("class-spelling", "A class is spelled one way in the config and another in the data.")
CLASS_NOT_IN_DATA = Code("class-not-in-data", "The config names a class that the annotations do not have.")
CLASS_UNLISTED = Code("class-not-listed", "The annotations have a class that the config does not name.")
CLASS_ORDER = Code("class-order", "Classes are in different orders, so labels stand for the wrong names.")
CLASS_REPEATED = Code("class-repeated", "Two categories have the same name, which shifts the labels.")
BACKGROUND = Code("background-class", "A class is named background, which mmdet adds by itself.")

_NO_SUCH_LABEL = stops(EVALUATE, "IndexError: list index out of range, at a label that has no category")


def check_names(
    reading: Reading, model: Model, unpassed: UnpassedNames | None, empty_effect: str, anchor: Where
) -> None:
    """Report the faults of the names. `empty_effect`, that of having no box, goes to the one that causes it.

    `anchor` is where to report that no dataset is given classes.
    """
    dataset, contents, log = reading.dataset, reading.contents, reading.config_log
    if unpassed and contents is None:
        log.add(
            classes.not_passed(unpassed, "warning", f"{dataset.type} looks for its stock classes instead.")
        )
    if contents is None or dataset.kind is None:
        return
    faults = list(_faults(reading, contents, model))
    gravest = next((fault for fault in faults if fault.code is not BACKGROUND), None)
    explains = bool(empty_effect and gravest and (not contents.labels or not _has_labelled_boxes(contents)))
    if gravest and explains:
        faults[0] = gravest = gravest._replace(severity="error", effect=f"{gravest.effect}\n{empty_effect}")
        reading.file_log.forget(IMAGE_EMPTY)
    if classes.intended(dataset) is None and dataset.kind.classes:
        faults = [
            *_without_classes(reading, contents, model, unpassed, gravest, anchor),
            *(f for f in faults if f.code is BACKGROUND),
        ]
    for fault in faults:
        log.add(fault._replace(at=fault.at or classes_place(dataset)))
    if empty_effect and not explains:
        lengths.explain(reading, empty_effect)


def _has_labelled_boxes(contents: Contents) -> bool:
    return any(contents.names.get(name) for name in contents.labels)


def _without_classes(
    reading: Reading,
    contents: Contents,
    model: Model,
    unpassed: UnpassedNames | None,
    gravest: Fault | None,
    anchor: Where,
) -> Iterator[Fault]:
    """One fault in the place of all that follow from looking for the stock classes."""
    dataset, found = reading.dataset, list(contents.names)
    stock = dataset.kind.classes if dataset.kind else ()
    severity: Severity = gravest.severity if gravest else "warning"
    effect = f"{dataset.type} looks for its {len(stock)} stock classes, but the data has {quoted(found)}."
    if dataset.is_v1 and reading.names is None:
        if tuple(found) == stock:
            return
        effect = (
            f"1.x labels {quoted(found)} by their order and calls them by the stock names.\n"
            "From 2.0 on, mmdet keeps only the categories that `classes` names."
        )
    elif gravest is None or (severity != "error" and set(found) <= set(stock)):
        if unpassed:
            yield classes.not_passed(
                unpassed, "warning", f"{dataset.type} looks for its stock classes instead."
            )
        return
    elif severity == "error":
        meets_hook = dataset.trains if dataset.major == 2 else bool(contents.images)
        if model.has_check_hook and meets_hook and model.mismatches(len(stock)):
            effect += "\n" + stops(
                "in NumClassCheckHook", "AssertionError: The `num_classes` ... does not matches"
            )
        effect += "".join(f"\n{line}" for line in gravest.effect.split("\n")[1:])
    if unpassed:
        yield classes.not_passed(unpassed, severity, effect)
    else:
        when = ", once the config is migrated" if dataset.is_v1 else ""
        fix = f"add {setting(dataset.major, as_tuple(found))} to <datasets>{when}"
        yield Fault(CLASSES_ABSENT, severity, "no classes are given", effect, fix, at=anchor)


def _faults(reading: Reading, contents: Contents, model: Model) -> Iterator[Fault]:
    """Gravest first. The first line of each effect compares the names; later lines say what follows."""
    dataset, names = reading.dataset, reading.names
    form = dataset.format
    if form == "middle" or isinstance(names, str):
        return
    if names:
        if contents.names or form == "coco":
            yield from _compare(reading, contents, names, model)
    elif form == "voc":
        what = "no classes are given" if names is None else "`classes` is empty"
        error = "AssertionError: CLASSES in `XMLDataset` can not be None."
        effect = stops(BUILD, error) if dataset.major == 2 or names is None else "mmdet finds no box."
        fix = f"write {setting(dataset.major, as_tuple(list(contents.names)))}"
        yield Fault(CLASSES_ABSENT if names is None else classes.CLASSES_EMPTY, "error", what, effect, fix)
    elif names is not None:
        effect = "mmdet labels every category of the file, and has no name for any label."
        if model.has_check_hook:
            effect = stops("in NumClassCheckHook, before the first epoch", "AssertionError")
        fault = classes.empty(dataset, error_if(model.has_check_hook), effect)
        yield fault._replace(fix=f"write {setting(dataset.major, as_tuple(contents.labels))}")
    for name in contents.labels:
        if is_background(name):
            effect = "mmdet has its own background, so this is one more class of object to detect."
            fix = "leave it out of `classes` and of `num_classes`"
            yield Fault(BACKGROUND, "warning", f"{brief(name)} is one of the classes", effect, fix)


def _compare(reading: Reading, contents: Contents, names: Sequence[Any], model: Model) -> Iterator[Fault]:
    dataset, listed = reading.dataset, set(names)
    absent = [name for name in dict.fromkeys(names) if name not in contents.names]
    labelled = set(contents.labels)
    unlisted = [name for name in contents.names if name not in listed and name not in labelled]
    is_coco = dataset.format == "coco"
    harm = _harm(reading, contents, names, model) if is_coco else ""
    if dataset.is_v1 and unlisted and not is_coco:
        harm = "\n" + stops(LOAD, "KeyError")
    near = {**same_but_for_form(unlisted, names), **near_names(unlisted, absent)}
    if near:
        yield _misspelled(dataset, contents, near, harm)
    misspelled = set(near.values())
    absent = [name for name in absent if name not in misspelled]
    unlisted = [name for name in unlisted if name not in near and contents.names[name]]
    if absent and (is_coco or dataset.trains or not _has_labelled_boxes(contents)):
        yield _not_in_data(dataset, contents, absent, "" if near else harm)
    elif harm and not near and is_coco:
        yield _disorder(contents, harm, dataset.major)
    if unlisted and (_has_labelled_boxes(contents) or not (absent or near)):
        yield _unlisted(contents, unlisted, "" if is_coco else harm)


def _misspelled(dataset: Dataset, contents: Contents, near: dict[Any, Any], harm: str) -> Fault:
    pairs = "; ".join(f"{brief(near[name])} is {brief(name)} in the data" for name in list(near)[:3])
    is_whole_class = any(near[name] not in contents.names for name in near if contents.names[name])
    effect = "mmdet compares names exactly, and takes the objects of a name that differs for background."
    fix = "spell them alike" + _class_file_advice(dataset.classes, list(near.values()))
    return Fault(CLASS_SPELLING, error_if(harm or is_whole_class), pairs, effect + harm, fix)


def _not_in_data(dataset: Dataset, contents: Contents, absent: list[Any], harm: str) -> Fault:
    what = f"the data does not have the {'class' if len(absent) == 1 else 'classes'} {quoted(absent)}"
    fix = "correct `classes`" + ", or list every class in each file's `categories`" * (
        dataset.format == "coco"
    )
    fix += _class_file_advice(dataset.classes, absent)
    effect = f"It has {quoted(contents.names) or 'none'}."
    return Fault(CLASS_NOT_IN_DATA, error_if(harm), what, effect + harm, fix)


def _unlisted(contents: Contents, unlisted: list[Any], harm: str) -> Fault:
    boxes = counted(sum(contents.names[name] for name in unlisted), "box")
    effect = "mmdet drops their boxes without a word, so those objects count as background."
    fix = "add them to `classes`, unless they are left out on purpose"
    what = f"`classes` leaves out {quoted(unlisted)}, with {boxes}"
    return Fault(CLASS_UNLISTED, error_if(harm), what, effect + harm, fix)


def _harm(reading: Reading, contents: Contents, names: Sequence[Any], model: Model) -> str:
    """Further lines of an effect, where COCO's labels do not stand for the names at their places."""
    lines = ""
    for label, real in enumerate(contents.labels):
        called = brief(names[label]) if label < len(names) else None
        if called != brief(real) and (contents.boxes[label] or not reading.dataset.trains):
            lines += f"\nLabels follow the file's `categories`: label {label} is {brief(real)}, "
            lines += f"but will be called {called}." if called else "which is past the last class."
            break
    is_scored_by_class = not {"bbox", "segm"}.isdisjoint(reading.dataset.metrics)
    if is_scored_by_class and len(contents.labels) < min(model.classes or len(names), len(names)):
        lines += f"\n{_NO_SUCH_LABEL}"
    return lines


def _disorder(contents: Contents, harm: str, major: int) -> Fault:
    labels = contents.labels
    repeated = [name for name, count in Counter(labels).items() if count > 1]
    if repeated:
        effect = "mmdet gives each of them a label."
        fix = "rename or remove the one that has no annotations, or merge them"
        return Fault(
            CLASS_REPEATED, "error", f"several categories are named {quoted(repeated)}", effect + harm, fix
        )
    what = f"the categories are in the order {as_tuple(labels, 12)}, which is not that of `classes`"
    fix = f"reorder `categories` in every file, or write {setting(major, as_tuple(labels))}"
    return Fault(CLASS_ORDER, "error", what, "The order of `classes` only names the labels." + harm, fix)


def check_agreement(first: Reading, other: Reading) -> None:
    """Report labels that mean one class in the first dataset and another in the other."""
    if (
        first.contents is None
        or other.contents is None
        or first.config_log.has_errors
        or other.config_log.has_errors
    ):
        return
    if first.dataset.kind is None or other.dataset.kind is None:
        return
    for label, (one, two) in enumerate(zip(first.contents.labels, other.contents.labels)):
        if one != two:
            what = f"label {label} is {brief(two)} here, but {brief(one)} in {first.dataset.key}"
            effect = (
                "The model learns both as one class."
                if other.dataset.trains
                else "Detections are scored against the wrong class."
            )
            fix = "use one order everywhere: in `classes`, and in each file's `categories`"
            other.config_log.add(
                Fault(CLASS_ORDER, "error", what, effect, fix, at=classes_place(other.dataset))
            )
            return


def _class_file_advice(given: Any, names: list[Any]) -> str:
    if isinstance(given, str) and any(
        str(name) != str(name).strip(" \t\ufeff\xa0") or not name for name in names
    ):
        return f"; mmdet keeps the blank lines, spaces and byte order mark of {brief(given)}, so remove them"
    return ""
