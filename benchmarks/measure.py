"""Times commands side by side, so that a benchmark reports ratios from one run."""

from __future__ import annotations

import compileall
import os
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# Every process that a benchmark starts runs this checkout, and cannot reach the network.
os.environ["PYTHONPATH"] = os.pathsep.join([str(ROOT / "tests/offline"), str(ROOT)])

# An installed package has its bytecode, also where PYTHONDONTWRITEBYTECODE is set.
compileall.compile_dir(ROOT / "mmmigrate", quiet=1)


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float


def stack_python(major):
    """The interpreter that scripts/build-stack makes for this major version of mmdet."""
    stacks = Path(os.environ.get("MMMIGRATE_STACKS", Path.home() / ".cache/mmmigrate/stacks"))
    python = stacks / f"v{major}" / "bin" / "python"
    if not python.exists():
        raise SystemExit(f"this benchmark needs real mmdet: run scripts/build-stack {major}")
    return str(python)


def cost(command, cwd=None):
    """What one run of `command` takes. Exit 1 counts as done, as it does for mmmigrate."""
    with tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        words = [str(word) for word in command]
        process = subprocess.Popen(words, cwd=cwd, stdout=subprocess.DEVNULL, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.WEXITSTATUS(status) if os.WIFEXITED(status) else -1
        errors.seek(0)
        message = errors.read()
    if process.returncode not in (0, 1) or "Traceback (most recent call last)" in message:
        raise SystemExit(f"{' '.join(words)} failed:\n{message[-2000:]}")
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def compare(commands, repeat=5, cwd=None):
    """Runs label -> command in turns, prints the best run of each against the first, and returns them."""
    runs = [{label: cost(command, cwd) for label, command in commands.items()} for _ in range(repeat)]
    best = {label: min((run[label] for run in runs), key=lambda c: c.seconds) for label in commands}
    first = next(iter(best.values()))
    width = max(map(len, best))
    for label, one in best.items():
        print(
            f"{label:{width}}  {one.seconds:7.3f} s {one.seconds / first.seconds:6.2f}x"
            f"  CPU {one.cpu_seconds:7.3f} s {one.cpu_seconds / first.cpu_seconds:6.2f}x"
            f"  {one.megabytes:5.0f} MB {one.megabytes / first.megabytes:5.2f}x"
        )
    print()
    return best
