"""Public projects, each run in its old form and after the move. docs/figures.md describes the folder."""

import csv
import os
import shutil
import sys
from pathlib import Path

import pytest

from mmmigrate import migrate_project
from mmmigrate.api.prove import prove_move
from tests.project.comparison import (
    EXTRA_PACKAGES,
    draw_dataset,
    installed_target,
    measure,
    run_in_two_processes,
    use_stock_tools,
)

FOLDER = Path(os.environ.get("MMMIGRATE_PROJECTS", "/nowhere")).absolute()
NOT_PROVED = {}
"""The verdict on each project that is known not to be proved."""

pytestmark = [pytest.mark.sweep, pytest.mark.mmdet(3)]


def rows(name):
    path = FOLDER / name
    return list(csv.DictReader(path.read_text().splitlines(), delimiter="\t")) if path.exists() else []


def for_each_row(name):
    return pytest.mark.parametrize("row", [pytest.param(row, id=row["folder"]) for row in rows(name)])


@for_each_row("index.tsv")
@pytest.mark.parametrize("with_stock", [True, False], ids=["compared", "alone"])
def test_the_move_is_proved(row, with_stock, tmp_path, monkeypatch):
    source, stock = FOLDER / row["folder"], FOLDER / row["mmdet"]
    if not with_stock and not (source / "mmdet/__init__.py").exists():
        pytest.skip("only a fork can move without --mmdet")
    options = dict(configs=row["config"], mmdet=stock if with_stock else None, to=installed_target())
    migrate_project(source, output=tmp_path / "new", **options)
    monkeypatch.chdir(tmp_path / "new" / row["root"])
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([os.environ["PYTHONPATH"], *EXTRA_PACKAGES]))
    proof = prove_move(
        os.path.relpath(row["config"], row["root"]),
        against=source,
        mmdet=stock if stock.is_dir() else None,
        old_python=row.get("python") or None,
    )
    print(proof.configs[0].parts, *proof.configs[0].not_covered, *proof.findings, sep="\n")
    assert proof.verdict == NOT_PROVED.get(row["folder"], "proved")


def test_the_configs_from_the_wild_build(tmp_path):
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
                failures[folder, config] = result["failure"]
                print(folder, config, result["failure"][-600:])
    print(f"{len(wild) - len(failures)} of {len(wild)} build")
    assert set(failures) == {(row["folder"], row["config"]) for row in wild if row["fails"]}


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
