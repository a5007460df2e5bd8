import json
import shutil
import subprocess
import sys

import pytest

from mmmigrate import check_data
from tests.data import real_mmdet
from tests.data.projects import Project, annotation, picture

OLD = """
model = dict(
    type='RetinaNet',
    bbox_head=dict(type='RetinaHead', num_classes={count}, anchor_ratios=[1.0], anchor_strides=[8]))
data = dict(
    imgs_per_gpu=2,
    train=dict(type='CocoDataset', ann_file='train.json', img_prefix='train/', pipeline=[
        dict(type='LoadImageFromFile'), dict(type='LoadAnnotations', with_bbox=True)]))
"""


def graded(result):
    return [(one.severity, one.code) for one in result.findings]


def test_the_tables_go_to_standard_output(cli, tmp_path):
    project = Project(3)
    del project.coco("annotations")[0]
    project.wrap = lambda one: dict(type="RepeatDataset", times=5, dataset=one)
    project.write(tmp_path)
    run = cli("check-data", "cfg.py", "--strict")
    assert run.code == 0
    assert run.out.splitlines()[:6] == [
        "As mmdet 3.3.0 will read it:",
        "",
        "train: keeps 3 of 4 images, repeated to 15",
        "  class  boxes",
        "  cat        1",
        "  dog        2",
    ]
    assert "note[image-without-boxes]" in run.err


def test_json_gives_each_split_and_options_apply(cli, tmp_path):
    Project(2).write(tmp_path)
    run = cli("check-data", "cfg.py", "--format", "json", "--cfg-options", "data.test.ann_file=none.json")
    assert run.code == 1
    assert [one["code"] for one in run.json["findings"]] == ["data-file-missing"]
    assert run.json["datasets"] == [
        dict(split="train", images=4, images_kept=4, images_total=4, boxes=dict(cat=2, dog=2)),
        dict(split="val", images=2, images_kept=2, images_total=2, boxes=dict(cat=1, dog=1)),
        dict(split="test", images=None, images_kept=None, images_total=None, boxes={}),
    ]


def test_strict_fails_on_a_warning(cli, tmp_path):
    project = Project(2)
    project.coco("annotations")[0]["area"] = 0
    project.write(tmp_path)
    assert [cli("check-data", "cfg.py", *words).code for words in ([], ["--strict"])] == [0, 1]


def test_a_config_without_datasets_is_refused(cli, tmp_path):
    (tmp_path / "cfg.py").write_text("model = dict(type='RPN')\n")
    run = cli("check-data", "cfg.py")
    assert run.code == 2
    assert "error[no-datasets]" in run.err


def test_names_cannot_drive_the_terminal(cli, tmp_path):
    project = Project(2)
    project.coco("categories")[0]["name"] = project.coco("images")[1]["file_name"] = "a\x1b[2J\nerror: b"
    project.set_classes(())
    project.write(tmp_path)
    run = cli("check-data", "cfg.py")
    assert "\x1b" not in run.out + run.err
    assert "\nerror: b" not in run.out + run.err
    assert r"a\x1b[2J\nerror: b" in run.out


def test_heavy_modules_are_imported_only_where_needed(tmp_path):
    Project(2).write(tmp_path)
    code = """
import sys, mmmigrate.data.checks.config_only
assert not {'msgspec', 'PIL'} & set(sys.modules)
mmmigrate.check_data('cfg.py')
print(sorted({'torch', 'numpy', 'mmcv', 'mmdet', 'libcst', 'rich'} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True) == "[]\n"


def test_progress_is_reported(check):
    labels = []
    check(Project(2, masks=True), progress=lambda label, done, total: labels.append(label))
    assert labels[:3] == [
        "reading train.json",
        "checking the boxes of train.json",
        "checking the masks of train.json",
    ]


def test_a_base_gives_the_datasets_and_the_child_the_line(check):
    project = Project(2)
    project.files["base.py"] = project.config()
    project.files["cfg.py"] = "_base_ = 'base.py'\nmodel = dict(bbox_head=dict(num_classes=3))\n"
    (finding,) = check(project).findings
    assert (finding.code, finding.file, finding.line) == ("num-classes-mismatch", "cfg.py", 2)


def test_1x_takes_every_category_and_counts_the_background(check):
    project = Project(2)
    project.files["cfg.py"] = OLD.format(count=3)
    result = check(project)
    assert (result.release, result.datasets[0].images) == ("1.2.0", 4)
    assert graded(result) == [("warning", "classes-absent")]
    project.files["cfg.py"] = OLD.format(count=2)
    assert graded(check(project))[0] == ("error", "num-classes-mismatch")


@pytest.mark.parametrize("form", ["coco", "voc"])
def test_a_user_s_own_type_gets_the_checks_that_apply(form, check):
    project = Project(2, form)
    project.train["type"] = "PetDataset"
    project.set_classes(None, project.train)
    del project.files["train/1.jpg" if form == "coco" else "VOC2012/JPEGImages/1.jpg"]
    result = check(project)
    assert graded(result) == [("warning", "image-missing"), ("note", "data-not-checked")]
    assert (result.datasets[0].images, result.datasets[0].boxes) == (None, (("cat", 2), ("dog", 2)))


def test_what_only_running_would_give_is_said_to_be_unchecked(check):
    project = Project(2)
    text = project.config().replace("'train.json'", "find_file()")
    project.files["cfg.py"] = "from my_paths import find_file\n" + text
    result = check(project)
    assert ("warning", "data-not-checked") in graded(result)
    assert [one.images for one in result.datasets] == [None, 2, 2]


def test_a_dataset_with_exact_geometry_is_checked_as_the_stock_one(check):
    project = Project(2)
    project.train.update(type="mmmigrate.Exact", of="CocoDataset")
    result = check(project)
    assert (result.findings, result.datasets[0].images) == ((), 4)


def test_a_large_file_gives_the_same_result(check):
    project = Project(2, masks=True)
    project.coco("annotations")[0]["segmentation"] = []
    small = check(project)
    project.files["train.json"]["info"] = "x" * 2**24
    assert graded(small) == [("error", "mask-missing")]
    assert check(project) == small


def test_remote_files_are_not_fetched(check):
    project = Project(3)
    project.train["data_root"] = "s3://bucket/pets"
    assert graded(check(project)) == [("note", "data-not-checked")]


@pytest.fixture
def tables(shared, tmp_path, monkeypatch):
    """The half-migrated table detector, with a dataset of one category."""
    monkeypatch.chdir(tmp_path)
    shutil.copy(shared / "seed-cases" / "table_cascade_half_migrated.py", "table.py")
    root = tmp_path / "data" / "coco"
    for folder, name, ids in (("train", "trainval", (1, 2)), ("test", "test", (3,))):
        (root / folder).mkdir(parents=True)
        for id in ids:
            (root / folder / f"{id}.jpg").write_bytes(picture(seed=id))
        images = [dict(id=id, file_name=f"{id}.jpg", width=64, height=48) for id in ids]
        boxes = [annotation(id, id, 1) for id in ids]
        (root / "annotations").mkdir(exist_ok=True)
        document = dict(images=images, annotations=boxes, categories=[dict(id=1, name="table")])
        (root / "annotations" / f"{name}.json").write_text(json.dumps(document))
    return tmp_path / "table.py"


def pass_classes(path):
    path.write_text(path.read_text().replace("type=dataset_type,", "type=dataset_type, classes=classes,"))


def test_unused_classes_are_one_error_whose_fix_is_enough(tables, cli):
    (finding,) = check_data("table.py").findings
    line = tables.read_text().splitlines().index("classes=('table',)") + 1
    assert (finding.severity, finding.code, finding.line) == ("error", "classes-not-passed", line)
    assert "need at least one array to concatenate" in finding.message
    assert finding.fix == "add classes=classes to data.train, data.val and data.test"
    pass_classes(tables)
    assert cli("check-data", "table.py", "--strict").code == 0


@pytest.mark.mmdet(2)
def test_mmdet_trains_the_table_detector_only_after_that_fix(tables):
    def train():
        small = (
            tables.read_text()
            .replace("(1333, 800)", "(64, 64)")
            .replace("workers_per_gpu=2", "workers_per_gpu=0")
        )
        small += "\nmodel['pretrained'] = None\nrunner = dict(type='EpochBasedRunner', max_epochs=1)\n"
        small += "checkpoint_config = None\nlog_level = 'ERROR'\ndel total_epochs\n"
        small += "for step in (*train_cfg['rcnn'], ): step['sampler']['num'] = 8\n"
        small += "test_cfg['rpn'].update(max_num=8, max_per_img=8, nms_post=8)\ndel step\n"
        tables.with_name("small.py").write_text(small)
        return real_mmdet.run(2, "small.py")

    assert "need at least one array to concatenate" in str(train().crash)
    pass_classes(tables)
    assert train() == real_mmdet.Outcome(dict(train=2, val=1), None)


@pytest.mark.parametrize("count", [20, 130])
def test_names_in_a_fix_are_all_there_or_cannot_be_pasted(count, check):
    project = Project(2)
    names = tuple(f"flaw{index}" for index in range(count))
    for file in ("train.json", "val.json"):
        project.files[file]["categories"] = [dict(id=id, name=name) for id, name in enumerate(names, 1)]
    project.set_classes(None)
    (fix,) = [finding.fix for finding in check(project).findings if finding.code == "classes-absent"]
    assert (f"classes={names!r}" if count == 20 else "'flaw99', <30 more>)") in fix


@pytest.mark.parametrize(
    ("key", "fix"),
    [
        ("normal_pipeline", "remove it"),
        ("normal_path", "remove it"),
        ("data_rot", "write data_root in its place"),
    ],
)
def test_only_a_close_argument_that_is_not_set_is_suggested(key, fix, check):
    project = Project(3)
    project.train[key] = "x"
    assert [finding.fix for finding in check(project).findings] == [fix]


@pytest.mark.parametrize(("count", "is_warned"), [(80, True), (1, False)])
def test_lowering_num_classes_is_said_to_cost_the_trained_layers(count, is_warned, check):
    project = Project(3)
    project.extra.clear()
    project.model["bbox_head"]["num_classes"] = count
    (finding,) = check(project).findings
    assert ("class layers would no longer load" in finding.fix) == is_warned
