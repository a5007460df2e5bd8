"""Moved public projects in the compiled stacks. docs/contributing.md describes the folder."""

import shutil
import sys
from pathlib import Path

import pytest

from mmmigrate import migrate_project
from tests.env.conftest import PROJECTS, for_each_project, rows_of
from tests.project.comparison import (
    draw_dataset,
    installed_target,
    measure,
    run_in_two_processes,
    use_stock_tools,
)

pytestmark = [pytest.mark.sweep, pytest.mark.mmdet(3)]


def test_the_configs_from_the_wild_build(tmp_path):
    wild, failures = rows_of("wild.tsv"), {}
    if not wild:
        pytest.skip("needs the public projects: set MMMIGRATE_PROJECTS")
    for folder, stock in dict.fromkeys((row["folder"], row["mmdet"]) for row in wild):
        configs, new = [row["config"] for row in wild if row["folder"] == folder], tmp_path / folder
        migrate_project(
            PROJECTS / folder, output=new, configs=configs, mmdet=PROJECTS / stock, to=installed_target()
        )
        # A config that loads an old checkpoint imports `mmmigrate.hook`.
        jobs = [dict(config=config, path=[".", Path(__file__).parents[2]], builds=True) for config in configs]
        for config, result in zip(configs, measure(sys.executable, new, jobs, tmp_path)):
            if result:
                failures[folder, config] = result["failure"]
                print(folder, config, result["failure"][-600:])
    print(f"{len(wild) - len(failures)} of {len(wild)} build")
    assert set(failures) == {(row["folder"], row["config"]) for row in wild if row["fails"]}


@for_each_project("training.tsv")
def test_stock_tools_train_it(row, tmp_path):
    source = shutil.copytree(PROJECTS / row["folder"], tmp_path / "old", symlinks=True)
    draw_dataset(source / "data")
    shutil.copy(PROJECTS / "training" / f"{row['folder']}.py", source / row["config"])
    new, stock = tmp_path / "new", PROJECTS / row["mmdet"]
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
