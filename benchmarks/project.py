"""`mmmigrate project` on a fork, against libcst's parsing of the same Python files.

python benchmarks/project.py [FORK [STOCK]]

STOCK is what `--mmdet` takes. Without FORK, the real 2.28 and its configs are laid out as one.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import compare, stack_python

PARSE = """
import libcst, pathlib, sys
for path in pathlib.Path(sys.argv[1]).rglob("*.py"):
    try:
        libcst.parse_module(path.read_bytes())
    except libcst.ParserSyntaxError:
        pass
"""


def stock_as_fork(folder):
    (package,) = Path(stack_python(2)).parents[1].glob("lib/*/site-packages/mmdet")
    shutil.copytree(package, folder / "mmdet", ignore=shutil.ignore_patterns(".mim", "__pycache__"))
    shutil.copytree(package / ".mim/configs", folder / "configs")
    return folder


def project(*words):
    return [sys.executable, "-m", "mmmigrate", "project", *words]


def main():
    with tempfile.TemporaryDirectory() as scratch:
        fork = sys.argv[1] if sys.argv[1:] else stock_as_fork(Path(scratch, "fork"))
        new = Path(scratch, "new")
        commands = {
            "libcst, parsing alone": [sys.executable, "-c", PARSE, fork],
            "project": project(fork, "-o", new),
        }
        if sys.argv[2:]:
            commands["project --mmdet"] = project(fork, "-o", Path(scratch, "other"), "--mmdet", sys.argv[2])
        commands["project --check, on the output"] = project(new, "--check")
        compare(commands, repeat=1)
        print(subprocess.run(project(new, "--check"), capture_output=True, text=True).stdout)


if __name__ == "__main__":
    main()
