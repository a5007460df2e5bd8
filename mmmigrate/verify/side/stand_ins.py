"""Annotation files that stand in for a config's: cut where those are long, drawn where they are absent."""

from __future__ import annotations

import json
import os
import random
from typing import Any, Iterator, Sequence

import cv2
import numpy as np

from mmmigrate.verify.side.job import Job, read_json, write_json
from mmmigrate.verify.side.settings import data_of, dicts_in, is_v3, type_name

_MOST_IMAGES = dict(train=200, val=4, test=4)
_DRAWN_IMAGES, _DRAWN_OBJECTS = 4, 3
_VOC_OBJECT = "<object><name>{}</name><difficult>0</difficult><bndbox>{}</bndbox></object>"


def make_stand_ins(cfg: Any, job: Job) -> dict[str, Any]:
    """`files` maps each path to its stand-in, and `cut` and `drawn` list the paths of each kind."""
    made: dict[str, Any] = dict(files={}, cut=[], drawn=[])
    seen = set()
    for split in ("val", "train", "test"):  # A file that several splits read is cut for the first.
        for dataset, path, prefix in _annotation_files(cfg, split):
            if path in seen or not path.endswith((".json", ".txt")):
                continue
            seen.add(path)
            other = os.path.join(job.exchange, f"{len(seen)}-{os.path.basename(path)}")
            most = 2 if job.is_large and split != "train" else _MOST_IMAGES[split]
            heights = [480 - 56 * (index % 2) * (not job.has_one_size) for index in range(_DRAWN_IMAGES)]
            kind = _stand_in(dataset, path, prefix, other, most, is_v3(cfg), heights[:most])
            if kind:
                made["files"][path] = other
                made[kind].append(path)
    return made


def _annotation_files(cfg: Any, split: str) -> Iterator[tuple[Any, str, str]]:
    for dataset in dicts_in(data_of(cfg, split)):
        paths, root = dataset.get("ann_file") or [], dataset.get("data_root") or ""
        prefixes = dataset.get("img_prefix") or (dataset.get("data_prefix") or {}).get("img") or ""
        for index, path in enumerate([paths] if isinstance(paths, str) else paths):
            prefix = prefixes[index] if isinstance(prefixes, (list, tuple)) else prefixes
            prefix = prefix if isinstance(prefix, str) else ""  # An own dataset may choose among folders.
            yield dataset, os.path.normpath(os.path.join(root, path)), os.path.join(root, prefix)
        # An own dataset may read further ones. They are never cut, since it may look its images up in them.
        for key, path in dataset.items():
            is_other = str(key).endswith("_ann_file") and isinstance(path, str)
            if is_other and not any(os.path.isfile(os.path.join(up, path)) for up in ("", root)):
                yield dataset, os.path.normpath(path), ""


def _stand_in(
    dataset: Any, path: str, prefix: str, other: str, most: int, is_new: bool, heights: list[int]
) -> str | None:
    is_coco = path.endswith(".json")
    if not os.path.isfile(path):
        names = _classes(dataset, is_new)
        categories = [dict(id=number, name=name, frequency="f") for number, name in enumerate(names, 1)]
        _draw_coco(other, categories, heights) if is_coco else _draw_voc(other, names, heights)
        return "drawn"
    if not is_coco:
        with open(path, "rb") as file:
            lines = file.readlines()
        if len(lines) <= most or any(len(line.split()) > 1 or line.startswith(b"#") for line in lines):
            return None  # Only a list of names can be cut anywhere.
        with open(other, "wb") as file:
            file.writelines(lines[:most])
        return "cut"
    content = read_json(path)
    if not isinstance(content, dict) or not content.get("images") or "categories" not in content:
        return None
    if prefix and not os.path.isdir(prefix):
        _draw_coco(other, content["categories"], heights)
        return "drawn"
    if len(content["images"]) <= most:
        return None
    write_json(other, _cut(content, most))
    return "cut"


def _cut(content: dict[str, Any], most: int) -> dict[str, Any]:
    """The first images that have objects, and one that has none."""
    annotations = content.get("annotations", [])
    used = {one["image_id"] for one in annotations}
    empty = [image["id"] for image in content["images"] if image["id"] not in used]
    full = [image["id"] for image in content["images"] if image["id"] in used]
    first = max(most - 1, 2)
    kept = set([*full[:first], *empty[:1], *full[first:], *empty[1:]][:most])
    images = [image for image in content["images"] if image["id"] in kept]
    return dict(content, images=images, annotations=[one for one in annotations if one["image_id"] in kept])


def _classes(dataset: Any, is_new: bool) -> Sequence[str]:
    import mmdet.datasets

    given = dataset.get("classes") or (dataset.get("metainfo") or {}).get("classes")
    if isinstance(given, str):
        with open(given, encoding="utf-8") as file:
            return file.read().splitlines()
    holder = __import__("mmdet.registry").registry if is_new else mmdet.datasets
    registry = getattr(holder, "DATASETS", vars(holder))  # 0.6 has none.
    kind = registry.get(type_name(dataset)) or mmdet.datasets.CocoDataset
    return list(given or (kind.METAINFO.get("classes") if is_new else kind.CLASSES) or ["object"])


def _pictures(stem: str, classes: int, heights: list[int]) -> Iterator[tuple[str, int, int, list[Any]]]:
    """Each file without its suffix, its width and height, and its objects' labels and boxes."""
    chance, (folder, name) = random.Random(0), os.path.split(stem)
    stem = os.path.join(folder, f"drawn-{name.partition('-')[0]}")
    width = 640
    for index, height in enumerate(heights):
        coarse = np.random.RandomState(index).randint(60, 200, (12, 16, 3)).astype(np.uint8)
        grain = np.random.RandomState(index).randint(0, 24, (height, width, 3)).astype(np.uint8)
        image, objects = cv2.resize(coarse, (width, height)) + grain, []
        label_map = np.zeros((height, width), np.uint8)
        for number in range(_DRAWN_OBJECTS):
            label, w, h = (index + number) % classes, chance.randint(70, 260), chance.randint(70, 220)
            x, y = chance.randint(1, width - w - 1), chance.randint(1, height - h - 1)
            image[y : y + h, x : x + w] = grain[:h, :w] + np.uint8(
                [label * step % 230 for step in (97, 57, 171)]
            )
            label_map[y : y + h, x : x + w] = min(label, 254)
            objects.append((label, [x, y, w, h]))
        cv2.imwrite(f"{stem}-{index}.png", label_map)  # For a semantic head.
        cv2.imwrite(f"{stem}-{index}.jpg", image)
        yield f"{stem}-{index}", width, height, objects


def _draw_coco(path: str, categories: list[Any], heights: list[int]) -> None:
    # A whole path is kept as it is when a dataset joins it to its folder of images.
    images: list[Any] = []
    annotations: list[Any] = []
    for stem, width, height, objects in _pictures(path, len(categories), heights):
        image = dict(id=len(images) + 1, file_name=f"{stem}.jpg", width=width, height=height)
        # The rest is for LVIS.
        images.append(
            dict(image, coco_url=f"{stem}.jpg", neg_category_ids=[], not_exhaustive_category_ids=[])
        )
        for label, (x, y, w, h) in objects:
            # Early releases scale a polygon in place, which whole numbers do not bear.
            outline = [list(map(float, (x, y, x + w, y, x + w, y + h, x, y + h)))]
            one = dict(bbox=[x, y, w, h], area=w * h, segmentation=outline, iscrowd=0, image_id=len(images))
            annotations.append(dict(one, id=len(annotations) + 1, category_id=categories[label]["id"]))
    with open(path, "w") as file:
        json.dump(dict(info={}, images=images, annotations=annotations, categories=categories), file)


def _draw_voc(path: str, names: Sequence[str], heights: list[int]) -> None:
    from xml.sax.saxutils import escape

    with open(path, "w", encoding="utf-8") as listing:
        for stem, width, height, objects in _pictures(path, len(names), heights):
            text = f"<size><width>{width}</width><height>{height}</height></size>"
            for label, (x, y, w, h) in objects:
                corners = dict(xmin=x, ymin=y, xmax=x + w, ymax=y + h)
                box = "".join(f"<{key}>{value}</{key}>" for key, value in corners.items())
                text += _VOC_OBJECT.format(escape(names[label]), box)
            with open(f"{stem}.xml", "w", encoding="utf-8") as file:
                file.write(f"<annotation>{text}</annotation>")
            listing.write(f"{stem}\n")
