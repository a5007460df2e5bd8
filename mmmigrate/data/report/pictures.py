"""Images as mmdet loads them, with their boxes."""

from __future__ import annotations

import base64
import io
import os
import warnings
from math import isfinite
from typing import Sequence

from PIL import Image as Pillow
from PIL import ImageDraw, ImageOps

from mmmigrate.data.checks.readings import Reading
from mmmigrate.data.faults import Corners, Image
from mmmigrate.data.formats.image_headers import OPENCV_FORMATS
from mmmigrate.data.report.markup import text

_SIDE, _MARGIN, _SAMPLE_SIDE = 200, 20, 400
_MOST_BOXES = 30


def _load(reading: Reading, image: Image) -> Pillow.Image | None:
    path = os.path.join(reading.dataset.img_prefix, image.name)
    if image not in reading.digests or not os.path.isfile(path):
        return None
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            with Pillow.open(path, formats=OPENCV_FORMATS) as file:
                return (
                    ImageOps.exif_transpose(file) if reading.dataset.loading.obeys_exif else file
                ).convert("RGB")
    except Exception:  # Pillow's plugins raise errors of many types.
        return None


def _scaled(picture: Pillow.Image, side: int) -> Pillow.Image:
    width, height = (max(round(length * side / max(picture.size)), 1) for length in picture.size)
    return picture.resize((width, height))


def _tag(picture: Pillow.Image, kind: str, caption: str) -> str:
    encoded = io.BytesIO()
    picture.save(encoded, kind)
    content = base64.b64encode(encoded.getvalue()).decode()
    return f'<img alt="{text(caption)}" src="data:image/{kind};base64,{content}">'


def with_fault(reading: Reading, image: Image, box: Corners | None, caption: str) -> str:
    """In a margin that shows where the box sticks out. Empty if the image cannot be read."""
    picture = _load(reading, image)
    if picture is None:
        return ""
    small, scale = _scaled(picture, _SIDE), _SIDE / max(picture.size)
    canvas = Pillow.new("RGB", (small.width + 2 * _MARGIN, small.height + 2 * _MARGIN), "#d8d8d8")
    canvas.paste(small, (_MARGIN, _MARGIN))
    if box and all(map(isfinite, box)):
        xs = sorted(min(max(x * scale + _MARGIN, 1), canvas.width - 2) for x in box[0::2])
        ys = sorted(min(max(y * scale + _MARGIN, 1), canvas.height - 2) for y in box[1::2])
        outline = (xs[0] - 1, ys[0] - 1, xs[1] + 1, ys[1] + 1)
        ImageDraw.Draw(canvas).rectangle(outline, outline="#ff0000", width=2)
    return f"<figure>{_tag(canvas, 'png', caption)}<figcaption>{text(caption)}</figcaption></figure>"


def with_names(reading: Reading, image: Image, boxes: Sequence[tuple[int, str, Corners]]) -> str:
    """Each box has a label and a name. The browser draws them, since it has a font for every script."""
    picture = _load(reading, image)
    if picture is None:
        return ""
    frames = []
    for label, name, box in boxes[:_MOST_BOXES]:
        if all(map(isfinite, box)):
            x1, y1, x2, y2 = (min(max(100 * at / size, 0), 100) for at, size in zip(box, picture.size * 2))
            place = f"left:{x1:.1f}%;top:{y1:.1f}%;width:{x2 - x1:.1f}%;height:{y2 - y1:.1f}%"
            frames.append(
                f'<span class="box" style="{place};--hue:{label * 137 % 360}"><b>{text(name)}</b></span>'
            )
    more = f", {_MOST_BOXES} of {len(boxes):,} boxes" * (len(boxes) > _MOST_BOXES)
    tag = _tag(_scaled(picture, _SAMPLE_SIDE), "jpeg", image.name)
    return (
        f"<figure><div>{tag}{''.join(frames)}</div><figcaption>{text(image.name)}{more}</figcaption></figure>"
    )
