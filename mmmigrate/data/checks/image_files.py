"""Holds the image files against what the annotations say of them."""

from __future__ import annotations

import filecmp
import os
from collections import Counter
from typing import Dict, Iterator, Sequence

from mmmigrate.data.checks.semantic_maps import check_semantic_maps
from mmmigrate.data.faults import LOAD, Corners, Fault, Image, Log, brief, error_if, stops
from mmmigrate.data.formats.contents import Request, is_size
from mmmigrate.data.formats.image_headers import Header, read_headers
from mmmigrate.data.locate import BACKSLASHES, EXTENSION, Cause, Finder
from mmmigrate.data.specs import Dataset
from mmmigrate.findings import Code

IMAGE_MISSING = Code("image-missing", "An image or a semantic map is not where mmdet will look for it.")
IMAGE_BROKEN = Code(
    "image-unreadable", "An image file is empty, cut off or in a format that OpenCV cannot read."
)
IMAGE_SIZE = Code("image-size-differs", "An image's size is not the one in its annotation.")
EXIF_ROTATION = Code("exif-rotation", "mmdet turns an image as its EXIF says, and does not turn the boxes.")
SHARED_IMAGES = Code("images-in-train-and-val", "The same image is used for training and for evaluation.")

Digests = Dict[Image, int]

_NOT_FOUND = stops(LOAD, "FileNotFoundError: [Errno 2] No such file or directory")
_AGAIN = "copy or convert them again, or remove them from the annotations"
_NO_IMAGE = {
    2: stops(LOAD, "AttributeError: 'NoneType' object has no attribute 'shape'"),
    3: stops(LOAD, "AssertionError: failed to load image"),
}
_BROKEN = {
    "empty": Fault(
        IMAGE_BROKEN, "error", "of no bytes", stops(LOAD, "cv2.error: !buf.empty()"), _AGAIN, "image"
    ),
    "unreadable": Fault(IMAGE_BROKEN, "error", "that OpenCV cannot read", "", _AGAIN, "image"),
    "cut off": Fault(IMAGE_BROKEN, "error", "cut off or damaged", "", _AGAIN, "image"),
    "part missing": Fault(
        IMAGE_BROKEN,
        "warning",
        "cut off after the JPEG header",
        "OpenCV 4.10 makes up the missing part without a word; other builds refuse the file.",
        _AGAIN,
        "image",
    ),
}


def path_of(dataset: Dataset, image: Image) -> str:
    return os.path.join(dataset.img_prefix, image.name)


def check_images(request: Request, images: Sequence[Image], finder: Finder) -> Digests:
    """Report the faults of the files, and give a digest of each file that is there."""
    dataset, log = request.dataset, request.log
    images = [image for image in dict.fromkeys(images) if image.name]
    paths = [path_of(dataset, image) for image in images]
    digests, missing = {}, []
    label = f"reading the images in {dataset.img_prefix or '.'}"
    headers = read_headers(paths, lambda done: request.progress(label, done, len(paths)))
    for header, image in zip(headers, images):
        if header.state == "missing":
            missing.append(image)
        elif header.state in _BROKEN:
            fault = _BROKEN[header.state]
            log.add(fault._replace(effect=fault.effect or _NO_IMAGE[dataset.major]), image)
        elif header.state == "fine":
            digests[image] = header.digest
            if header.orientation != 1 or header.width != image.width or header.height != image.height:
                _compare(dataset, image, header, log)
    _report_missing(request, missing, len(images), finder)
    if dataset.loading.semantic and dataset.seg_prefix is not None:
        fix = "add the maps, or correct their prefix or suffix"
        fault = Fault(IMAGE_MISSING, "error", "missing", _NOT_FOUND, fix, "semantic map")
        for path in (os.path.join(dataset.seg_prefix, image.seg_name) for image in images if image.seg_name):
            if not os.path.isfile(path):
                log.add(fault, value=path)
        check_semantic_maps(dataset, images, log)
    return digests


def _compare(dataset: Dataset, image: Image, header: Header, log: Log) -> None:
    if not (is_size(image.width) and is_size(image.height)):
        return
    stated, stored = (image.width, image.height), (header.width, header.height)
    orientation = header.orientation if dataset.loading.obeys_exif else 1
    loaded = stored[::-1] if orientation >= 5 else stored
    fix = "apply the rotation to the pixels or drop the tag, whichever fits the boxes"
    if stated == stored != loaded:
        what = "that EXIF turns, but annotated at the size before turning"
        effect = "mmdet turns the pixels and not the boxes, which then lie in the wrong place."
        fix += ", or set color_type='color_ignore_orientation' in LoadImageFromFile"
        fault = Fault(EXIF_ROTATION, "error", what, effect, fix, "image")
        log.add(fault, image, value=f"orientation {orientation}", box=_sample(image))
    elif stated != loaded:
        # 2.x draws polygons at the annotation's size, 3.x at the file's.
        breaks_masks = dataset.loading.masks and image.box and (dataset.major == 2 or image.rle)
        effect = "mmdet uses the boxes as they are: if they were drawn at the other size, they are misplaced."
        if breaks_masks:
            effect = (
                "mmdet makes masks at the annotation's size, so they miss their boxes or stop the pipeline."
            )
        fix = "correct `width` and `height`, and scale the boxes if the image was resized"
        fault = Fault(IMAGE_SIZE, error_if(breaks_masks), "not of the annotated size", effect, fix, "image")
        sizes = "{} x {} on disk, {} x {} annotated".format(*loaded, *map(brief, stated))
        log.add(fault, image, value=sizes, box=_sample(image))
    elif orientation != 1 and loaded == stored:
        what = "that EXIF turns or mirrors without a change of size"
        effect = "mmdet turns the pixels and not the boxes: they fit only if the labelling tool did the same."
        fault = Fault(EXIF_ROTATION, "warning", what, effect, fix, "image")
        log.add(fault, image, value=f"orientation {orientation}", box=_sample(image))


def _sample(image: Image) -> Corners | None:
    if image.box is None:
        return None
    x, y, w, h = map(float, image.box)
    return x, y, x + w, y + h


def _report_missing(request: Request, missing: list[Image], total: int, finder: Finder) -> None:
    dataset, absent = request.dataset, None
    for image in missing:
        path = path_of(dataset, image)
        cause = finder.misspelling(path)
        if cause is EXTENSION and dataset.format == "voc":
            cause = cause._replace(fix="convert or rename them: this dataset type opens only '<id>.jpg'")
        if cause is None:
            absent = absent or Cause("missing", _where(dataset, image, len(missing) == total, finder))
            cause = absent
        request.log.add(Fault(IMAGE_MISSING, "error", cause.what, _NOT_FOUND, cause.fix, "image"), value=path)


def _where(dataset: Dataset, image: Image, is_every_image: bool, finder: Finder) -> str:
    """How to reach this image, and with it probably the others."""
    key, fallback = dataset.prefix_key, "add the files, or remove them from the annotations"
    directory = finder.working_directory(path_of(dataset, image), dataset.ann_file or "")
    if directory:
        return directory
    near = [dataset.img_prefix, os.path.dirname(dataset.ann_file or "")]
    name = image.name.replace("\\", "/")
    folder = finder.folder_with(name, near)
    if folder is not None and is_every_image:
        root = dataset.cfg.get("data_root")
        prefix = os.path.relpath(folder, root) if root and isinstance(root, str) else folder
        prefix = brief("" if prefix == "." else os.path.join(prefix, ""))
        also = f", and {BACKSLASHES.fix}" if name != image.name else ""
        if dataset.major == 2:
            return f"set {key}={prefix}{also}"
        return f"set {key}=dict({dataset.prefix_entry}={prefix}){also}"
    folder = finder.folder_with(os.path.basename(name), near)
    if folder is not None:
        found = brief(os.path.join(folder, os.path.basename(name)))
        return (
            f"there is {found}: if that is meant, make `{key}` and the names in the annotations add up to it"
        )
    return f"correct `{key}`, or add the files" if is_every_image else fallback


def check_overlap(train: tuple[Dataset, Digests], val: tuple[Dataset, Digests], log: Log) -> None:
    effect = "Evaluation then measures what the model has seen, and comes out too high."
    fault = Fault(
        SHARED_IMAGES, "warning", f"also in {train[0].key}", effect, "keep each in one split", "image"
    )
    for image, twin in _twins(train, val):
        log.add(fault, image, value=twin)


def _twins(train: tuple[Dataset, Digests], val: tuple[Dataset, Digests]) -> Iterator[tuple[Image, str]]:
    (trained, in_train), (scored, in_val) = train, val
    wanted = set(in_val.values())
    candidates = {image: digest for image, digest in in_train.items() if digest in wanted}
    if not candidates:
        return
    folder, other = os.path.realpath(trained.img_prefix), os.path.realpath(scored.img_prefix)
    names = {image.name.rpartition("/")[2] for image in in_val}
    namesakes = [image for image in candidates if image.name.rpartition("/")[2] in names]
    by_path = {os.path.normpath(os.path.join(folder, image.name)): image for image in namesakes}
    by_digest = {digest: image for image, digest in candidates.items()}
    counts = Counter(candidates.values())
    for image, digest in in_val.items():
        twin = by_path.get(os.path.normpath(os.path.join(other, image.name)))
        # Content that recurs within the training set is a placeholder, such as a blank frame.
        if twin is None and counts[digest] == 1:
            is_copy = filecmp.cmp(path_of(trained, by_digest[digest]), path_of(scored, image), shallow=False)
            twin = by_digest[digest] if is_copy else None
        if twin:
            yield image, path_of(trained, twin)
