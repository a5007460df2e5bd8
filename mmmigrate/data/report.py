"""Writes the result of a check as one HTML page that needs no other file and runs no script."""

from __future__ import annotations

import base64
import html
import io
import os
import warnings
from bisect import bisect_right
from collections import Counter
from math import isfinite
from pathlib import Path
from typing import Iterator, Sequence

from PIL import Image, ImageDraw, ImageOps

from mmmigrate.data.checks.readings import Reading
from mmmigrate.data.faults import Corners, Example, Illustrated
from mmmigrate.data.formats.image_headers import OPENCV_FORMATS
from mmmigrate.data.summary import DataCheck
from mmmigrate.files import atomic_output
from mmmigrate.findings import PathLike, printable

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_SIDE, _MARGIN = 200, 20
_SIZES = (8, 16, 32, 64, 96, 128, 256, 512)
_AREAS = [size * size for size in _SIZES]


def write_report(
    path: PathLike,
    config: str,
    check: DataCheck,
    findings: Sequence[Illustrated],
    readings: list[list[Reading]],
) -> None:
    title = _text(f"Data of {config}")
    style = Path(__file__).with_name("report.css").read_text("utf-8")
    parts = [
        '<!DOCTYPE html><html lang="en"><head><meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{title}</title><style>{style}</style></head><body><h1>{title}</h1>",
        f"<p>As mmdet {check.release} will read it.</p><h2>Findings</h2>",
    ]
    every = [reading for group in readings for reading in group]
    parts += [part for one in findings for part in _finding(one, every)] or ["<p>None.</p>"]
    for summary, group in zip(check.datasets, readings):
        parts.append(f'<h2>{_text(summary.headline)}</h2><div class="row">')
        if summary.boxes:
            parts += [*_chart("Boxes by class", summary.boxes), *_chart("Boxes by size", _by_size(group))]
        parts.append("</div>")
    with atomic_output(path) as file:
        file.write("\n".join([*parts, "</body></html>\n"]).encode("utf-8"))


def _text(text: str) -> str:
    return html.escape(printable(text))


def _finding(one: Illustrated, readings: list[Reading]) -> Iterator[str]:
    finding = one.finding
    headline, _, detail = finding.message.partition("\n")
    place = ":".join(str(part) for part in (finding.file, finding.line) if part is not None)
    yield f'<article class="{finding.severity}">'
    yield f"<h3><b>{finding.severity}[{finding.code}]</b> {_text(headline)}</h3>"
    yield f"<p><code>{_text(place)}</code></p><p>{_text(detail)}</p>"
    if finding.fix:
        yield f"<p><strong>Fix:</strong> {_text(finding.fix)}</p>"
    yield '<div class="row">'
    for example in one.examples:
        picture = _picture(example, readings)
        if picture:
            image = f'<img alt="{_text(example.text)}" src="data:image/png;base64,{picture}">'
            yield f"<figure>{image}<figcaption>{_text(example.text)}</figcaption></figure>"
    yield "</div></article>"


def _picture(example: Example, readings: list[Reading]) -> str | None:
    for reading in readings:
        if example.image and example.image in reading.digests:
            path = os.path.join(reading.dataset.img_prefix, example.image.name)
            return (
                _thumbnail(path, example.box, reading.dataset.loading.obeys_exif)
                if os.path.isfile(path)
                else None
            )
    return None


def _thumbnail(path: str, box: Corners | None, obeys_exif: bool) -> str | None:
    """The image as mmdet loads it, in a margin that shows where a box sticks out."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            with Image.open(path, formats=OPENCV_FORMATS) as file:
                image = (ImageOps.exif_transpose(file) if obeys_exif else file).convert("RGB")
    except Exception:  # Pillow's plugins raise errors of many types.
        return None
    scale = _SIDE / max(image.size)
    width, height = (max(round(side * scale), 1) for side in image.size)
    canvas = Image.new("RGB", (width + 2 * _MARGIN, height + 2 * _MARGIN), "#d8d8d8")
    canvas.paste(image.resize((width, height)), (_MARGIN, _MARGIN))
    if box and all(map(isfinite, box)):
        xs = sorted(min(max(x * scale + _MARGIN, 1), canvas.width - 2) for x in box[0::2])
        ys = sorted(min(max(y * scale + _MARGIN, 1), canvas.height - 2) for y in box[1::2])
        ImageDraw.Draw(canvas).rectangle(
            (xs[0] - 1, ys[0] - 1, xs[1] + 1, ys[1] + 1), outline="#ff0000", width=2
        )
    encoded = io.BytesIO()
    canvas.save(encoded, "PNG")
    return base64.b64encode(encoded.getvalue()).decode()


def _by_size(readings: list[Reading]) -> list[tuple[str, int]]:
    """By the side of a square of the same area."""
    counts = Counter(
        bisect_right(_AREAS, area) for one in readings if one.contents for area in one.contents.areas
    )
    names = [f"under {_SIZES[0]} px", *(f"{low} to {high} px" for low, high in zip(_SIZES, _SIZES[1:]))]
    return [(name, counts[index]) for index, name in enumerate([*names, f"{_SIZES[-1]} px or more"])]


def _chart(title: str, rows: Sequence[tuple[str, int]]) -> Iterator[str]:
    most = max(count for _, count in rows) or 1
    yield f"<table><caption>{title}</caption>"
    for name, count in rows:
        bar = f'<div class="bar" style="width:{100 * count / most:.1f}%"></div>'
        yield f'<tr><th scope="row">{_text(name)}</th><td>{count:,}</td><td>{bar}</td></tr>'
    yield "</table>"
