"""Follows `CocoDataset` and its kin through a file: its ids, its categories and the images that are kept."""

from __future__ import annotations

import contextlib
from collections import Counter, defaultdict
from operator import attrgetter
from typing import Any, Iterable

from mmmigrate.data.faults import BUILD, EVALUATE, LOAD, Fault, Image, brief, error_if, stops
from mmmigrate.data.formats import contents as common
from mmmigrate.data.formats.coco_boxes import Boxes
from mmmigrate.data.formats.coco_file import MISSING, Annotation, CocoFile, Entry, ImageEntry, read_coco_file
from mmmigrate.data.formats.contents import Contents, Request, bad_value, missing_key
from mmmigrate.data.formats.documents import Unreadable
from mmmigrate.data.formats.masks import check_masks
from mmmigrate.findings import Code

ID_REPEATED = Code("id-repeated", "Two images, annotations or categories have the same id.")
ID_DANGLING = Code("id-dangling", "An annotation names an image or a category that the file does not have.")
ID_TYPE = Code("id-type", "Ids are of mixed types, or of a type or value that evaluation cannot take.")

_LVIS_HOST = "http://images.cocodataset.org/"


def read_coco(request: Request) -> Contents:
    request.progress(f"reading {request.path}", 0, 1)
    file = read_coco_file(request)
    file.categories, _ = _with_key(request, file.categories, "category", "id")
    file.images, _ = _with_key(request, file.images, "image", "id")
    file.annotations, uses = _with_key(request, file.annotations, "annotation", "category_id")
    file.annotations, ids = _with_key(request, file.annotations, "annotation", "id")

    contents = Contents()
    labels = _label_categories(request, file, uses, contents)
    images = _index_images(request, file.images)
    owners = _find_owners(request, file, images)
    _check_annotation_ids(request, file.annotations, ids, images)
    _check_references(request, "category_id", uses, [category.id for category in file.categories])
    del ids

    boxes = Boxes(request, file.annotations, owners, images, labels)
    _filter(request, boxes)
    contents.total, contents.images = len(images), common.subset(request, list(images.values()))
    _check_kept(request, contents.images)
    boxes.count(contents)
    check_masks(boxes)
    common.report_only_ignored(request, contents.images)
    if request.dataset.balanced:
        _collect_categories(boxes)
    return contents


def _with_key(
    request: Request, entries: list[Entry], unit: str, key: str
) -> tuple[list[Entry], Counter[Any]]:
    """The entries that pycocotools can index by `key`, and how often each value occurs."""
    value_of = attrgetter(key)
    try:
        counts = Counter(map(value_of, entries))
        if MISSING not in counts:
            return entries, counts
    except TypeError:
        pass
    usable = []
    for index, entry in enumerate(entries):
        value = value_of(entry)
        if value is MISSING:
            request.log.add(missing_key(unit, key, BUILD), item=f"{unit} at index {index}")
        elif isinstance(value, (list, dict)):
            what, error = f"whose `{key}` is a list or an object", "TypeError: unhashable type"
            fault = bad_value(unit, what, BUILD, error, "make it an integer")
            request.log.add(fault, item=f"{unit} at index {index}", value=value)
        else:
            usable.append(entry)
    return usable, Counter(map(value_of, usable))


def _label_categories(
    request: Request, file: CocoFile, uses: Counter[Any], contents: Contents
) -> dict[Any, int]:
    """Category id -> label. Labels follow the order of the file, not that of `classes`."""
    kind, names = request.dataset.kind, request.names
    takes_all = not names or bool(kind and kind.lvis_classes)
    wanted = names if isinstance(names, str) else set(names or ())
    labels: dict[Any, int] = {}
    seen: dict[Any, Any] = {}
    for category in file.categories:
        name = category.name if isinstance(category.name, (str, int)) else brief(category.name)
        if category.name is MISSING and not takes_all:
            request.log.add(missing_key("category", "name", BUILD), item=f"id {brief(category.id)}")
            raise Unreadable
        if category.id in seen:
            effect = "mmdet gives the boxes of both one label, and leaves another label unused."
            what, fix = "with the id of an earlier one", "give each category its own id"
            fault = Fault(ID_REPEATED, error_if(category.id in labels), what, effect, fix, "category")
            request.log.add(fault, item=f"{brief(seen[category.id])} and {brief(name)}", value=category.id)
        seen[category.id] = name
        contents.names[name] = contents.names.get(name, 0) + uses[category.id]
        if takes_all or (str(name) if isinstance(wanted, str) else name) in wanted:
            labels[category.id] = len(contents.labels)
            contents.labels.append(name)
    _check_sortable(request, "category", labels)
    return labels


def _index_images(request: Request, entries: list[ImageEntry]) -> dict[Any, Image]:
    dataset, log = request.dataset, request.log
    key = "coco_url" if dataset.type == "LVISV1Dataset" else "file_name"
    is_old_lvis = key == "file_name" and bool(dataset.kind and dataset.kind.lvis_classes)
    has_own_maps = dataset.type == "CityscapesDataset" and dataset.major == 2
    images: dict[Any, Image] = {}
    for entry in entries:
        name = getattr(entry, key)
        if not isinstance(name, str):
            fault = bad_value("image", f"whose `{key}` is not text", LOAD, "TypeError", "write the path")
            log.add(
                missing_key("image", key, BUILD) if name is MISSING else fault, item=f"id {brief(entry.id)}"
            )
            name = ""
        elif key == "coco_url":
            name = name.replace(_LVIS_HOST, "")
        elif is_old_lvis and name.startswith("COCO"):
            name = name[-16:]
        if entry.id in images:
            earlier = images[entry.id].name
            effect = "mmdet keeps the last of them, and gives it the boxes of all."
            what, fix = "with the id of an earlier one", "give each image its own id"
            fault = Fault(ID_REPEATED, error_if(earlier != name), what, effect, fix, "image")
            log.add(fault, item=f"{brief(earlier)} and {brief(name)}", value=entry.id)
        image = images[entry.id] = Image(entry.id, name, entry.width, entry.height)
        if has_own_maps:
            image.seg_name = entry.segm_file if isinstance(entry.segm_file, str) else None
        elif dataset.loading.semantic:
            image.seg_name = name.rsplit(".", 1)[0] + dataset.seg_suffix
    _check_sortable(request, "image", images)
    return images


def _find_owners(request: Request, file: CocoFile, images: dict[Any, Image]) -> list[Image]:
    """The image of each annotation. Annotations that have none are reported, and taken out of `file`."""
    with contextlib.suppress(KeyError, TypeError):
        return [images[one.image_id] for one in file.annotations]
    annotations, image_ids = _with_key(request, file.annotations, "annotation", "image_id")
    _check_references(request, "image_id", image_ids, images)
    file.annotations = [one for one in annotations if one.image_id in images]
    return [images[one.image_id] for one in file.annotations]


def _check_sortable(request: Request, unit: str, ids: Iterable[Any]) -> None:
    kinds = {int if isinstance(one, (int, float)) else type(one): one for one in ids}
    if len(kinds) > 1:
        scored = request.dataset.metrics
        error = "TypeError: '<' not supported between instances of 'str' and 'int'"
        effect = stops(EVALUATE, error) if scored else "Training takes them, but evaluation would stop."
        what, fix = f"the {unit} ids are of mixed types", "make every id an integer"
        request.log.add(Fault(ID_TYPE, error_if(scored), what, effect, fix), value=list(kinds.values()))


def _check_annotation_ids(
    request: Request, annotations: list[Annotation], ids: Counter[Any], images: dict[Any, Image]
) -> None:
    dataset = request.dataset
    if max(ids.values(), default=0) > 1:
        effect = stops(BUILD, f"AssertionError: Annotation ids in {request.path!r} are not unique!")
        if dataset.is_v1 or (dataset.major == 2 and dataset.kind and dataset.kind.lvis_classes):
            effect = "mmdet uses the last of them in the place of each."
        what, fix = "with the id of an earlier one", "number the annotations from 1 through the whole file"
        fault, seen = Fault(ID_REPEATED, "error", what, effect, fix, "annotation"), set()
        for annotation in annotations:
            if annotation.id in seen:
                request.log.add(fault, images[annotation.image_id], f"id {brief(annotation.id)}")
            seen.add(annotation.id)
    if not dataset.metrics:
        return
    if 0 in ids:
        effect = "pycocotools takes a match with id 0 for no match, so the AP comes out too low."
        fault = Fault(ID_TYPE, "warning", "an annotation has the id 0", effect, "number them from 1")
        request.log.add(fault)
    for one in ids:
        if isinstance(one, str) and not one.strip().replace(".", "", 1).lstrip("-").isdigit():
            effect = stops(EVALUATE, "ValueError: could not convert string to float")
            what, fix = "whose id is not a number", "number the annotations from 1"
            request.log.add(Fault(ID_TYPE, "error", what, effect, fix, "annotation"), value=one)


def _check_references(request: Request, key: str, uses: Counter[Any], known: Iterable[Any]) -> None:
    dangling = uses.keys() - known
    spelled = {str(one) for one in known} if dangling else set()
    crashes = request.dataset.is_v1 and key == "category_id" and request.dataset.trains
    effect = stops(LOAD, "KeyError") if crashes else "mmdet drops them without a word."
    target = key.split("_")[0]
    for value in filter(dangling.__contains__, uses):
        if str(value) in spelled:
            code, what = ID_TYPE, f"whose `{key}` is text where the {target}'s id is a number, or the reverse"
            fix = "make every id an integer"
        else:
            code, what = ID_DANGLING, f"whose `{key}` is the id of no {target}"
            fix = f"correct `{key}`, or add the {target}"
        fault = Fault(code, error_if(crashes), what, effect, fix, "annotation")
        request.log.add(fault, item=key, value=value, count=uses[value])


def _filter(request: Request, boxes: Boxes) -> None:
    dataset, labels = request.dataset, boxes.labels
    annotated = None
    if dataset.drops_empty:
        annotated = {
            image for one, image in zip(boxes.annotations, boxes.owners) if one.category_id in labels
        }
        if dataset.type == "CityscapesDataset":
            annotated &= {
                image
                for one, image in zip(boxes.annotations, boxes.owners)
                if not one.iscrowd and (dataset.major == 2 or boxes.is_instance(one))
            }
    for image in boxes.images.values():
        is_empty = annotated is not None and image not in annotated
        if image.width is MISSING or image.height is MISSING:
            if dataset.major == 3 or not (is_empty or dataset.test_mode) or "segm" in dataset.metrics:
                key = "width" if image.width is MISSING else "height"
                request.log.add(missing_key("image", key, BUILD), image)
        elif not is_empty:
            common.filter_by_size(request, image)
        if is_empty:
            common.drop_empty(request, image)


def _check_kept(request: Request, images: list[Image]) -> None:
    dataset = request.dataset
    if dataset.type == "CityscapesDataset" and dataset.major == 2 and not dataset.test_mode:
        for image in images:
            if image.seg_name is None:
                request.log.add(missing_key("image", "segm_file", LOAD), image)
    if dataset.trains and dataset.min_size is None:
        for image in images:
            if image.width is None or image.height is None:
                common.report_size(request, image, "in AspectRatioBatchSampler")


def _collect_categories(boxes: Boxes) -> None:
    found = defaultdict(set)
    for annotation in boxes.annotations:
        if boxes.request.dataset.major == 2:
            found[annotation.image_id].add(annotation.category_id)
        elif boxes.is_instance(annotation):
            found[annotation.image_id].add(boxes.labels[annotation.category_id])
    for image in boxes.images.values():
        image.categories = frozenset(found[image.id])
