"""The real stacks, whole and broken. What doctor says must be what mmdet then does."""

import json
import os
import subprocess
import sys
import traceback
from importlib.metadata import distribution, version
from pathlib import Path

import pytest

from mmmigrate import diagnose_environment, migrate_config
from mmmigrate.knowledge.requirements import FORK_NAMES
from tests.conftest import MMDET_MAJOR, ON_FORK, ROOT, TARGET
from tests.doctor.conftest import EXTENSION

pytestmark = pytest.mark.mmdet
OLD = ROOT / "configs_fixtures/faster_rcnn_1x.py"


def errors(**options):
    return [finding for finding in diagnose_environment(**options).findings if finding.severity == "error"]


@pytest.mark.fork
def test_the_stack_passes():
    diagnosis = diagnose_environment(timeout=300)
    names = FORK_NAMES.values() if ON_FORK else ["mmdet"]
    assert diagnosis.operators_ran_on and all(diagnosis.packages[name] == version(name) for name in names)
    assert {finding.severity for finding in diagnosis.findings} <= {"note"}


@pytest.mark.skipif(ON_FORK, reason="the fork imports with any mmcv, and without its operators")
@pytest.mark.parametrize("damage", ["other mmcv", "no operators", "foreign operators"])
def test_a_broken_stack_gets_the_cause_that_its_own_traceback_gets(env, tmp_path, stack_python, damage):
    sites = [folder for folder in sys.path if folder.endswith("site-packages")]
    mmcv = Path(distribution("mmcv" if MMDET_MAJOR == 3 else "mmcv-full").locate_file("mmcv"))
    other = next(Path(stack_python(5 - MMDET_MAJOR)).parent.parent.glob("lib/*/site-packages"))
    for site in [*sites, other]:
        for entry in Path(site).iterdir():
            if (
                not entry.name.startswith("mmcv")
                and entry.suffix != ".pth"
                and not (env.site / entry.name).exists()
            ):
                (env.site / entry.name).symlink_to(entry)
    (env.site / "mmcv").mkdir()
    for entry in (other / "mmcv" if damage == "other mmcv" else mmcv).iterdir():
        if entry.name == "__init__.py":
            (env.site / "mmcv/__init__.py").write_bytes(entry.read_bytes())
        elif entry.name != EXTENSION or damage == "other mmcv":
            (env.site / "mmcv" / entry.name).symlink_to(entry)
    if damage == "foreign operators":
        (tmp_path / "ext.c").write_text("extern int _ZN2at5otherE; int *use = &_ZN2at5otherE;")
        subprocess.run(["cc", "-shared", "-fPIC", "ext.c", "-o", env.site / "mmcv" / EXTENSION], check=True)
    with open("log", "w") as log:
        assert subprocess.run([env.python, "-B", "-c", "import mmdet.models"], stderr=log).returncode
    code = {"other mmcv": "versions-do-not-fit", "no operators": "no-operators"}.get(
        damage, "operators-do-not-fit"
    )
    assert [error.code for error in errors(python=env.python, timeout=300)] == [code]
    assert [error.code for error in errors(log="log")] == [code]


def built(part):
    if MMDET_MAJOR == 2:
        from mmdet.datasets import build_dataloader, build_dataset
        from mmdet.models import build_detector

        return (
            list(build_dataloader(build_dataset(part), 1, 0, dist=False))
            if "ann_file" in part
            else build_detector(part)
        )
    from mmdet.registry import DATASETS, MODELS
    from mmdet.utils import register_all_modules

    register_all_modules()
    return (DATASETS if "ann_file" in part else MODELS).build(part)


def explained(tmp_path, action):
    with pytest.raises(Exception) as raised:
        action()
    (tmp_path / "log").write_text("".join(traceback.format_exception(raised.type, raised.value, raised.tb)))
    (finding,) = errors(log=tmp_path / "log")
    return finding


def model_in(text):
    from mmmigrate.runtime.adapters import adapter

    return adapter().Config.fromstring(text, ".py").model


def test_an_old_config_leads_to_the_migration_for_this_release(tmp_path):
    finding = explained(tmp_path, lambda: built(model_in(OLD.read_text())))
    assert finding.code == "config-for-other-release"
    assert f"--to {'3.3' if ON_FORK else TARGET}" in finding.fix


def test_a_config_of_the_other_release_is_told_apart(tmp_path):
    text = migrate_config(OLD, to="3.3" if MMDET_MAJOR == 2 else "2.28").text + "model['pretrained'] = None\n"
    finding = explained(tmp_path, lambda: built(model_in(text)))
    assert ("newer than mmdet" if MMDET_MAJOR == 2 else "mmdet is 3.x") in finding.message


@pytest.mark.parametrize(
    ("ids", "cause"), [([1], "the dataset is empty"), ([1, 1], "not what mmdet expects")]
)
def test_bad_data_leads_to_check_data(tmp_path, ids, cause):
    box = dict(image_id=1, category_id=1, bbox=[1, 1, 9, 9], area=81)
    image = dict(id=1, file_name="a.jpg", width=64, height=64)
    name = "table" if len(ids) == 1 else "person"
    coco = dict(
        images=[image], annotations=[dict(box, id=n) for n in ids], categories=[dict(id=1, name=name)]
    )
    (tmp_path / "a.json").write_text(json.dumps(coco))
    dataset = dict(type="CocoDataset", ann_file=os.fspath(tmp_path / "a.json"), pipeline=[])
    dataset.update(
        dict(data_prefix=dict(img=""), filter_cfg=dict(filter_empty_gt=True)) if MMDET_MAJOR == 3 else {}
    )
    finding = explained(tmp_path, lambda: built(dataset))
    assert cause in finding.message and finding.fix == "mmmigrate check-data CFG"
