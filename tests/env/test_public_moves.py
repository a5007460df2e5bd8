"""Public projects go through `project`, `env` and `verify --against`, with no old install."""

import json
import os
from pathlib import Path

import pytest

from mmmigrate import MigrateError, make_environment, migrate_project
from tests.env.conftest import PROJECTS, for_each_project, run_in

pytestmark = [pytest.mark.sweep, pytest.mark.env]

_OWN_TRAINING = "trains with code of its own"
# Each with words of an error that it must get.
NOT_MOVED = {
    **dict.fromkeys(
        ("BalancedGroupSoftmax", "ConsistentTeacher", "MI-AOD", "OpenPSG", "P2BNet", "Pedestron"),
        _OWN_TRAINING,
    ),
    "SoftTeacher": _OWN_TRAINING,
    "FGD": "ignore `distiller`",
    "CrossKD": "fork of mmdet 3.0",
    "InternImage": "PyTorch twin, DCNv3_pytorch",
    "OBBDetection": "`roi_align_rotated_ext`",
}
# These get an error for an edit that may matter, and the proof finds no difference.
DOUBTED = {
    "DDQ": "own copy of mmcv",
    "mmdetection": "`train_detector` lacks a step",
    "QueryInst": "`train_detector` lacks a step",
}


def stock_of(row):
    return PROJECTS / row["mmdet"] if row["mmdet"] else None


def errors_of_move(row, output, target):
    options = dict(output=output, configs=row["config"], mmdet=stock_of(row), to=target)
    try:
        findings = migrate_project(PROJECTS / row["folder"], **options).findings
    except MigrateError as refusal:
        findings = [refusal.finding]
    return [one for one in findings if one.severity == "error"]


@for_each_project("index.tsv")
def test_it_moves_or_says_what_to_do_instead(row, tmp_path):
    errors = errors_of_move(row, tmp_path / "new", row["to"].split()[0])
    if words := {**NOT_MOVED, **DOUBTED}.get(row["folder"]):
        assert any(words in one.message and "mmmigrate env" in one.fix for one in errors)
    else:
        assert not errors


@pytest.mark.parametrize("target", ["3.3", "3.5"])
@for_each_project("index.tsv")
def test_the_move_is_proved(row, target, torch_python, tmp_path):
    if row["folder"] in NOT_MOVED or target not in row["to"].split():
        pytest.skip("it is known not to move there")
    stock, new = stock_of(row), tmp_path / "new"
    errors_of_move(row, new, target)
    made = make_environment(new, output=tmp_path / "env", python=torch_python())
    words = ["verify", os.path.relpath(row["config"], row["root"]), "--against", PROJECTS / row["folder"]]
    words += ["--format", "json", *(["--mmdet", stock] if stock and stock.is_dir() else [])]
    command, cache = Path(made.python).with_name("mmmigrate"), str(tmp_path / "cache")
    output = run_in(command, *words, cwd=new / row["root"], check=False, MMMIGRATE_CACHE=cache)
    proof = json.loads(output[output.index("{") :])
    assert proof["verdict"] == "proved"
    # The old `inference_detector` stops at this one's test-time augmentation.
    detections = "validation" if row["folder"] == "kaggle-global-wheat-detection" else "detections"
    assert {proof["configs"][0]["parts"][part] for part in (detections, "weights")} == {"equal"}
