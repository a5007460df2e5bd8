"""What `doctor` costs, and how reading logs, prototxts and caches grows with their size."""

import sys
import tempfile
from pathlib import Path

from measure import ROOT, compare, stack_python

sys.path.insert(0, str(ROOT))

from tests.deploy.caffe.networks import chain

MMMIGRATE = [sys.executable, "-m", "mmmigrate"]
LOG_LINE = (
    "2021-03-01 10:00:00,000 - mmdet - INFO - Epoch [1][50/7330]\tlr: 1.978e-03, loss_cls: 0.5, loss: 1.2\n"
)


def log(folder, size):
    with open(folder / "log", "w") as file:
        file.writelines(LOG_LINE for _ in range(20_000 * size))
        file.write("ValueError: need at least one array to concatenate\n")
    return ["doctor", "--log", folder / "log"]


def prototxt(folder, size):
    keys, net = chain(200 * size).save(folder)
    return ["weights", "explain", keys, "--prototxt", net]


def cache(folder, size):
    for name, prefix in (("old", ""), ("new", "/model")):
        lines = (f"{prefix}/layer{n}/Conv_output_0: 3c010a14\n" for n in range(2000 * size))
        (folder / name).write_text("TRT-8601-EntropyCalibration2\n" + "".join(lines))
    return ["weights", "calibration", folder / "old", "--against", folder / "new"]


def main():
    doctor = [*MMMIGRATE, "doctor", "--python", stack_python(2)]
    commands = {
        "doctor --no-probe": [*doctor, "--no-probe"],
        "doctor --no-probe CFG": [*doctor, "--no-probe", ROOT / "configs_fixtures/tables_half_migrated.py"],
        "doctor": doctor,
        "import mmdet": [stack_python(2), "-c", "import mmdet"],
    }
    compare(commands, repeat=3)
    for make in (log, prototxt, cache):
        with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as large:
            sizes = {1: Path(small), 10: Path(large)}
            compare({f"{make.__name__} x{n}": [*MMMIGRATE, *make(sizes[n], n)] for n in sizes}, repeat=3)


if __name__ == "__main__":
    main()
