"""A page as chromium shows it."""

import json
import os
import re
import shutil
import subprocess
from html import unescape

import pytest

_FRAME = """<iframe src="{name}" width="{width}" height="900"></iframe><pre></pre><script>
onload = () => {{
  const page = frames[0].document, all = selector => [...page.querySelectorAll(selector)];
  document.querySelector('pre').textContent = JSON.stringify({{
    title: page.title,
    scripts: page.scripts.length,
    requests: frames[0].performance.getEntriesByType('resource').length,
    overflows: page.documentElement.scrollWidth > page.documentElement.clientWidth,
    {more}}});
}};</script>"""


def look_at(path, width, more):
    """`more` is further entries of the JavaScript object that is returned. They can use `page` and `all`."""
    browser = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if browser is None:
        pytest.skip("needs chromium on the PATH")
    probe = path.with_name("probe.html")
    probe.write_text(_FRAME.format(name=path.name, width=width, more=more))
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
    flags += [
        "--disable-background-networking",
        "--disable-component-update",
        "--allow-file-access-from-files",
    ]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    flags += [f"--user-data-dir={path.with_name('profile')}", "--dump-dom", probe.as_uri()]
    dom = subprocess.run([browser, *flags], capture_output=True, text=True, timeout=120, check=True).stdout
    return json.loads(unescape(re.search("<pre>(.*?)</pre>", dom)[1]))
