"""The images that are predicted on, and the pictures of what was found in them."""

from __future__ import annotations

import io
import os
from pathlib import Path
from typing import Collection, Mapping

from PIL import Image, ImageDraw, ImageOps

from mmmigrate.files import CANNOT_READ, refuse_overwriting, write_files
from mmmigrate.findings import Code, PathLike
from mmmigrate.verify.detections import Detections

NO_IMAGES = Code("no-images", "`verify` cannot find the images that it is to predict on.")

_SUFFIXES = (".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp")
_COLOURS = ("#e6194b", "#3cb44b", "#4363d8", "#f58231", "#911eb4", "#008080", "#f032e6", "#9a6324")
_MOST_DRAWN = 30
_TITLE_HEIGHT, _GAP = 16, 8


def in_folder(folder: PathLike) -> dict[str, Path]:
    """Name -> file, for the images in a folder, or for one image."""
    path = Path(folder)
    if not path.exists():
        raise CANNOT_READ.refusal("there is no such folder", folder)
    try:
        files = sorted(path.iterdir()) if path.is_dir() else [path]
    except OSError as error:
        raise CANNOT_READ.refusal(f"cannot list this folder: {error.strerror}", folder) from None
    images = {file.name: file for file in files if file.suffix.lower() in _SUFFIXES and file.name[0] != "."}
    if not images:
        raise NO_IMAGES.refusal(f"there is no image here ({', '.join(_SUFFIXES)})", folder)
    return images


def recorded(names: Collection[str], folder: PathLike | None, recording: PathLike) -> dict[str, Path]:
    """The images of a recording. With no folder, they are looked for near it."""
    beside = Path(os.path.dirname(recording))
    folders = [beside, beside / "images", beside / ".." / "images"] if folder is None else [Path(folder)]
    folders = [one.parent if one.is_file() else one for one in folders]
    best = max(folders, key=lambda one: sum(os.path.isfile(one / name) for name in names))
    missing = [name for name in names if not os.path.isfile(best / name)]
    if missing:
        message = (
            f"{len(missing)} of the {len(names)} recorded images are not in {best}, such as {missing[0]}"
        )
        raise NO_IMAGES.refusal(message, recording, "name their folder with --images")
    return {name: best / name for name in names}


def drawn(folder: PathLike) -> dict[str, Path]:
    """An image of a few shapes, for when the user names none."""
    image = Image.new("RGB", (480, 360), "#dddddd")
    pen = ImageDraw.Draw(image)
    pen.rectangle((40, 50, 220, 190), _COLOURS[0])
    pen.ellipse((260, 120, 430, 320), _COLOURS[2])
    pen.polygon([(70, 330), (150, 210), (230, 330)], _COLOURS[1])
    path = Path(folder, "drawn.png")
    image.save(path)
    return {path.name: path}


def draw(
    folder: PathLike,
    images: Mapping[str, Path],
    found: Mapping[str, Detections],
    expected: Mapping[str, Detections],
) -> list[str]:
    """Write a picture for each image, with the recorded detections beside the new ones."""
    pictures = {}
    for name, detections in found.items():
        image = opened(images[name])
        panels = {"old": expected[name], "new": detections} if name in expected else {"new": detections}
        size = (image.width + _GAP) * len(panels) - _GAP, image.height + _TITLE_HEIGHT
        picture = Image.new("RGB", size, "white")
        for index, (title, shown) in enumerate(panels.items()):
            left, count = index * (image.width + _GAP), len(shown.boxes)
            picture.paste(_panel(image, shown), (left, _TITLE_HEIGHT))
            title += f": {count} detections" + (
                f", the best {_MOST_DRAWN} drawn" if count > _MOST_DRAWN else ""
            )
            ImageDraw.Draw(picture).text((left + 2, 2), title, "black")
        content = io.BytesIO()
        picture.save(content, "png")
        flat = name.replace("/", "_").replace("\\", "_")
        pictures[os.path.join(folder, f"{flat}.detections.png")] = content.getvalue()
    refuse_overwriting(pictures, images.values())
    write_files(pictures)
    return list(pictures)


def opened(path: PathLike) -> Image.Image:
    try:
        with Image.open(path) as file:
            return (ImageOps.exif_transpose(file) or file).convert("RGB")
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise CANNOT_READ.refusal(f"cannot draw on this image: {error}", path) from None


def _panel(image: Image.Image, found: Detections) -> Image.Image:
    panel = image.copy()
    best = sorted(range(len(found.boxes)), key=lambda index: -found.scores[index])[:_MOST_DRAWN]
    colours = {index: _COLOURS[found.labels[index] % len(_COLOURS)] for index in best}
    for index in best:
        if found.masks and found.masks[index].size == image.size[::-1]:
            columns = bytearray(image.width * image.height)
            for start, end in found.masks[index].spans():
                columns[start:end] = b"\x50" * (end - start)
            veil = Image.frombytes("L", image.size[::-1], bytes(columns))
            panel.paste(colours[index], mask=ImageOps.mirror(veil.rotate(-90, expand=True)))
    pen = ImageDraw.Draw(panel)
    for index in reversed(best):
        x1, y1, x2, y2 = (min(10**6, max(-1, corner)) for corner in found.boxes[index])
        pen.line([(x1, y1), (x2, y1), (x2, y2), (x1, y2), (x1, y1)], colours[index])
        pen.text((x1 + 2, y1 + 1), f"{found.labels[index]}: {found.scores[index]:.2f}", colours[index])
    return panel
