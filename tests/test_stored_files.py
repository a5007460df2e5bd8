"""What the first release wrote still opens. It made the files in tests/stored, so never write them again."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import mmmigrate
from tests.conftest import MMDET_MAJOR, ROOT

STORED = Path(__file__).with_name("stored")
DEPLOYMENT = ROOT / "configs_fixtures/deployment"
RELEASE = "3_3" if MMDET_MAJOR == 3 else "2_28"
JSON_KEYS = json.loads((STORED / "json_keys.json").read_text())


def test_a_migrated_config_is_known_by_its_marker():
    assert not mmmigrate.migrate_config(STORED / "exact_2_28.py").changed
    assert not mmmigrate.migrate_config(STORED / "exact_3_3.py", to="3.3").changed
    onward = mmmigrate.migrate_config(STORED / "exact_2_28.py", to="3.3").text
    assert "num_classes=2" in onward
    assert "type='mmmigrate.Exact'" in onward


def test_a_converted_checkpoint_is_not_converted_again():
    report = mmmigrate.explain_weights(STORED / "converted.pth", against=STORED / "keys.json")
    assert "converted for MMDetection 2.28" in report.summary
    assert (len(report.loaded), report.findings) == (76, ())


def test_a_pairing_table_decides_every_pair():
    pytest.importorskip("google.protobuf")
    table = STORED / "pairs.json"
    report = mmmigrate.explain_weights(
        DEPLOYMENT / "shapes.json", prototxt=DEPLOYMENT / "net.prototxt", table=table
    )
    assert json.loads(json.dumps(report.pairs)) == json.loads(table.read_text())["pairs"]
    assert report.by_order_alone == ()


def test_calibration_ranges_keep_their_form(tmp_path):
    mmmigrate.read_calibration(DEPLOYMENT / "old.cache", ranges=tmp_path / "ranges.json")
    assert (tmp_path / "ranges.json").read_bytes() == (STORED / "ranges.json").read_bytes()


@pytest.mark.parametrize("command", JSON_KEYS)
def test_json_keeps_its_keys(command, cli):
    printed = cli(*command.split(), "--format", "json", cwd=ROOT).json
    lists = {key: value for key, value in printed.items() if isinstance(value, list)}
    inner = {
        f"{key}.{name}"
        for key, items in lists.items()
        for one in items
        if isinstance(one, dict)
        for name in one
    }
    assert set(JSON_KEYS[command]) - {*printed, *inner} == set()


@pytest.mark.mmdet
def test_a_config_a_checkpoint_and_a_recording_still_agree(cli):
    files = [STORED / f"exact_{RELEASE}.py", STORED / "converted.pth", "--expect", STORED / "recording.json"]
    printed = cli("verify", *files, "--images", STORED / "images", "--format", "json").json
    assert printed["differences"]["blocks.png"]["equal"] == 4
    assert {"mmdet", "built", "weights", "datasets", "detections", "losses", "drawings"} <= printed.keys()


LOAD_WHOLE = """
import sys, torch, mmmigrate.hook
mmmigrate.hook.configure(strict=True, rename=[("^old[.]", "new.")], source="1.0", allow_unfit=False)
model = torch.load(sys.argv[1], weights_only=False)
print(type(model.bbox_head).__module__, model.extract_feat(torch.zeros(1, 3, 48, 64))[0].shape[1])
"""


@pytest.mark.mmdet
def test_the_hook_takes_its_options_and_a_model_saved_whole_loads():
    command = [sys.executable, "-c", LOAD_WHOLE, STORED / f"whole_{RELEASE}.pt"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stdout.split()[-2:] == ["mmmigrate.runtime.exact.build", "4"], done.stderr
