"""Rewrites the fingerprints of mmdet's training code: `python scripts/list_training_code.py SOURCE...`.

A source is a wheel, or `GIT_DIR@COMMIT` for every version up to that commit. Name the wheels of all releases
of 2.x, a clone of MMDetection, and the fork of Swin's authors, whose apex settings the rules migrate.
"""

import json
import re
import subprocess
import sys
import zipfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from mmmigrate.code.tools.stock import AT_IMPORT, STOCK_TRAINING, at_import, flattened, outline
from mmmigrate.knowledge.training import NO_TRAINING_CODE, TRAINING_FILES
from mmmigrate.python.module import PythonFile

WANTED = re.compile(
    rf"(mmdet/\.mim/)?(?P<tool>tools/(train|test))\.py|mmdet/({'|'.join(TRAINING_FILES)}).*\.py"
)


def files(source):
    if source.endswith(".whl"):
        with zipfile.ZipFile(source) as wheel:
            return [(name, wheel.read(name)) for name in wheel.namelist() if WANTED.fullmatch(name)]
    clone, _, commit = source.rpartition("@")

    def git(*words):
        return subprocess.run(["git", "-C", clone, *words], check=True, capture_output=True).stdout

    changes = git("log", "--raw", "-m", "--no-abbrev", "--no-renames", "--format=", commit).decode()
    blobs = {(line.split()[-1], line.split()[3]) for line in changes.splitlines() if line}
    return [(n, git("cat-file", "blob", b)) for n, b in blobs if WANTED.fullmatch(n) and b.strip("0")]


def entry(versions):
    marks = sorted(set().union(*versions))
    masks = sorted(sum(1 << marks.index(mark) for mark in version) for version in versions)
    return dict(statements=" ".join(marks), versions=" ".join(f"{mask:x}" for mask in masks))


if __name__ == "__main__":
    found = {}
    for path, content in (pair for source in sys.argv[1:] for pair in files(source)):
        file, tool = PythonFile(path, content), WANTED.fullmatch(path)["tool"]
        bodies = {tool: file.tree.body} if tool else {name: [one] for name, one in file.definitions.items()}
        bodies.update({} if tool else {AT_IMPORT: at_import(file.tree)})
        for name in bodies.keys() - NO_TRAINING_CODE if not file.fault else ():
            marks = frozenset(one.fingerprint for one in flattened(outline(bodies[name])))
            found.setdefault(name, set()).add(marks)
    STOCK_TRAINING.write_text(
        json.dumps({name: entry(found[name]) for name in sorted(found)}, indent=1) + "\n"
    )
