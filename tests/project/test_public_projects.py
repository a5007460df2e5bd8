"""Public projects, each run in its old form and after the move. docs/contributing.md describes the folder."""

import csv
import os
import pickle
import shutil
import sys
import zipfile
from pathlib import Path

import pytest

from mmmigrate import migrate_project
from mmmigrate.source.read.config import read_config
from mmmigrate.source.tree import ConfigDict, clone, plain, walk
from tests.project.comparison import (
    differences,
    draw_dataset,
    installed_target,
    measure,
    run_in_two_processes,
    tiny_data,
    use_stock_tools,
)

FOLDER = Path(os.environ.get("MMMIGRATE_PROJECTS", "/nowhere")).absolute()


pytestmark = [pytest.mark.sweep, pytest.mark.mmdet(3)]


def rows(name):
    path = FOLDER / name
    return list(csv.DictReader(path.read_text().splitlines(), delimiter="\t")) if path.exists() else []


def for_each_row(name):
    return pytest.mark.parametrize("row", [pytest.param(row, id=row["folder"]) for row in rows(name)])


def write_tiny_config(config, data):
    """A child of the project's config that reads tiny images, with few proposals and a low threshold."""
    tree = read_config(config).tree
    has_masks = any("mask_head" in part for part in walk(tree["model"]))
    settings = tiny_data(data, has_masks, scale=(224, 160))
    settings.update({split: dict(settings[split], _delete_=True) for split in ("train", "val", "test")})
    lines = [f"_base_ = {config.name!r}", f"data = {settings!r}"]
    holder = clone(tree if "test_cfg" in tree else tree["model"])
    limits = ConfigDict({key: holder[key] for key in ("train_cfg", "test_cfg") if holder.get(key)})
    for part in walk(limits):
        part.update({key: 16 for key in ("num", "nms_post", "max_num") if key in part})
        part.update(dict(max_per_img=16) if {"nms", "max_per_img"} <= part.keys() else {})
        part.update(dict(score_thr=1e-4) if part.get("score_thr") else {})
    changes = plain(limits) if "test_cfg" in tree else dict(model=plain(limits))
    lines += [f"{name} = {value!r}" for name, value in changes.items()]
    return "\n".join(lines) + "\n"


def old_install(row, source, scratch):
    """The project as its authors ran it: on its stock release, or laid over it."""
    old = shutil.copytree(source, scratch / "old", symlinks=True)
    stock, root = FOLDER / row["mmdet"], old / row["root"]
    if stock.is_dir():
        shutil.copytree(stock, scratch / "under")
        shutil.copytree(root, scratch / "under", dirs_exist_ok=True)
        shutil.copytree(scratch / "under", root, dirs_exist_ok=True)
    elif not (root / "mmdet").is_dir():
        zipfile.ZipFile(stock).extractall(root)
        if (root / "mmdet/.mim/configs").is_dir():  # Where a checkout beside the project would have them.
            shutil.copytree(root / "mmdet/.mim/configs", scratch / "mmdetection/configs")
    return old


def run_original(row, python, scratch):
    """The folder with the results of the original. They are kept, since they serve both new stacks."""
    kept, tiny = FOLDER / "results" / row["folder"], Path(row["config"]).with_name("tiny.py")
    if not (kept / "result-0.pkl").exists():
        shutil.rmtree(kept, ignore_errors=True)
        draw_dataset(kept / "data")
        old = old_install(row, FOLDER / row["folder"], scratch)
        (kept / "tiny.py").write_text(write_tiny_config(old / row["config"], kept / "data"))
        shutil.copy(kept / "tiny.py", old / tiny)
        job = dict(config=old / tiny, weights=kept / "old.pth", path=[old / row["root"], old])
        measure(python, old / row["root"], [dict(job, imports=row["imports"].split())], kept)
    return kept


@for_each_row("index.tsv")
@pytest.mark.parametrize("with_stock", [True, False], ids=["compared", "alone"])
def test_it_computes_the_same(row, with_stock, tmp_path, stack_python):
    source = FOLDER / row["folder"]
    if not with_stock and not (source / "mmdet/__init__.py").exists():
        pytest.skip("only a fork can move without --mmdet")
    tiny = Path(row["config"]).with_name("tiny.py")
    kept = run_original(row, stack_python(2), tmp_path)
    before = pickle.loads((kept / "result-0.pkl").read_bytes())
    copy = shutil.copytree(source, tmp_path / "source", symlinks=True)
    shutil.copy(kept / "tiny.py", copy / tiny)
    stock = FOLDER / row["mmdet"] if with_stock else None
    moved = migrate_project(copy, output=tmp_path / "new", configs=tiny, mmdet=stock, to=installed_target())
    if "failure" in before:
        pytest.skip(f"the original does not run: {before['failure'].splitlines()[-1]}")
    job = dict(
        config=tiny,
        weights=kept / "old.pth",
        path=["."],
        pair="losses" in before and before.get("pair", (0, 1)),
    )
    (after,) = measure(sys.executable, tmp_path / "new", [job], tmp_path)
    print(moved.configs, len(before["detections"]), "detections;", before.get("cannot_train", "")[-200:])
    print("the same initial weights:", before["initial"] == after.get("initial"))
    assert differences(before, after) == {}


def test_most_configs_from_the_wild_build(tmp_path):
    wild, failures = rows("wild.tsv"), {}
    if not wild:
        pytest.skip("needs the public projects: set MMMIGRATE_PROJECTS")
    for folder, stock in dict.fromkeys((row["folder"], row["mmdet"]) for row in wild):
        configs, new = [row["config"] for row in wild if row["folder"] == folder], tmp_path / folder
        migrate_project(
            FOLDER / folder, output=new, configs=configs, mmdet=FOLDER / stock, to=installed_target()
        )
        # A config that loads an old checkpoint imports `mmmigrate.hook`.
        jobs = [dict(config=config, path=[".", Path(__file__).parents[2]], builds=True) for config in configs]
        for config, result in zip(configs, measure(sys.executable, new, jobs, tmp_path)):
            if result:
                failures[config] = result["failure"]
                print(folder, config, result["failure"][-600:])
    print(f"{len(wild) - len(failures)} of {len(wild)} build")
    assert len(failures) <= 0.2 * len(wild)


@for_each_row("training.tsv")
def test_stock_tools_train_it(row, tmp_path):
    source = shutil.copytree(FOLDER / row["folder"], tmp_path / "old", symlinks=True)
    draw_dataset(source / "data")
    shutil.copy(FOLDER / "training" / f"{row['folder']}.py", source / row["config"])
    new, stock = tmp_path / "new", FOLDER / row["mmdet"]
    moved = migrate_project(source, output=new, configs=row["config"], mmdet=stock, to=installed_target())
    print(moved.configs, list(moved.carried))
    seen = use_stock_tools(new, tmp_path, "cycle", row["config"], row["also"])
    assert "Saving checkpoint at 1 epochs" in seen["train"] and "bbox_mAP: " in seen["train"]
    assert "resumed epoch: 1" in seen["resume"] and "Saving checkpoint at 2 epochs" in seen["resume"]
    assert seen["scores"] and seen["scores"] == pytest.approx(seen["inference"], abs=1e-5)
    if "tta" in row["also"]:
        assert seen["augmented"] and seen["augmented"] != seen["scores"]
    if "two" in row["also"]:
        log = run_in_two_processes(new, tmp_path, row["config"])
        assert "GPU number: 2" in log and "bbox_mAP: " in log
