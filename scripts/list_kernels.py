"""Rewrites the fingerprints of the stock GPU kernels: `python scripts/list_kernels.py GIT_DIR...`.

Name clones of MMDetection and of Deformable DETR. Every version of their kernels counts, on the checked-out
branch up to the last release that compiled any.
"""

import json
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from mmmigrate.env.extensions import STOCK_KERNELS, fingerprints


def versions(clone):
    def git(*words):
        return subprocess.run(["git", "-C", clone, *words], check=True, capture_output=True).stdout

    changes = git("log", "--raw", "--no-abbrev", "--format=", "--", "*/ops/*.cu", "*/ops/*.cuh").decode()
    blobs = {line.split()[3] for line in changes.splitlines() if line} - {"0" * 40}
    return [git("cat-file", "blob", blob) for blob in blobs]


if __name__ == "__main__":
    found = {one for clone in sys.argv[1:] for source in versions(clone) for one in fingerprints(source)}
    STOCK_KERNELS.write_text(json.dumps(sorted(found), indent=0) + "\n")
