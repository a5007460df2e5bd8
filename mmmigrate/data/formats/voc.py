"""Follows `XMLDataset` and `VOCDataset` through a list of ids and their XML files."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from typing import Any
from xml.etree import ElementTree
from xml.parsers import expat

from mmmigrate.data.faults import BUILD, EVALUATE, LOAD, Corners, Fault, Image, brief, stops
from mmmigrate.data.formats import boxes, documents
from mmmigrate.data.formats import contents as common
from mmmigrate.data.formats.contents import BAD_VALUE, KEY_MISSING, Contents, Request
from mmmigrate.data.formats.documents import BROKEN_FILE, Unreadable
from mmmigrate.data.formats.image_headers import read_header
from mmmigrate.data.locate import INVISIBLE, Finder
from mmmigrate.data.specs import Dataset
from mmmigrate.findings import TOO_LARGE, Code, Place

XML_MISSING = Code("xml-missing", "A line of a VOC list names no XML file.")
XML_DEFAULT = Code("xml-default", "A VOC file lacks `size` or `difficult`, which mmdet makes up for.")
LISTED_TWICE = Code("listed-twice", "A VOC list names an image more than once.")
BOX_FILTERED = Code("box-filtered", "Boxes under the smallest size of the dataset are ignored in training.")

MAX_XML_BYTES = 16 * 2**20
_NO_TEXT = "AttributeError: 'NoneType' object has no attribute 'text'"
_SIDES = ("xmin", "ymin", "xmax", "ymax")
_MALFORMED = (TypeError, ValueError, OverflowError)


def read_voc(request: Request, finder: Finder) -> Contents:
    ids = documents.read_lines(request.path, request.log)
    if ids and ids[0].lstrip(INVISIBLE).startswith(("<", "{", "[")):
        fix = "name a text file with one image id on each line, such as ImageSets/Main/train.txt"
        common.wrong_format(request.log, "`ann_file` is not a list of image ids", "FileNotFoundError", fix)
        raise Unreadable
    reader = _EntryReader(request, finder, Contents(len(ids), labels=list(request.names or ())))
    reader.labels.update({name: label for label, name in enumerate(reader.contents.labels)})
    seen, images = set(), []
    for index, id in enumerate(ids):
        if index % 200 == 0:
            request.progress(f"reading the XML files of {request.path}", index, len(ids))
        if id in seen and id:
            fault = Fault(
                LISTED_TWICE, "warning", "listed again", "mmdet uses them again.", "list each once", "id"
            )
            request.log.add(fault, item=f"line {index + 1}", value=id)
        seen.add(id)
        images.append(reader.image(id, index + 1))
    return common.gather(request, reader.contents, [image for image in images if image], reader.used)


def box_size_key(dataset: Dataset) -> str:
    return "min_size" if dataset.major == 2 else "bbox_min_size"


def _refuse_entities(content: bytes, path: str) -> None:
    def refuse(*_: Any) -> None:
        message = "the XML declares entities, which can expand without bound and are not read"
        raise TOO_LARGE.refusal(message, Place(path, parser.CurrentLineNumber), "remove the DOCTYPE")

    if b"ENTITY" in content.replace(b"\0", b""):
        parser = expat.ParserCreate()
        parser.EntityDeclHandler = refuse
        parser.Parse(content, True)


@dataclass
class _EntryReader:
    request: Request
    finder: Finder
    contents: Contents
    labels: dict[Any, int] = field(default_factory=dict)
    used: dict[Image, list[tuple[int, Corners]]] = field(default_factory=dict)
    advice: str = ""

    def image(self, id: str, line: int) -> Image | None:
        dataset = self.request.dataset
        path = os.path.join(dataset.img_prefix, dataset.subdirs[1], f"{id}.xml")
        if not os.path.isfile(path):
            self._report_missing(id, line, path)
            return None
        root = self._parse(path)
        if root is None:
            return None
        image = Image(id, os.path.join(dataset.subdirs[0], f"{id}.jpg"), None, None)
        has_size = self._read_size(root, image, path)
        objects = self._named_objects(root, path)
        if dataset.drops_empty and not objects and not dataset.is_v1:
            common.drop_empty(self.request, image)
        elif has_size:
            common.filter_by_size(self.request, image)
        image.categories = frozenset(label for _, label in objects)
        for element, label in objects if image.kept or dataset.major == 3 else ():
            self._read_object(element, label, image, path)
        return image

    def _report_missing(self, id: str, line: int, path: str) -> None:
        if not id.strip(INVISIBLE):
            what, fix = "blank", "remove them"
        elif id.startswith("\ufeff"):
            what, fix = "starting with a byte order mark", "save the list as UTF-8 without BOM"
        elif id != id.strip(INVISIBLE):
            what, fix = "with spaces around the id", "remove the spaces"
        elif id.split()[-1] in ("1", "-1", "0") and len(id.split()) == 2:
            what, fix = "with a flag after the id", "use the list for all classes, such as train.txt"
        elif id.lower().endswith((".jpg", ".jpeg", ".png", ".xml")):
            what, fix = "naming a file, not an id", "write each name without folder and extension"
        else:
            cause = self.finder.misspelling(path)
            if not cause and not self.advice:
                self.advice = self.finder.advice(path, self.request.dataset.prefix_key, self.request.path)
            what, fix = (
                (f"whose XML file is {cause.what}", cause.fix) if cause else ("with no XML file", self.advice)
            )
        effect = stops(BUILD, "FileNotFoundError: [Errno 2] No such file or directory")
        self.request.log.add(
            Fault(XML_MISSING, "error", what, effect, fix, "line"), item=f"line {line}", value=path
        )

    def _parse(self, path: str) -> ElementTree.Element | None:
        try:
            content = documents.read(path, MAX_XML_BYTES, self.request.log)
            _refuse_entities(content, path)
            return ElementTree.fromstring(content)
        except Unreadable:
            return None
        except (ElementTree.ParseError, expat.ExpatError, ValueError, LookupError) as error:
            what, fix = (
                "malformed, cut off or wrongly encoded",
                "correct them there; write & as &amp;, in UTF-8",
            )
            fault = Fault(BROKEN_FILE, "error", what, stops(BUILD, error), fix, "XML file")
            self.request.log.add(fault, item=brief(path), value=str(error))
            return None

    def _read_size(self, root: ElementTree.Element, image: Image, path: str) -> bool:
        dataset, size = self.request.dataset, root.find("size")
        if size is not None:
            width, height = (self._integer(size, tag, path, BUILD, "XML file") for tag in ("width", "height"))
            image.width, image.height = width, height
            return width is not None and height is not None
        header = read_header(os.path.join(dataset.img_prefix, image.name))
        if not header.width:
            what, fix = "without `size`, and with no image to measure", "add the image, or the size"
            fault = Fault(KEY_MISSING, "error", what, stops(BUILD, "OSError"), fix, "XML file")
            self.request.log.add(fault, value=path)
            return False
        effect = "mmdet opens each of their images to measure it."
        self.request.log.add(
            Fault(XML_DEFAULT, "note", "without `size`", effect, None, "XML file"), value=path
        )
        turned = header.orientation >= 5
        image.width, image.height = (header.height, header.width) if turned else (header.width, header.height)
        return True

    def _named_objects(self, root: ElementTree.Element, path: str) -> list[tuple[ElementTree.Element, int]]:
        """The objects of the dataset's classes, with their labels."""
        found, names = [], self.contents.names
        for element in root.findall("object"):
            tag = element.find("name")
            if tag is None:
                self._report_absent("name", path, self._when, "object")
                continue
            name = tag.text or ""
            names[name] = names.get(name, 0) + 1
            if self.request.names is None and name not in self.labels:
                self.labels[name] = len(self.labels)
                self.contents.labels.append(name)
            if name in self.labels:
                found.append((element, self.labels[name]))
        return found

    def _read_object(self, element: ElementTree.Element, label: int, image: Image, path: str) -> None:
        dataset, log = self.request.dataset, self.request.log
        difficult: int | None = 0
        if element.find("difficult") is not None or dataset.is_v1:
            difficult = self._integer(element, "difficult", path, self._when, "object")
        else:
            effect = "mmdet takes them as not difficult."
            log.add(Fault(XML_DEFAULT, "note", "without `difficult`", effect, None, "object"), value=path)
        sides = element.find("bndbox")
        if sides is None:
            self._report_absent("bndbox", path, self._when, "object")
            return
        values = [self._integer(sides, tag, path, self._when, "object") for tag in _SIDES]
        if None in values or not image.kept:
            return
        box: Corners = tuple(values)  # type: ignore[assignment]
        width, height = box[2] - box[0], box[3] - box[1]
        is_small = dataset.box_min_size and min(width, height) < dataset.box_min_size
        if is_small and not difficult:
            key = box_size_key(dataset)
            what, effect = (
                f"with a side under `{key}`, which is {dataset.box_min_size}",
                "mmdet ignores them.",
            )
            fault = Fault(BOX_FILTERED, "warning", what, effect, f"to train on them, lower `{key}`", "box")
            log.add(fault, image, value=list(box), box=box)
            self.contents.too_small[self.contents.labels[label]] += 1
        if difficult or is_small:
            image.ignored = box
            return
        flaw = (
            boxes.NORMALISED
            if set(box) <= {0, 1} and "." in sides.findtext("xmax", "")
            else boxes.flaw(box, image)
        )
        if flaw:
            log.add(boxes.unfiltered(flaw, dataset), image, value=list(box), box=box)
        image.box = box[0], box[1], width, height
        self.used.setdefault(image, []).append((label, box))

    @property
    def _when(self) -> str:
        """2.x reads the objects only when it needs them."""
        dataset = self.request.dataset
        return BUILD if dataset.major == 3 else EVALUATE if dataset.test_mode else LOAD

    def _integer(self, parent: ElementTree.Element, tag: str, path: str, when: str, unit: str) -> int | None:
        element = parent.find(tag)
        if element is None:
            self._report_absent(tag, path, when, unit)
            return None
        text: Any = element.text
        try:
            value = int(float(text)) if tag in _SIDES else int(text)
            float(value)
        except _MALFORMED as error:
            kind = "a number" if tag in _SIDES else "a whole number"
            fault = Fault(
                BAD_VALUE, "error", f"whose `{tag}` is not {kind}", stops(when, error), f"write {kind}", unit
            )
            self.request.log.add(fault, item=brief(path), value=text)
            return None
        return value

    def _report_absent(self, tag: str, path: str, when: str, unit: str) -> None:
        fault = Fault(KEY_MISSING, "error", f"without `{tag}`", stops(when, _NO_TEXT), f"add <{tag}>", unit)
        self.request.log.add(fault, value=path)
