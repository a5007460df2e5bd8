"""Public projects of many kinds. Each is moved and proved, or gets errors that say what to do instead."""

import json
import os
from pathlib import Path

import pytest

from mmmigrate import make_environment, migrate_project
from mmmigrate.findings import MigrateError
from tests.env.conftest import PROJECTS, for_each_project, run_in, torch_python  # noqa: F401

pytestmark = [pytest.mark.sweep, pytest.mark.env]

NOT_MOVED = {
    "BalancedGroupSoftmax": ("not-ported", "`_dist_train` is edited"),
    "CrossKD": ("fork-of-3x", "fork of mmdet 3.0"),
    "FGD": ("own-setting", "`distiller`"),
    "InternImage": ("compiled-operator", "PyTorch twin, DCNv3_pytorch"),
    "MI-AOD": ("own-setting", "`cycles`"),
    "OBBDetection": ("compiled-operator", "`roi_align_rotated_ext`"),
    "OpenPSG": ("not-ported", "tools/train.py"),
    "P2BNet": ("not-ported", "`train_detector` is edited"),
    "Pedestron": ("own-setting", "`mean_teacher`"),
    "SoftTeacher": ("own-setting", "`data.sampler`"),
}
"""The projects that are known not to move, each with an error that it must get."""


def errors_of_move(row, output):
    stock = PROJECTS / row["mmdet"] if row["mmdet"] else None
    options = dict(output=output, configs=row["config"], mmdet=stock, to=row["to"])
    try:
        findings = migrate_project(PROJECTS / row["folder"], **options).findings
    except MigrateError as refusal:
        findings = [refusal.finding]
    return [one for one in findings if one.severity == "error"]


@for_each_project("more.tsv")
def test_it_moves_or_says_what_to_do_instead(row, tmp_path):
    errors = errors_of_move(row, tmp_path / "new")
    print(*errors, sep="\n")
    if row["folder"] not in NOT_MOVED:
        assert not errors
        return
    code, words = NOT_MOVED[row["folder"]]
    assert any(one.code == code and words in one.message and "mmmigrate env" in one.fix for one in errors)


@for_each_project("more.tsv")
def test_what_moves_is_proved(row, torch_python, tmp_path):  # noqa: F811
    if row["folder"] in NOT_MOVED:
        pytest.skip("it is known not to move")
    new = tmp_path / "new"
    assert not errors_of_move(row, new)
    made = make_environment(new, output=tmp_path / "env", python=torch_python())
    words = [os.path.relpath(row["config"], row["root"]), "--against", PROJECTS / row["folder"]]
    command, cache = Path(made.python).with_name("mmmigrate"), str(tmp_path / "cache")
    output = run_in(
        command,
        "verify",
        *words,
        "--format",
        "json",
        cwd=new / row["root"],
        check=False,
        MMMIGRATE_CACHE=cache,
    )
    print(output)
    proof = json.loads(output[output.index("{") :])
    assert proof["verdict"] == "proved"
    assert {proof["configs"][0]["parts"][part] for part in ("detections", "weights")} == {"equal"}
