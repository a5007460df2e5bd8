"""What the page shows of one split: samples, classes without boxes, repeated boxes, and charts."""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter
from typing import Iterator, NamedTuple, Sequence

from mmmigrate.data.checks.readings import Reading
from mmmigrate.data.faults import EXAMPLES, Corners, Image, counted
from mmmigrate.data.report import pictures
from mmmigrate.data.report.markup import text
from mmmigrate.data.summary import SplitSummary

_SAMPLES = 8
_SIZES = (8, 16, 32, 64, 96, 128, 256, 512)
_AREAS = [size * size for size in _SIZES]


class Sample(NamedTuple):
    reading: Reading
    image: Image
    boxes: list[tuple[int, Corners]]


class Split:
    def __init__(self, summary: SplitSummary, readings: list[Reading]) -> None:
        self.summary, self._readings = summary, readings
        by_image = ((one, one.contents.by_image) for one in readings if one.contents)
        self._samples = [Sample(one, *pair) for one, images in by_image for pair in images.items()]
        self.repeated = [
            (sample, box)
            for sample in self._samples
            if len(set(sample.boxes)) < len(sample.boxes)
            for (_, box), count in Counter(sample.boxes).items()
            for _ in range(count - 1)
        ]
        with_boxes = {name for name, count in summary.boxes if count}
        listed = [str(name) for one in readings if isinstance(one.names, tuple) for name in one.names]
        names = dict.fromkeys([*(name for name, _ in summary.boxes), *listed]) if with_boxes else ()
        self.without_boxes = [name for name in names if name not in with_boxes]

    def parts(self) -> Iterator[str]:
        yield f'<h2 id="{self.summary.split}">{text(self.summary.headline)}</h2>'
        if figures := [figure for figure in map(_figure, self._gallery()) if figure]:
            yield "<h3>Samples</h3><p>Each box has the name that the config gives its label. "
            yield "If the names do not fit the objects, the classes are in the wrong order.</p>"
            yield f'<div class="gallery">{"".join(figures)}</div>'
        if self.without_boxes:
            yield f"<h3>{counted(len(self.without_boxes), 'class')} with no boxes</h3>"
            yield f'<ul class="names">{"".join(f"<li>{text(name)}</li>" for name in self.without_boxes)}</ul>'
        if self.repeated:
            yield f"<h3>{counted(len(self.repeated), 'duplicated box')}</h3>"
            yield "<p>Each has the class and the corners of another box in its image. mmdet uses both, and "
            yield 'evaluation counts one of the two as missed.</p><div class="row">'
            for (reading, image, _), box in self.repeated[:EXAMPLES]:
                yield pictures.with_fault(reading, image, box, image.name) or f"<p>{text(image.name)}</p>"
            yield "</div>"
        if self.summary.boxes:
            yield '<div class="row">'
            yield from _chart("Boxes by class", self.summary.boxes)
            yield from _chart("Boxes by size", self._by_size())
            yield "</div>"

    def _gallery(self) -> list[Sample]:
        """Images that show as many classes as possible, and then others from all over the split."""
        readable = [sample for sample in self._samples if sample.image in sample.reading.digests]
        chosen = {}
        shown: set[int] = set()
        for sample in readable:
            if not shown.issuperset(labels := {label for label, _ in sample.boxes}):
                chosen[sample.image] = sample
                shown |= labels
        for sample in readable[:: max(len(readable) // _SAMPLES, 1)]:
            chosen.setdefault(sample.image, sample)
        return list(chosen.values())[:_SAMPLES]

    def _by_size(self) -> list[tuple[str, int]]:
        """By the side of a square of the same area."""
        areas = ((x2 - x1) * (y2 - y1) for sample in self._samples for _, (x1, y1, x2, y2) in sample.boxes)
        counts = Counter(bisect_right(_AREAS, area) for area in areas)
        names = [f"under {_SIZES[0]} px", *(f"{low} to {high} px" for low, high in zip(_SIZES, _SIZES[1:]))]
        return [(name, counts[index]) for index, name in enumerate([*names, f"{_SIZES[-1]} px or more"])]


def _figure(sample: Sample) -> str:
    reading, image, boxes = sample
    names = reading.names or (reading.contents.labels if reading.contents else ())
    named = [
        (label, str(names[label]) if label < len(names) else f"label {label}", box) for label, box in boxes
    ]
    return pictures.with_names(reading, image, named)


def _chart(title: str, rows: Sequence[tuple[str, int]]) -> Iterator[str]:
    most = max(count for _, count in rows) or 1
    yield f"<table><caption>{title}</caption>"
    for name, count in rows:
        bar = f'<div class="bar" style="width:{100 * count / most:.1f}%"></div>'
        yield f'<tr><th scope="row">{text(name)}</th><td>{count:,}</td><td>{bar}</td></tr>'
    yield "</table>"
