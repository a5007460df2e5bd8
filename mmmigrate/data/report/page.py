"""The page: what must be done, then the findings, then each split."""

from __future__ import annotations

from pathlib import Path
from typing import Iterator, Sequence

from mmmigrate.data.checks.readings import Reading
from mmmigrate.data.faults import Illustrated, counted
from mmmigrate.data.report import pictures
from mmmigrate.data.report.markup import message, text
from mmmigrate.data.report.splits import Split
from mmmigrate.data.summary import DataCheck
from mmmigrate.files import atomic_output
from mmmigrate.findings import Finding, PathLike

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def write_report(
    path: PathLike,
    config: str,
    check: DataCheck,
    findings: Sequence[Illustrated],
    readings: list[list[Reading]],
) -> None:
    title = text(f"Data of {config}")
    style = Path(__file__).with_name("page.css").read_text("utf-8")
    splits = list(map(Split, check.datasets, readings))
    parts = [
        '<!DOCTYPE html><html lang="en"><head><meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{title}</title><style>{style}</style></head><body><h1>{title}</h1>",
        *_summary(check, splits),
        "<h2>Findings</h2>" * bool(findings),
    ]
    every = [reading for group in readings for reading in group]
    parts += [part for number, one in enumerate(findings) for part in _finding(number, one, every)]
    parts += [part for split in splits for part in split.parts()]
    with atomic_output(path) as file:
        file.write("\n".join([*parts, "</body></html>\n"]).encode("utf-8"))


def _summary(check: DataCheck, splits: list[Split]) -> Iterator[str]:
    """What has to be done, what is worth a look, and what mmdet keeps."""
    must, might = (
        [_task(number, one) for number, one in enumerate(check.findings) if one.severity == severity]
        for severity in ("error", "warning")
    )
    for split in splits:
        name = split.summary.split
        counts = {"class": len(split.without_boxes), "box": len(split.repeated)}
        for (unit, count), what in zip(counts.items(), ("with no boxes", "duplicated")):
            might += [f'<li><a href="#{name}">{name}: {counted(count, unit)} {what}</a></li>'] * bool(count)
    yield f'<section class="summary {"error" if must else "warning" if might else "note"}">'
    verdict = f"Mend {counted(len(must), 'thing')} before training" if must else "Nothing has to be mended"
    yield f"<h2>{verdict}</h2>"
    yield f"<ol>{''.join(must)}</ol>" * bool(must)
    yield f"<h3>Worth a look</h3><ul>{''.join(might)}</ul>" * bool(might)
    kept = "; ".join(text(summary.headline) for summary in check.datasets)
    yield f"<p>As mmdet {check.release} will read it: {kept}.</p></section>"


def _task(number: int, finding: Finding) -> str:
    headline = message(finding.message.partition("\n")[0])
    fix = f"<br>Fix: {message(finding.fix)}" if finding.fix and finding.severity == "error" else ""
    return f'<li><a href="#finding-{number}">{headline}</a>{fix}</li>'


def _finding(number: int, one: Illustrated, readings: list[Reading]) -> Iterator[str]:
    finding = one.finding
    headline, _, detail = finding.message.partition("\n")
    place = ":".join(str(part) for part in (finding.file, finding.line) if part is not None)
    yield f'<article class="{finding.severity}" id="finding-{number}">'
    yield f"<h3><b>{finding.severity}[{finding.code}]</b> {message(headline)}</h3>"
    yield f"<p><code>{text(place)}</code></p>" * bool(place) + f"<p>{message(detail)}</p>"
    if finding.fix:
        yield f"<p><strong>Fix:</strong> {message(finding.fix)}</p>"
    yield '<div class="row">'
    for caption, image, box in one.examples:
        reading = next((reading for reading in readings if image in reading.digests), None)
        yield pictures.with_fault(reading, image, box, caption) if reading and image else ""
    yield "</div></article>"
