from importlib.util import find_spec
from pathlib import Path

import pytest

from mmmigrate import MigrateError, check_data
from mmmigrate.data.checks.config_only import check_config
from mmmigrate.knowledge.releases import Release
from mmmigrate.source.read.config import read_config, read_text
from tests.conftest import MMDET_MAJOR
from tests.sampling import sample_and_sweep

TEMPLATE = """\
{top}
model = dict(type='RetinaNet', bbox_head=dict(type='RetinaHead', num_classes={count}))
data = dict(train=dict(type='CocoDataset', ann_file='absent.json', {given}))
"""
HOOK = "custom_hooks = [dict(type='NumClassCheckHook')]"


@pytest.mark.parametrize(
    ("top", "count", "given", "release", "expected"),
    [
        ("", 80, "", 2, []),
        ("", 81, "", 1, []),
        ("classes = ('a',)", 1, "classes=classes", 2, []),
        ("classes = ('a',)", 1, "", 2, [("warning", "classes-not-passed", 1)]),
        ("classes = ('a',)", 2, "", 1, [("warning", "classes-not-passed", 1)]),
        ("classes = ('a')", 1, "classes=classes", 2, [("warning", "classes-string", 1)]),
        ("", 1, "classes='labels/names.txt'", 2, []),
        ("", 1, "classes=()", 2, [("warning", "classes-empty", 3)]),
        ("", 1, "CLASSES=('a',)", 2, [("error", "classes-wrong-key", 3)]),
        ("", 3, "", 2, [("warning", "num-classes-mismatch", 2)]),
        ("", 2, "classes=('a',)", 2, [("warning", "num-classes-mismatch", 2)]),
        (HOOK, 2, "classes=('a',)", 2, [("error", "num-classes-mismatch", 2)]),
        ("from names import load", 2, "classes=load()", 2, []),
    ],
)
def test_what_the_config_alone_shows(top, count, given, release, expected):
    config = read_text(TEMPLATE.format(top=top, count=count, given=given), "cfg.py")
    assert [
        (one.severity, one.code, one.line) for one in check_config(config, Release(release, 2))
    ] == expected


@sample_and_sweep(40)
@pytest.mark.mmdet
def test_mmdet_s_own_configs_lack_nothing_but_their_files(choose, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    errors, checked = [], 0
    paths = choose(Path(find_spec("mmdet").origin).parent.glob(".mim/configs/**/*.py"))
    for path in paths:
        try:
            findings = [*check_config(read_config(path), Release(MMDET_MAJOR, 3)), *check_data(path).findings]
        except MigrateError:
            continue
        checked += 1
        errors += [
            str(one) for one in findings if one.severity == "error" and one.code != "data-file-missing"
        ]
    assert checked > 0.75 * len(paths)
    assert errors == []


def test_a_head_for_other_classes_than_the_stock_ones_is_first_told_to_name_them():
    config = read_text(TEMPLATE.format(top="", count=21, given=""), "cfg.py")
    (finding,) = check_config(config, Release(1, 0))
    assert finding.fix.startswith("add classes=(...) to each dataset")
