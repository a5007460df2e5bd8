"""Follows `CustomDataset` (2.x) and `BaseDetDataset` (3.x) through mmdet's own annotation format."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Iterator

from mmmigrate.data.faults import BUILD, EVALUATE, LOAD, Corners, Fault, Image, error_if, stops
from mmmigrate.data.formats import boxes, documents
from mmmigrate.data.formats import contents as common
from mmmigrate.data.formats.contents import NOT_CHECKED, Contents, Request, bad_value, is_size, missing_key
from mmmigrate.data.formats.documents import BROKEN_FILE, Unreadable, unreadable
from mmmigrate.data.formats.pickles import Array, unpickle
from mmmigrate.findings import TOO_LARGE, Code
from mmmigrate.unpickle import ForbiddenName

LISTS_FOR_ARRAYS = Code("lists-for-arrays", "CustomDataset needs numpy arrays, and the file gives lists.")


def read_middle(request: Request) -> Contents:
    request.progress(f"reading {request.path}", 0, 1)
    content = documents.read(request.path, documents.MAX_ANNOTATION_BYTES, request.log)
    entries, names = _entries(request, _load(request, content))
    reader = _EntryReader(request, Contents(len(entries), labels=list(request.names or names)), len(content))
    images = [reader.image(entry, index) for index, entry in enumerate(entries)]
    return common.gather(request, reader.contents, images, reader.used)


def _load(request: Request, content: bytes) -> Any:
    log, extension = request.log, request.path.split(".")[-1]
    if extension == "json":
        return documents.parse_json(content, request.path, log)
    if extension in ("yaml", "yml"):
        raise unreadable(log, Fault(NOT_CHECKED, "note", "YAML annotations are not read", "", None))
    if extension not in ("pkl", "pickle"):
        what = "the name of the file ends in none of .pkl, .pickle, .json and .yaml"
        common.wrong_format(log, what, f"TypeError: Unsupported format: {extension}", "rename or convert it")
        raise Unreadable
    try:
        return unpickle(content)
    except ForbiddenName as error:
        what = f"the pickle is not read, since it holds {error}"
        effect = "mmdet unpickles it freely, which runs whatever code it names."
        fix = "keep to dicts, lists, numbers, text and numpy arrays"
        raise unreadable(log, Fault(NOT_CHECKED, "warning", what, effect, fix)) from None
    except (OverflowError, MemoryError, RecursionError) as error:
        raise TOO_LARGE.refusal(f"the pickle is past a limit: {error}", request.path) from None
    except Exception:  # A damaged pickle fails in any way.
        effect = stops(BUILD, "UnpicklingError or EOFError")
        what, fix = "the pickle is damaged or cut off", "write or copy it again"
        raise unreadable(log, Fault(BROKEN_FILE, "error", what, effect, fix)) from None


def _entries(request: Request, document: Any) -> tuple[list[dict[Any, Any]], list[Any]]:
    """The entry of each image, and the class names that the file itself gives."""
    entries, names = document, None
    what, error = "a list with one dict for each image", "TypeError"
    if request.dataset.major == 3:
        what = "a dict with `metainfo` and a `data_list` of dicts"
        error = "ValueError: Annotation must have data_list and metainfo keys, or a TypeError"
        metainfo = document.get("metainfo") if isinstance(document, dict) else None
        entries, names = (
            (document.get("data_list"), metainfo.get("classes")) if isinstance(metainfo, dict) else (0, 0)
        )
    if not isinstance(entries, (list, tuple)) or not all(isinstance(entry, dict) for entry in entries):
        is_coco = isinstance(document, dict) and "images" in document
        fix = "use type='CocoDataset'" if is_coco else "convert the annotations to that form"
        common.wrong_format(request.log, f"the file is not {what}", error, fix)
        raise Unreadable
    is_named = isinstance(names, (list, tuple)) and all(isinstance(name, str) for name in names)
    return list(entries), list(names) if is_named and names else []


@dataclass
class _EntryReader:
    request: Request
    contents: Contents
    allowance: int
    """A pickle can name one list many times, and so hold far more boxes than bytes."""
    used: dict[Image, list[tuple[int, Corners]]] = field(default_factory=dict)

    def image(self, entry: dict[Any, Any], index: int) -> Image:
        dataset, log = self.request.dataset, self.request.log
        name_key = "filename" if dataset.major == 2 else "img_path"
        name = entry.get(name_key)
        image = Image(index, name if isinstance(name, str) else "", entry.get("width"), entry.get("height"))
        needed = [name_key, *("width", "height") * dataset.trains, *["ann"] * (dataset.major == 2)]
        absent = [key for key in (*needed, *(dataset.cfg.dict_at("data_prefix") or ())) if key not in entry]
        for key in dict.fromkeys(absent):
            log.add(missing_key("image", key, f"{BUILD}, or {LOAD}"), item=f"entry {index}")
        if absent:
            return image
        if not image.name:
            fault = bad_value("image", f"whose `{name_key}` is not text", LOAD, "TypeError", "write the path")
            log.add(fault, item=f"entry {index}")
        if dataset.major == 2:
            common.filter_by_size(self.request, image)
        if image.kept and (dataset.major == 2 or dataset.loading.boxes):
            labels = set()
            for box, label, is_ignored in (self._arrays if dataset.major == 2 else self._instances)(
                entry, image
            ):
                self.allowance -= 1
                if self._take(image, box, label, is_ignored):
                    labels.add(label)
            image.categories = frozenset(labels)
        if self.allowance < 0:
            raise TOO_LARGE.refusal("the pickle holds more boxes than bytes", self.request.path)
        return image

    def _arrays(self, entry: dict[Any, Any], image: Image) -> Iterator[tuple[Any, Any, bool]]:
        dataset, log = self.request.dataset, self.request.log
        when, ann = EVALUATE if dataset.test_mode else LOAD, entry["ann"]
        keys = ["bboxes", "labels", *["masks"] * (dataset.loading.masks and not dataset.test_mode)]
        absent = [key for key in keys if not isinstance(ann, dict) or key not in ann]
        if absent:
            log.add(missing_key("image", absent[0], when, f"add `{absent[0]}` to each image's `ann`"), image)
            return
        if dataset.loading.semantic and isinstance(ann.get("seg_map"), str):
            image.seg_name = ann["seg_map"]
        corners, labels = (one.rows() if isinstance(one, Array) else one for one in map(ann.get, keys[:2]))
        is_flat = isinstance(ann["bboxes"], Array) and ann["bboxes"].shape[1:] != (4,)
        if (
            not (isinstance(corners, list) and isinstance(labels, list))
            or len(corners) != len(labels)
            or is_flat
        ):
            what = "whose `bboxes` and `labels` do not have the shapes (n, 4) and (n,)"
            fault = bad_value(
                "image", what, when, "ValueError or IndexError", "use np.zeros((0, 4)) for no box"
            )
            log.add(fault, image, value=(ann["bboxes"], ann["labels"]))
            return
        if not (isinstance(ann["bboxes"], Array) and isinstance(ann["labels"], Array)):
            log.add(self._lists(bool(corners)), image)
        elif labels and dataset.trains and ann["labels"].dtype.name != "i8":
            error = "RuntimeError: Index put requires the source and destination dtypes match"
            log.add(
                bad_value("image", "whose `labels` are not int64", "in the head", error, "use np.int64"),
                image,
            )
        yield from ((box, label, False) for box, label in zip(corners, labels))

    def _lists(self, has_boxes: bool) -> Fault:
        dataset = self.request.dataset
        effect = (
            "The stock pipeline takes them, but the boxes become float64, at which two-stage detectors stop."
        )
        if dataset.test_mode:
            effect = stops(EVALUATE, "TypeError: list indices must be integers or slices, not tuple")
        elif dataset.balanced or not has_boxes:
            effect = stops(f"{BUILD}, or {LOAD}", "AttributeError or ValueError")
        severity = error_if(dataset.test_mode or dataset.balanced or not has_boxes)
        fix = "write a pickle with float32 `bboxes` and int64 `labels`, or convert to COCO's format"
        return Fault(LISTS_FOR_ARRAYS, severity, "whose boxes or labels are lists", effect, fix, "image")

    def _instances(self, entry: dict[Any, Any], image: Image) -> Iterator[tuple[Any, Any, bool]]:
        dataset, instances = self.request.dataset, entry.get("instances", [])
        keys = ["bbox", "bbox_label", "ignore_flag", *["mask"] * dataset.loading.masks]
        if dataset.balanced and "instances" not in entry:
            self.request.log.add(missing_key("image", "instances", BUILD), image)
        for instance in instances if isinstance(instances, (list, tuple)) else [{}]:
            absent = [key for key in keys if not isinstance(instance, dict) or key not in instance]
            if absent:
                self.allowance -= 1
                self.request.log.add(missing_key("instance", absent[0], LOAD), image)
            else:
                box = instance["bbox"]
                corners = box.rows() if isinstance(box, Array) else box
                yield corners, instance["bbox_label"], bool(instance["ignore_flag"])

    def _take(self, image: Image, box: Any, label: Any, is_ignored: bool) -> bool:
        log = self.request.log
        is_box = isinstance(box, (list, tuple)) and len(box) == 4
        if not (is_box and all(is_size(value) and not abs(value) > 1e300 for value in box)):
            fault = bad_value(
                "box", "not of four finite numbers", LOAD, "TypeError or ValueError", "write x1, y1, x2, y2"
            )
            log.add(fault, image, value=box)
            return False
        if not (is_size(label) and 0 <= label < 2**31):
            fix = "count labels from 0"
            log.add(
                bad_value("box", "whose label is no index", "in the loss", "RuntimeError", fix),
                image,
                value=label,
            )
            return False
        x1, y1, x2, y2 = box
        if is_ignored:
            image.ignored = x1, y1, x2, y2
            return True
        flaw = boxes.flaw((x1, y1, x2, y2), image)
        if flaw is boxes.NEGATIVE:
            flaw = flaw._replace(fix="write the corners x1, y1, x2, y2, not a width and height")
        if flaw:
            log.add(
                boxes.unfiltered(flaw, self.request.dataset), image, value=list(box), box=(x1, y1, x2, y2)
            )
        image.box = x1, y1, x2 - x1, y2 - y1
        self.used.setdefault(image, []).append((int(label), (x1, y1, x2, y2)))
        return True
