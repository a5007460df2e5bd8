"""How the author's expressions, helpers and statements come through a migration."""

import textwrap

import pytest

from mmmigrate import MigrateError, migrate_config


@pytest.fixture
def migrate(tmp_path):
    def run(text, **options):
        (tmp_path / "old.py").write_text(textwrap.dedent(text).lstrip("\n"))
        result = migrate_config(tmp_path / "old.py", **options)
        return result.text.partition("by mmmigrate.\n")[2], [(f.code, f.line) for f in result.findings]

    return run


def head(num_classes):
    return f"model = dict(type='RetinaNet', bbox_head=dict(type='RetinaHead', num_classes={num_classes}))"


@pytest.mark.parametrize(
    ("old", "new"),
    [("len(c) + 1", "len(c)"), ("1 + n", "n"), ("n", "n - 1"), ("n // 1", "(n // 1) - 1"), ("4", "3")],
)
def test_a_derived_number_keeps_its_expression(migrate, old, new):
    text, _ = migrate(f"c = 'abc'\nn = 3\n{head(old)}\n", source="1.0", geometry="modern")
    assert f"num_classes={new}" in text.replace(")\n", ",").replace("))", ",")


def test_a_helper_is_edited_where_it_is_defined(migrate):
    text, _ = migrate("""
        nms = dict(type='nms', iou_thr=1 / 2)  # tuned
        model = dict(test_cfg=dict(nms=nms))
    """)
    assert text == (
        "nms = dict(type='nms', iou_threshold=1 / 2)  # tuned\nmodel = dict(test_cfg=dict(nms=nms))\n"
    )


def test_a_definition_is_hoisted_with_its_comments(migrate):
    text, _ = migrate("""
        model = dict(type='X')
        # Found by search.
        low = 0.01
        threshold = low * 2  # not less
        test_cfg = dict(score_thr=threshold)
    """)
    assert text == (
        "# Found by search.\nlow = 0.01\nthreshold = low * 2  # not less\n"
        "model = dict(type='X', test_cfg=dict(score_thr=threshold))\n"
    )


def test_a_later_write_follows_its_value(migrate):
    text, _ = migrate("""
        data = dict(imgs_per_gpu=2)
        model = dict(type='X')
        test_cfg = dict(rcnn=dict(score_thr=0.05))
        data['imgs_per_gpu'] = 2 * 4
        test_cfg['rcnn'].update(score_thr=0.3)  # for the demo
    """)
    assert text.endswith(
        "data['samples_per_gpu'] = 2 * 4\nmodel['test_cfg']['rcnn'].update(score_thr=0.3)  # for the demo\n"
    )


def test_a_loop_is_folded_only_if_what_it_changes_must_change(migrate):
    loop = "for split in ('train', 'val'):\n    data[split] = dict(type='CocoDataset')\n"
    text, findings = migrate(f"total_epochs = 3\ndata = dict(samples_per_gpu=2)\n{loop}")
    assert loop in text
    text, findings = migrate(f"data = dict(imgs_per_gpu=2)\n{loop}")
    assert "for " not in text
    assert "val=dict(type='CocoDataset')" in text
    assert ("statement-folded", 2) in findings


def test_a_comprehension_stays_one(migrate):
    text, _ = migrate("model = dict(test_cfg=[dict(nms=dict(type='nms', iou_thr=t)) for t in (.5, .6)])\n")
    assert "[dict(nms=dict(type='nms', iou_threshold=t)) for t in (.5, .6)]" in text


def test_the_branch_not_taken_is_reported(migrate):
    text, findings = migrate("""
        big = False
        if big:
            data = dict(imgs_per_gpu=8)
        else:
            data = dict(imgs_per_gpu=2)
    """)
    assert "imgs_per_gpu=8" in text
    assert "samples_per_gpu=2" in text
    assert findings == [("untaken-branch", 3)]


@pytest.mark.parametrize("test", ["True", "os.environ.get('QUICK')"])
def test_a_setting_that_branches_set_is_read_after_them(migrate, test):
    old = f"import os\nif {test}:\n    total_epochs = 1\nelse:\n    total_epochs = 12\n"
    text, findings = migrate(old)
    assert text.startswith(
        old + "runner = dict(type='EpochBasedRunner', max_epochs=total_epochs)\ndel total_epochs"
    )
    assert findings == []


def test_an_unknown_value_moves_as_it_is_written(migrate):
    text, findings = migrate("import os\nn = int(os.environ['N'])\ndata = dict(imgs_per_gpu=n * 2)\n")
    assert text.endswith("data = dict(samples_per_gpu=n * 2)\n")
    assert findings == []


@pytest.mark.parametrize("target", ["data", "nms"])
def test_unknown_code_on_a_migrated_variable_is_an_error(migrate, target):
    _, findings = migrate(f"""
        import mine
        nms = dict(type='nms', iou_thr=0.5)
        model = dict(test_cfg=dict(nms=nms))
        data = dict(imgs_per_gpu=2)
        mine.adjust({target})
    """)
    assert ("not-followed", 5) in findings


@pytest.mark.parametrize(
    ("line", "code"),
    [("from mine import data", "not-static"), ("data = dict(imgs_per_gpu=2),", "stray-comma")],
)
def test_a_setting_that_rules_cannot_see_is_kept_and_reported(migrate, line, code):
    text, findings = migrate(f"{line}\ntotal_epochs = 3\n")
    assert text == f"{line}\nrunner = dict(type='EpochBasedRunner', max_epochs=3)\n"
    assert findings == [(code, 1)]


def test_code_that_was_switched_off_stays_in_its_place(migrate):
    text, _ = migrate("""
        model = dict(
            type='RetinaNet',
            # frozen=True,
            pretrained='torchvision://resnet50',
            backbone=dict(type='ResNet', depth=50))
    """)
    assert "    # frozen=True,\n    backbone=dict(" in text


def test_a_value_that_cannot_be_carried_over_is_refused(migrate):
    with pytest.raises(MigrateError, match=r"old.py:3: error\[cannot-rewrite\]"):
        migrate("""
            import mine
            n = 2
            if mine.big: n = 8
            total_epochs = n
            if mine.quick: n = 1
            runner = dict(type='EpochBasedRunner')
        """)


def test_new_text_follows_the_authors_style(migrate):
    text, _ = migrate("""
        model = dict(
        \ttype="FasterRCNN",
        \tpretrained="open-mmlab://resnext101_64x4d",
        \tbackbone=dict(
        \t\ttype="ResNeXt",
        \t\tdepth=101,
        \t),
        )
    """)
    assert (
        '\t\tdepth=101,\n\t\tinit_cfg=dict(type="Pretrained", checkpoint="open-mmlab://resnext101_64x4d"),\n\t),\n'
        in text
    )


def test_a_file_variable_keeps_its_value_under_a_new_name(migrate, tmp_path):
    old = "data = dict(imgs_per_gpu=2)\nwork_dir = 'runs/{{ fileBasenameNoExtension }}'\n"
    assert "{{ fileBasenameNoExtension }}" in migrate(old)[0]
    assert "work_dir = 'runs/old'" in migrate(old, output=tmp_path / "new.py")[0]


@pytest.mark.mmdet(3)
@pytest.mark.parametrize("base", ["", "_base_ = []\n"])
def test_mmengine_does_not_take_the_result_for_a_lazy_config(migrate, tmp_path, base):
    from mmengine import Config

    old = f"import os\nimport numpy\n{base}work_dir = os.path.join('a', 'b')\ntotal_epochs = 2\n"
    migrate(old, to="3.3", output=tmp_path / "new.py")
    assert Config.fromfile(str(tmp_path / "new.py")).work_dir == "a/b"


@pytest.mark.parametrize(
    "code",
    [
        "def shrink():\n    if mine.small(): data['imgs_per_gpu'] = 1\nshrink()",
        "def shrink(*unused): data['imgs_per_gpu'] = 1\nseed = shrink()",
        "head = model['bbox_head']\nif mine.small(): head['num_fcs'] = 1",
        "model['bbox_head'].update(**mine.changes)",
        "globals()['data'] = mine.data",
    ],
)
def test_code_that_reaches_a_setting_indirectly_is_an_error(migrate, code):
    _, findings = migrate(
        "import mine\nmodel = dict(type='FastRCNN', bbox_head=dict(type='SharedFCBBoxHead'))\n"
        f"data = dict(imgs_per_gpu=2)\n{code}\n"
    )
    assert ("not-followed", 4 + code.count("\n")) in findings


def test_a_setting_that_a_function_declares_global_is_read_after_the_call(migrate):
    text, _ = migrate("total_epochs = 12\ndef f():\n    global total_epochs\n    total_epochs = 3\nf()\n")
    variables = {}
    exec(text, variables)
    assert variables["runner"]["max_epochs"] == 3


def test_a_list_that_unknown_code_fills_is_not_taken_for_empty(migrate):
    old = f"names = []\nfor line in open('names.txt'):\n    names.append(line)\n{head('len(names) + 1')}\n"
    text, _ = migrate(old, source="1.0")
    assert "names = []" in text
    assert "len(names)" in text
    assert "+ 1" not in text


@pytest.mark.parametrize("check", ["data['imgs_per_gpu'] == 2", "'imgs_per_gpu' in data"])
def test_an_assertion_that_would_now_fail_is_removed_with_a_note(migrate, check):
    text, findings = migrate(f"data = dict(imgs_per_gpu=2)\nassert {check}\n")
    assert (text, findings) == ("data = dict(samples_per_gpu=2)\n", [("statement-folded", 2)])
