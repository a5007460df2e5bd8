"""The page of `verify --against --report`, in a real browser."""

import math

import pytest
from PIL import Image

from mmmigrate.findings import Finding
from mmmigrate.verify.detections import Detections
from mmmigrate.verify.proof.report import write_report
from mmmigrate.verify.proof.result import PARTS, ConfigProof, Picture, Proof
from tests.browser import look_at

TEXT = '"><script>document.title=1</script><b>&amp; 船'
SEEN = """
verdict: page.querySelector('.verdict h2').textContent,
text: page.body.innerText,
parts: all('.parts tr').map(row => row.cells[1].textContent),
images: all('.pictures img').map(image => [image.naturalWidth, image.alt]),
boxes: all('.box').map(box => [box.offsetLeft / box.parentNode.offsetWidth, box.textContent]),
lines: all('polyline').map(line => line.getBBox().height)
"""


@pytest.mark.parametrize("width", [1100, 380])
def test_a_browser_shows_the_verdict_the_pictures_and_the_curves_and_names_as_text(width, tmp_path):
    image = tmp_path / '"><img src=x>.png'
    Image.new("RGB", (200, 100)).save(image)
    old, new = (Detections([(left, 10, 150, 90)], [0.9], [0]) for left in (50, 100))
    config = ConfigProof(
        f"{TEXT}.py",
        details=dict(datasets=TEXT),
        not_covered=[TEXT],
        findings=[Finding("training-differs", "error", TEXT, TEXT, 3, TEXT)],
        versions=dict(old=dict(mmdet=TEXT), new=dict(mmdet="3.3.0")),
        pictures=[Picture(str(image), old, new)],
        classes=[TEXT],
        curves=dict(loss=[(1, 4.0, 4.0), (2, 2.0, 3.0), (3, 1.0, math.nan)]),
        verdict="different",
    )
    config.parts.update(detections="different", datasets="equal")
    write_report(tmp_path / "proof.html", Proof(TEXT, (config,), (TEXT,), ()))
    page = look_at(tmp_path / "proof.html", width, SEEN)
    assert page["title"] == f"Proof of the move from {TEXT}"
    assert (page["scripts"], page["requests"], page["overflows"]) == (0, 0, False)
    assert page["verdict"].startswith("Different")
    assert page["text"].count(TEXT) == 12
    assert page["parts"] == ["different", "equal", *["not compared"] * (len(PARTS) - 2)]
    assert page["images"] == [[200, image.name]] * 2
    assert page["boxes"] == [[pytest.approx(left, abs=0.01), f"{TEXT} 0.90"] for left in (0.25, 0.5)]
    assert page["lines"] == [70, 35]
