"""A proof as one page, which needs no other file and holds no script."""

from __future__ import annotations

import base64
import io
import math
import os
from pathlib import Path
from typing import Iterator, Sequence

from mmmigrate.data.report.markup import message, text
from mmmigrate.files import atomic_output
from mmmigrate.findings import Finding, MigrateError, PathLike
from mmmigrate.verify.detections import Detections
from mmmigrate.verify.images import opened
from mmmigrate.verify.proof.result import PARTS, ConfigProof, Picture, Proof, conclusion

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_HEADLINES = {
    "proved": "Proved: the moved project gave the same results as the old one, in all that was compared.",
    "different": "Different: the moved project does not give the results of the old one.",
    "not proved": "Not proved: the comparison could not be run to its end.",
}
_CURVES = {
    "loss": ("Total loss", "step"),
    "gradient norm": ("Norm of all gradients", "step"),
    "rate": ("Learning rate over the whole schedule", "iteration"),
}
_MOST_BOXES, _LONGEST_EDGE = 10, 720
_LEFT, _RIGHT, _TOP, _BOTTOM = 64, 330, 10, 150


def write_report(path: PathLike, proof: Proof) -> None:
    title = text(f"Proof of the move from {proof.against}")
    style = Path(__file__).with_name("report.css").read_text("utf-8")
    parts = [
        '<!DOCTYPE html><html lang="en"><head><meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{title}</title><style>{style}</style></head><body><h1>{title}</h1>",
        f'<section class="verdict {_kind(proof.verdict)}"><h2>{_HEADLINES[proof.verdict]}</h2>',
        "<p>Both were run from the same weights, on the same images, with the same random numbers.</p>",
        _list([f"{one.config}: {conclusion(one)}" for one in proof.configs]),
        "</section>",
        *(part for one in proof.configs for part in _config(one)),
    ]
    if proof.left_out:
        parts += [
            "<h2>Configs that were not run</h2><p>They name no other own code.</p>",
            _list(proof.left_out),
        ]
    with atomic_output(path) as file:
        file.write("\n".join([*parts, "</body></html>\n"]).encode("utf-8"))


def _kind(verdict: str) -> str:
    return {"proved": "good", "equal": "good", "different": "bad"}.get(verdict, "open")


def _list(items: Sequence[str]) -> str:
    return f"<ul>{''.join(f'<li>{text(item)}</li>' for item in items)}</ul>"


def _config(proof: ConfigProof) -> Iterator[str]:
    yield f"<h2>{text(proof.config)}</h2>"
    yield from map(_finding, proof.findings)
    yield '<h3>What was compared</h3><table class="parts">'
    for part, found in proof.parts.items():
        detail = f"<small>{text(proof.details[part])}</small>" if proof.details.get(part) else ""
        yield f'<tr><th>{part.capitalize()}</th><td class="{_kind(found)}">{found}</td>'
        yield f"<td>{PARTS[part]}{detail}</td></tr>"
    yield "</table>"
    if proof.not_covered:
        yield f"<h3>What was not covered</h3>{_list(proof.not_covered)}"
    if proof.pictures:
        yield "<h3>Detections</h3>"
        if proof.has_random_weights:
            yield "<p>With random weights the boxes are not on objects. What counts is that they agree.</p>"
        yield '<div class="pictures">'
        yield from (part for picture in proof.pictures for part in _pictures(picture, proof.classes))
        yield "</div>"
    if proof.curves:
        yield '<h3>Training</h3><p><span class="old">Old</span> is the broad line, and '
        yield '<span class="new">new</span> the thin one on top of it.</p><div class="curves">'
        yield from (
            _curve(*names, proof.curves[key]) for key, names in _CURVES.items() if key in proof.curves
        )
        yield "</div>"
    old, new = (proof.versions.get(side, {}) for side in ("old", "new"))
    yield '<h3>Versions</h3><table class="versions"><tr><td></td><th>Old</th><th>New</th></tr>'
    for name in {**new, **old}:
        cells = "".join(f"<td>{text(side.get(name, ''))}</td>" for side in (old, new))
        yield f"<tr><th>{text(name)}</th>{cells}</tr>"
    yield "</table>"


def _finding(finding: Finding) -> str:
    place = ":".join(str(part) for part in (finding.file, finding.line) if part)
    fix = f"<p>Fix: {message(finding.fix)}</p>" if finding.fix else ""
    kind = "bad" if finding.severity == "error" else "open"
    return (
        f'<article class="{kind}"><code>{text(place)}</code><p>{message(finding.message)}</p>{fix}</article>'
    )


def _pictures(picture: Picture, classes: Sequence[str]) -> Iterator[str]:
    try:
        image = opened(picture.image)
    except MigrateError:  # mmdet reads formats that Pillow does not.
        yield f"<p>{text(picture.image)} cannot be shown.</p>"
        return
    size, content, name = image.size, io.BytesIO(), text(os.path.basename(picture.image))
    image.thumbnail((_LONGEST_EDGE, _LONGEST_EDGE))
    image.save(content, "jpeg", quality=85)
    source = f"data:image/jpeg;base64,{base64.b64encode(content.getvalue()).decode()}"
    for side, found in (("Old", picture.old), ("New", picture.new)):
        shown = f", the best {_MOST_BOXES} drawn" * (len(found.boxes) > _MOST_BOXES)
        yield f'<figure><div><img src="{source}" alt="{name}">{"".join(_boxes(found, size, classes))}</div>'
        yield f"<figcaption><b>{side}</b>, {name}: {len(found.boxes)} detections{shown}</figcaption></figure>"


def _boxes(found: Detections, size: tuple[int, int], classes: Sequence[str]) -> Iterator[str]:
    for box, score, label in reversed(list(zip(found.boxes, found.scores, found.labels))[:_MOST_BOXES]):
        x1, y1, x2, y2 = (100 * corner / side for corner, side in zip(box, size * 2))
        style = f"left:{x1:.2f}%;top:{y1:.2f}%;width:{x2 - x1:.2f}%;height:{y2 - y1:.2f}%"
        style += f";--hue:{label * 137 % 360}"
        name = classes[label] if 0 <= label < len(classes) else label
        yield f'<span class="box" style="{style}"><b>{text(name)} {score:.2f}</b></span>'


def _curve(title: str, unit: str, given: Sequence[tuple[int, float, float]]) -> str:
    points = [point for point in given if all(map(math.isfinite, point))] or [(0, 0.0, 0.0)]
    first, last, top = points[0][0], points[-1][0], max(max(point[1:]) for point in points) or 1.0

    def line(side: str, column: int) -> str:
        places = [
            f"{_LEFT + (_RIGHT - _LEFT) * (point[0] - first) / (last - first or 1):.1f},"
            f"{_BOTTOM - (_BOTTOM - _TOP) * point[column] / top:.1f}"
            for point in points
        ]
        return f'<polyline class="{side}" points="{" ".join([places[0], *places])}"/>'

    labels = [
        (_LEFT - 8, _TOP + 4, "end", f"{top:.3g}"),
        (_LEFT - 8, _BOTTOM + 4, "end", 0),
        (_LEFT, _BOTTOM + 18, "middle", first),
        ((_LEFT + _RIGHT) // 2, _BOTTOM + 18, "middle", unit),
        (_RIGHT + 4, _BOTTOM + 18, "end", last),
    ]
    return (
        f"<figure><figcaption><b>{title}</b></figcaption>"
        f'<svg viewBox="0 0 340 175" role="img" aria-label="{title}">'
        f'<path d="M{_LEFT} {_TOP}V{_BOTTOM}H{_RIGHT}"/>{line("old", 1)}{line("new", 2)}'
        + "".join(f'<text x="{x}" y="{y}" text-anchor="{end}">{words}</text>' for x, y, end, words in labels)
        + "</svg></figure>"
    )
