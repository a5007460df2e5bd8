"""Code that only running would explain keeps its meaning, or gets a finding at its line."""

import os
from unittest import mock

import pytest

from mmmigrate import migrate_config, migrate_configs
from mmmigrate.source.read.config import read_config
from tests.source.test_reading import real_config


@pytest.fixture
def migrate(tmp_path):
    def run(text, to="3.3", **options):
        (tmp_path / "old.py").write_text(f"import json, os, time\n{text}\n")
        result = migrate_config(tmp_path / "old.py", to=to, output=tmp_path / "new.py", **options)
        found = [(f.severity, f.code, f.line) for f in result.findings if f.code.startswith("not-")]
        return result.text, found

    return run


def run(text, **environment):
    variables = {}
    with mock.patch.dict(os.environ, environment):
        exec(text, variables)
    return variables


def dataset(arguments):
    return f"data = dict(train=dict(type='CocoDataset', {arguments}))"


@pytest.mark.parametrize(
    ("code", "pipeline"),
    [
        ("augs = [dict(type='RandomFlip')]\nif os.getenv('A'): augs.append(dict(type='Expand'))", "[*augs]"),
        ("augs = []\nif os.getenv('A'): augs += [dict(type='Expand')]", "[dict(type='RandomFlip')] + augs"),
        ("norm = dict(mean=[1], std=[1])\nnorm.update(json.loads('{}'))", "[dict(type='Normalize', **norm)]"),
        ("a = [dict(type='Expand')]; b = a\nif os.getenv('A'): b.clear()", "a[:]"),
        ("a = [dict(type='Expand')]; b = a if os.getenv('A') else []\nb.clear()", "a[:]"),
        ("a = [dict(type='Expand', prob=1)]\nfor t in a: t['prob'] *= int(os.getenv('A'))", "a"),
        ("a = [dict(type='Expand')]\nexec('a.clear()')", "a"),
    ],
)
def test_an_unknown_change_of_a_helper_is_reported_at_its_line(migrate, code, pipeline):
    _, found = migrate(f"{code}\n" + dataset(f"ann_file='a', pipeline={pipeline}"))
    assert ("not-followed", 3) in [one[1:] for one in found]
    assert "error" in [one[0] for one in found]


@pytest.mark.parametrize(
    "code",
    [
        "hp = dict(n=2)\nhp.update(json.loads(os.getenv('A')))\nn = hp['n']",
        "ns = [1, 1]\nalias = ns\nfor _ in json.loads(os.getenv('A')): alias += [1]\nn = len(alias)",
        "def get():\n    found = []\n    found.append(json.loads(os.getenv('A')))\n"
        "    return found\nn = get()[0]['n']",
        "n = 2\ntry:\n    n = json.loads(os.environ['A'])['n']\nexcept KeyError:\n    pass",
    ],
)
def test_a_value_still_depends_on_the_environment(migrate, code):
    text, found = migrate(f"{code}\ntotal_epochs = n")
    assert (run(text, A='{"n": 3}')["train_cfg"]["max_epochs"], found) == (3, [])


@pytest.mark.parametrize(
    "code",
    ["print(data, time.time())", "os.makedirs(data['train']['ann_file'])", "text = json.dumps(classes)"],
)
def test_code_that_only_reads_is_no_finding(migrate, code):
    assert migrate("classes = ['a']\n" + dataset("ann_file='a', classes=classes") + f"\n{code}")[1] == []


def test_unknown_code_that_would_see_another_value_is_an_error(migrate):
    old = "model = dict(type='RetinaNet', pretrained=None)\nn = len(model)\n"
    assert migrate(old + "if os.getenv('A'): work_dir = str(n)")[1] == [("error", "not-followed", 4)]


def test_a_value_that_moves_past_a_change_of_the_environment_is_an_error(migrate):
    old = "model = dict(type='X')\nos.environ['N'] = '7'\ntest_cfg = dict(max_per_img=int(os.environ['N']))"
    assert migrate(old)[1] == [("error", "not-followed", 4)]
    assert migrate("os.environ['N'] = '7'\ntotal_epochs = int(os.environ['N'])")[1] == []


def test_reading_an_unknown_iterator_is_a_change(migrate):
    assert migrate("sizes = map(int, '12')\ntotal_epochs = sum(sizes)")[1] == [("warning", "not-followed", 3)]
    assert migrate("total_epochs = sum(map(int, '12'))")[1] == []


def test_a_setting_that_is_set_on_some_runs_loads_on_all(migrate):
    text, found = migrate("if os.getenv('A'):\n    seed = 3")
    assert [run(text, A=value)["randomness"]["seed"] for value in ("", "1")] == [None, 3]
    assert found == [("warning", "not-followed", 2)]


@pytest.mark.parametrize("name", ["seed", "work_dir"])
def test_on_the_other_runs_it_has_the_value_of_the_base(tmp_path, name):
    (tmp_path / "base.py").write_text(f"{name} = 1\ntotal_epochs = 2\n")
    (tmp_path / "child.py").write_text(f"_base_ = 'base.py'\nimport os\nif os.getenv('A'):\n    {name} = 3\n")
    text = migrate_config(tmp_path / "child.py", to="3.3").text
    runs = [run(text, A=value) for value in ("", "1")]
    assert [one.get("randomness", one)[name] for one in runs] == [1, 3]


def test_a_value_that_moves_ahead_of_its_branch_is_defined_after_it(migrate):
    old = "model = dict(type='X')\nthr = 0.1\nif os.getenv('A'): thr = 0.5\ntest_cfg = dict(score_thr=thr)"
    assert run(migrate(old)[0], A="1")["model"]["test_cfg"] == dict(score_thr=0.5)


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("model['type'] + os.getenv('A')", "RetinaNet1"),
        ("model['pretrained'] + os.getenv('A')", "r.pth1"),
        ("f\"{model['pretrained']}-{os.getenv('A')}-{optimizer['lr']:.1f}\"", "r.pth-1-0.5"),
    ],
)
def test_an_unknown_value_outlives_the_settings_that_it_reads(migrate, expression, value):
    old = "model = dict(type='RetinaNet', pretrained='r.pth', backbone=dict(type='ResNet'))\n"
    text, found = migrate(f"{old}optimizer = dict(type='SGD', lr=0.5)\nwork_dir = {expression}")
    assert (run(text, A="1")["work_dir"], found) == (value, [])


def test_a_function_may_build_a_dataset_from_an_unknown_folder(migrate):
    text, found = migrate(
        "root = os.getenv('A', 'data')\n"
        "def split(name):\n"
        "    return dict(type='CocoDataset', ann_file=f'{root}/{name}.json', img_prefix=root + name)\n"
        "data = dict(train=split('train'))"
    )
    train = run(text, A="r")["train_dataloader"]["dataset"]
    assert (train["ann_file"], train["data_prefix"], found) == ("r/train.json", dict(img="rtrain"), [])


def test_a_list_of_unknown_paths_is_a_list(migrate):
    text, found = migrate(dataset("ann_file=[os.getenv('A', '') + f'{i}.json' for i in (1, 2)]"))
    parts = run(text, A="r")["train_dataloader"]["dataset"]["datasets"]
    assert ([part["ann_file"] for part in parts], found) == (["r1.json", "r2.json"], [])


@pytest.mark.parametrize(
    "code",
    [
        "model = dict(type='RetinaNet', pretrained=os.getenv('A'), backbone=dict(type='ResNet'))",
        dataset("ann_file=os.getenv('A', '').split(',')"),
        dataset("ann_file=json.loads(os.getenv('A'))"),
        "lr_config = dict(policy='step', step=[8, int(os.getenv('A'))])",
        "optimizer = dict(type='SGD'); fp16 = dict(loss_scale=int(os.getenv('A')))",
        "lr_config = dict(policy='fixed', warmup='linear', warmup_iters=0 if os.getenv('A') else 9)",
    ],
)
def test_no_rule_guesses_the_form_of_an_unknown_value(migrate, code):
    assert migrate(code)[1] == [("error", "not-static", 2)]


def test_an_unknown_checkpoint_of_a_1x_model_is_not_passed_over(migrate):
    model = "model = dict(type='FastRCNN', bbox_head=dict(type='SharedFCBBoxHead', num_classes=3))"
    _, found = migrate(f"{model}\nload_from = os.path.expanduser('~/epoch_12.pth')", to="2.28", source="1.0")
    assert found == [("error", "not-static", 3)]


def test_a_walrus_and_an_imported_constant_move(migrate):
    text, _ = migrate("runner = dict(type='EpochBasedRunner', max_epochs=(n := 12))\nseed = n")
    assert (run(text)["train_cfg"]["max_epochs"], run(text)["randomness"]) == (12, dict(seed=12))
    text, found = migrate("from errno import EPERM\ntotal_epochs = EPERM")
    assert (run(text)["train_cfg"]["max_epochs"], found) == (1, [])


def test_an_unknown_dict_over_that_of_a_base_is_an_error(tmp_path):
    (tmp_path / "base.py").write_text("optimizer = dict(type='SGD', paramwise_cfg=dict(a=1))\n")
    (tmp_path / "child.py").write_text(
        "_base_ = 'base.py'\nimport m\noptimizer = dict(paramwise_cfg=m.get())\n"
    )
    findings = migrate_config(tmp_path / "child.py").findings
    assert [(one.code, one.line) for one in findings if one.severity == "error"] == [("not-followed", 3)]


def test_a_child_restates_what_depends_on_its_bases_environment(tmp_path):
    (tmp_path / "base.py").write_text(
        "import os\nroot = os.getenv('A', 'd/')\n"
        "data = dict(train=dict(type='CocoDataset', ann_file='a', img_prefix=root + 'x', "
        "pipeline=[dict(type='Expand', prob=float(os.getenv('B', 1))), "
        "dict(type='Resize', img_scale=(1, 2))]))\n"
    )
    (tmp_path / "child.py").write_text("_base_ = 'base.py'\ndata = dict(train=dict(ann_file=['a', 'b']))\n")
    migrate_configs(tmp_path, in_place=True, to="3.3")
    one = read_config(tmp_path / "base.py").tree.find("train_dataloader.dataset")
    parts = read_config(tmp_path / "child.py").tree.find("train_dataloader.dataset.datasets")
    assert parts[0] == one


OBJECTS = """
from datetime import datetime
from math import ceil
class Paths: root = 'work'
with open(os.devnull) as file: notes = file.read()
steps = (i for i in (1, 2))
total_epochs = ceil(1.5) + len(list(steps))
work_dir = f'{Paths.root}/{datetime.now():%Y}'
"""


def test_helpers_that_are_no_data_are_deleted(migrate):
    variables = run(migrate(OBJECTS, to="2.28")[0])
    assert variables.keys() - {"__builtins__", "json", "os", "time"} == {"notes", "runner", "work_dir"}


@pytest.mark.mmdet
def test_the_result_can_be_dumped_and_read_again(migrate, tmp_path):
    import mmdet

    migrate(OBJECTS, to="2.28" if mmdet.__version__ < "3" else "3.3")
    real_config(tmp_path / "new.py").dump(str(tmp_path / "dumped.py"))
    assert real_config(tmp_path / "dumped.py").work_dir.startswith("work/2")
