import base64
import io
import json
import os
import re
import shutil
import subprocess
from html import unescape

import pytest
from PIL import Image

from mmmigrate import MigrateError
from tests.data.projects import Project

HOSTILE = "</th><script>document.title='run'</script><img src=x onerror=\"document.title='run'\">&amp;"
# A page around the report, which reads what the browser has made of it.
PROBE = """<iframe src="report.html" width="WIDTH" height="900"></iframe><pre></pre><script>
onload = () => {
  const page = frames[0].document, all = selector => [...page.querySelectorAll(selector)];
  document.querySelector('pre').textContent = JSON.stringify({
    title: page.title,
    scripts: page.scripts.length,
    requests: frames[0].performance.getEntriesByType('resource').length,
    images: all('article img').map(image => [image.naturalWidth, image.alt]),
    rows: all('tr').map(row => [row.cells[0].textContent, row.querySelector('.bar').offsetWidth]),
    names: all('.box b').map(name => name.textContent),
    overflows: page.documentElement.scrollWidth > page.documentElement.clientWidth});
};</script>"""


@pytest.fixture
def project():
    project = Project(2)
    for split in ("train", "val"):
        project.coco("categories", split)[0]["name"] = HOSTILE
    project.set_classes((HOSTILE, "dog"))
    project.coco("annotations")[1]["bbox"] = [16, 12, 32, 0.5]
    project.coco("images")[1]["file_name"] = name = '"><script>.jpg'
    project.files[f"train/{name}"] = project.files["train/2.jpg"]
    return project


@pytest.mark.parametrize("width", ["1000", "360"])
def test_a_browser_shows_charts_and_thumbnails_and_names_as_text(width, project, check, tmp_path):
    browser = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if browser is None:
        pytest.skip("needs chromium on the PATH")
    check(project, report="report.html")
    (tmp_path / "probe.html").write_text(PROBE.replace("WIDTH", width))
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
    flags += [
        "--disable-background-networking",
        "--disable-component-update",
        "--allow-file-access-from-files",
    ]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    flags += [f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom", (tmp_path / "probe.html").as_uri()]
    dom = subprocess.run([browser, *flags], capture_output=True, text=True, timeout=120, check=True).stdout
    page = json.loads(unescape(re.search("<pre>(.*?)</pre>", dom)[1]))
    assert (page["title"], page["scripts"], page["requests"], page["overflows"]) == (
        "Data of cfg.py",
        0,
        0,
        False,
    )
    assert set(page["names"]) == {HOSTILE, "dog"}
    ((side, caption),) = page["images"]
    assert side == 240
    assert '"><script>.jpg' in caption
    (first, long), (second, short) = page["rows"][:2]
    assert (first, second) == (HOSTILE, "dog")
    assert long == pytest.approx(2 * short, abs=2)
    assert [name for name, bar in page["rows"][2:11] if bar] == ["16 to 32 px"]


def test_the_offending_box_is_drawn_in_its_place(project, check, tmp_path):
    check(project, report="report.html")
    encoded = re.search('base64,([^"]+)', (tmp_path / "report.html").read_text("utf-8"))[1]
    thumbnail = Image.open(io.BytesIO(base64.b64decode(encoded)))
    points = [(x, y) for x in range(thumbnail.width) for y in range(thumbnail.height)]
    xs, ys = zip(*(point for point in points if thumbnail.getpixel(point) == (255, 0, 0)))
    scale, margin = 200 / 64, 20
    expected = [margin + scale * value for value in (16, 12, 48, 12.5)]
    assert [min(xs), min(ys), max(xs), max(ys)] == pytest.approx(expected, abs=2)


def test_the_page_opens_with_what_must_be_done_and_shows_the_wrong_order(check, tmp_path):
    project = Project(2)
    project.set_classes(("dog", "cat", "emu"))
    annotations = project.coco("annotations")
    annotations.append(dict(annotations[0], id=99))
    errors = [one for one in check(project, report="report.html").findings if one.severity == "error"]
    page = (tmp_path / "report.html").read_text("utf-8").partition("<body>")[2]
    summary = page.partition("</section>")[0]
    assert f"Mend {len(errors)} thing" in summary
    assert "train: 1 box duplicated" in summary
    assert "<li>emu</li>" in page
    assert "<code>classes</code>" in page
    assert "`" not in page
    # The file's first category is the cat, and the config calls that label a dog.
    assert project.coco("categories")[0] == dict(id=annotations[0]["category_id"], name="cat")
    assert re.search('class="box"[^>]*><b>(.*?)</b>', page)[1] == "dog"


@pytest.mark.parametrize("path", ["cfg.py", "val.json", "train/1.jpg"])
def test_the_report_does_not_replace_an_input(path, project, check):
    with pytest.raises(MigrateError) as refusal:
        check(project, report=path)
    assert refusal.value.finding.code == "overwrites-input"
