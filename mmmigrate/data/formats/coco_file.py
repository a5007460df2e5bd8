"""Decodes a COCO file into the few fields that mmdet reads."""

from __future__ import annotations

from typing import Any, List, TypeVar

import msgspec

from mmmigrate.data.faults import brief
from mmmigrate.data.formats import documents
from mmmigrate.data.formats.contents import Request, wrong_format
from mmmigrate.data.formats.documents import Unreadable


class _Missing:
    def __bool__(self) -> bool:
        return False

    def __repr__(self) -> str:
        return "nothing"


MISSING: Any = _Missing()


class ImageEntry(msgspec.Struct, gc=False):
    id: Any = MISSING
    file_name: Any = MISSING
    width: Any = MISSING
    height: Any = MISSING
    coco_url: Any = MISSING
    segm_file: Any = MISSING


class Annotation(msgspec.Struct, gc=False):
    id: Any = MISSING
    image_id: Any = MISSING
    category_id: Any = MISSING
    bbox: Any = MISSING
    area: Any = MISSING
    iscrowd: Any = MISSING
    ignore: Any = MISSING
    segmentation: msgspec.Raw = MISSING
    """Most of a file is polygons, so they stay text. Read this through `mask_of`."""


class Category(msgspec.Struct, gc=False):
    id: Any = MISSING
    name: Any = MISSING


class CocoFile(msgspec.Struct):
    categories: List[Category]  # noqa: UP006  (msgspec evaluates these on Python 3.8.)
    images: List[ImageEntry] = []  # noqa: UP006
    annotations: List[Annotation] = []  # noqa: UP006


Entry = TypeVar("Entry", ImageEntry, Annotation, Category)
_DECODER = msgspec.json.Decoder(CocoFile)
_CONVERT = "convert the annotations to COCO's format"


def mask_of(annotation: Annotation) -> Any:
    mask: Any = annotation.segmentation
    if not isinstance(mask, msgspec.Raw):
        return mask
    try:
        return msgspec.json.decode(mask)
    except (msgspec.MsgspecError, RecursionError):
        return None


def read_coco_file(request: Request) -> CocoFile:
    content = documents.view(request.path, request.log)
    if documents.is_utf8(content):
        try:
            return _DECODER.decode(content)
        except (msgspec.MsgspecError, RecursionError, UnicodeError):
            pass  # Python's parser, which mmdet uses, accepts more (NaN) and says where it fails.
    document = documents.parse_json(bytes(content), request.path, request.log)
    if not isinstance(document, dict):
        error = f"AssertionError: annotation file format {type(document)} not supported"
        what = "the file is not a JSON object with `images`, `annotations` and `categories`"
        wrong_format(request.log, what, error, _CONVERT)
        raise Unreadable
    if "categories" not in document:
        what = f"the file has no `categories`; its keys are {brief(list(document)[:8])}"
        fix = 'add "categories": [{"id": 1, "name": ...}]' if "images" in document else _CONVERT
        wrong_format(request.log, what, "KeyError: 'categories'", fix)
        raise Unreadable
    return CocoFile(
        _entries(request, document, "categories", Category),
        _entries(request, document, "images", ImageEntry),
        _entries(request, document, "annotations", Annotation),
    )


def _entries(request: Request, document: dict[str, Any], key: str, kind: type[Entry]) -> list[Entry]:
    entries = document.pop(key, [])
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        wrong_format(request.log, f"`{key}` is not a list of objects", "TypeError", _CONVERT)
        raise Unreadable
    return [kind(*[entry.get(name, MISSING) for name in kind.__struct_fields__]) for entry in entries]
