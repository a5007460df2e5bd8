"""What 3.x cannot do as 2.x did is said at its line, and odd input stops no rule."""

from pathlib import Path

import pytest

from mmmigrate import migrate_config
from mmmigrate.knowledge.releases import Release, Target
from mmmigrate.rules.rule import Migration, apply_rules
from mmmigrate.rules.run import migrate_tree, settings_of
from mmmigrate.rules.v2_to_v3 import RULES
from mmmigrate.rules.v2_to_v3.owners import OWNERS
from mmmigrate.source.read.config import read_config, read_text
from mmmigrate.source.tree import clone, same, walk

FIXTURES = Path(__file__).parents[3] / "configs_fixtures"
EXAMPLES = [FIXTURES / "mask_rcnn_2x.py", *(FIXTURES / "rules" / rule.id / "before.py" for rule in RULES)]


def step(transform):
    return f"data = dict(train=dict(pipeline=[\n{transform}]))"


def val(dataset, evaluation="dict()"):
    return f"data = dict(val=dict(ann_file='a.json',\n{dataset})); evaluation = {evaluation}"


def views(model):
    tester = "dict(type='MultiScaleFlipAug', img_scale=[(9, 9), (8, 8)], transforms=[dict(type='Resize')])"
    return f"model = {model}\ndata = dict(test=dict(pipeline=[{tester}]))"


SGD = "optimizer = dict(type='SGD', lr=0.1)\n"
RUNNER = "runner = dict(type='EpochBasedRunner', max_epochs=9)\n"
# Each has the setting on its second line. A part of ours mends these, and with --stock they are errors.
MENDED = [
    (step("dict(type='Mosaic', skip_filter=False)"), "keeps small and thin boxes"),
    (step("dict(type='MixUp')"), "not with black"),
    (step("dict(type='Translate', level=8)"), "counted pixels"),
    (step("dict(type='Rotate', level=8, center=(3, 4))"), "no `center`"),
    (step("dict(type='ColorTransform', level=1)"), "from 0.28 to 0.3"),
    (step("dict(type='PhotoMetricDistortion')"), "full saturation"),
    (step("dict(type='CopyPaste')"), "crowd regions"),
    (val("type='CustomDataset'"), "no CustomDataset"),
    (val("type='WIDERFaceDataset'"), "one pixel wider"),
    (val("type='CocoDataset', proposal_file='a.pkl'"), "proposal file of 2.x"),
    (val("type='CocoDataset'", "dict(metric='proposal_fast')"), "numpy 1.24"),
    (views("dict(type='RetinaNet', bbox_head=dict(type='RetinaHead'))"), "first scale"),
    (RUNNER + "lr_config = dict(policy='inv', gamma=0.1)", "no policy"),
    (RUNNER + "lr_config = dict(policy='cyclic', warmup='linear', warmup_iters=5)", "3.x"),
    (RUNNER + "evaluation = dict(start=3, interval=2)", "multiples of the interval"),
    (RUNNER + "evaluation = dict(save_best='auto', interval=2); checkpoint_config = dict()", "at the end"),
    ("data = dict(val=dict())\nworkflow = [('train', 1), ('val', 1)]", "but no loss"),
    ("data = dict(train=dict(),\ntrain_dataloader=dict(drop_last=True))", "leaves out the last batch"),
    ("data = dict(train=dict())\nmodel = dict(backbone=dict(type='ResNeSt', norm_eval=False))", "one image"),
]


@pytest.mark.parametrize(("text", "words"), MENDED, ids=[case[1] for case in MENDED])
def test_a_difference_is_mended_or_with_stock_an_error(text, words, migrate):
    mended, stock = migrate(text), migrate(text, stock=True)
    assert mended["custom_imports.imports"] == ["mmmigrate.compat"] and "mmmigrate." not in repr(
        stock.settings
    )
    for migrated, severity in ((mended, "note"), (stock, "error")):
        finding = migrated.said(words)
        assert (finding.code, finding.severity, finding.line) == ("needs-mmmigrate", severity, 2)


def test_a_config_that_needs_no_part_of_ours_is_the_same_with_stock(tmp_path):
    text = (FIXTURES / "mask_rcnn_2x.py").read_text(encoding="utf-8")
    text = text.replace("'RandomCrop', ", "'RandomCrop', allow_negative_crop=True, ")
    (tmp_path / "old.py").write_text(text.replace(", ('val', 1)", "").replace("max_keep_ckpts", "save_begin"))
    results = [migrate_config(tmp_path / "old.py", to="3.3", stock=stock) for stock in (False, True)]
    assert results[0].text == results[1].text and "'mmmigrate." not in results[0].text


def test_a_mixing_dataset_still_skips_a_transform_that_is_now_ours(migrate):
    migrated = migrate(step("dict(type='MixUp')") + "\ncustom_hooks = [dict(type='YOLOXModeSwitchHook')]")
    assert {"Mosaic", "mmmigrate.MixUp"} <= set(migrated["custom_hooks"][0]["skip_type_keys"])


SAID = [
    (step("dict(type='Collect', keys=['img', 'gt_depth'])"), "error", "`gt_depth`"),
    (step("dict(type='LoadImageFromFile', channel_order='rgb')"), "error", "loads BGR"),
    (step("dict(type='Pad', size=site.get())"), "error", "`size` is known only"),
    (step("dict(type='Resize', img_scale=site.get())"), "error", "`img_scale` is known only"),
    (step("dict(type='DefaultFormatBundle', pad_val=dict(img=3))"), "error", "pads a batch"),
    (
        val("pipeline=[dict(type='RandomFlip', flip_ratio=0.5), dict(type='Collect')]"),
        "error",
        "random flips",
    ),
    (val("type='FruitDataset'"), "error", "FruitDataset.evaluate"),
    (val("proposal_file='a.pkl'"), "error", "proposal file of 2.x"),
    (val("data_root=site.get()"), "error", "lacks `data_root`"),
    (val("type='CocoDataset'", "dict(colour='red')"), "error", "`colour='red'` is dropped"),
    (
        "data = dict(train=dict(dataset=dict(),\ntype='RepeatDataset', times=2, classes=['a']))",
        "note",
        "`classes`",
    ),
    ("data = dict(train=dict(),\nextra=dict())", "warning", "`extra={}` is dropped"),
    (views("dict(mask_head=dict(depth=1))"), "error", "first scale"),
    ("data = dict(\ntest=[dict(), dict()])", "note", "several datasets"),
    (
        SGD + "optimizer_config = dict(type='MyOptimizerHook', update_interval=2)",
        "error",
        "no optimizer hooks",
    ),
    ("\nfp16 = dict(loss_scale=8)", "error", "no optimizer to wrap"),
    (
        "model = dict(type='RPN')\noptimizer = dict(paramwise_cfg=dict(custom_keys={'rpn_head.rpn': {}}))",
        "error",
        "no longer selects",
    ),
    (RUNNER + "lr_config = dict(policy='mine', gamma=0.1)", "error", "'gamma': 0.1"),
    (RUNNER + "lr_config = dict(policy='step')", "error", "needs `step`"),
    (RUNNER + "lr_config = dict(policy='cyclic', cyclic_times=10**9)", "error", "`cyclic_times`"),
    ("\nlr_config = dict(policy='CosineAnnealing', min_lr=0)", "error", "length of the run"),
    ("\nrunner = dict(type='MyRunner', max_epochs=3)", "error", "one Runner"),
    ("\nworkflow = [('train', 1), ('val', 1)]", "error", "but no loss"),
    ("log_config = dict(hooks=[\ndict(type='PaviLoggerHook')])", "warning", "no back end"),
    (
        "log_config = dict(hooks=[\ndict(type='MMDetWandbHook', num_eval_images=9)])",
        "warning",
        "num_eval_images",
    ),
    ("load_from = 'a.pth'\nauto_resume = True", "warning", "replaced it with its flag"),
    ("\ngpu_ids = [2, 3]", "note", "choose the devices"),
    ("model = dict(type='RPN')\ncustom_hooks = [dict(type='NumClassCheckHook')]", "note", "reject this RPN"),
    ("model = dict(\nteacher_config='big.py')", "error", "'big.py'"),
    ("model = dict(bbox_head=dict(type='FCOSHead'),\ntest_cfg=dict(min_bbox_size=4))", "note", "every size"),
]


@pytest.mark.parametrize(("text", "severity", "words"), SAID, ids=[case[2] for case in SAID])
def test_a_difference_is_reported_at_its_line(text, severity, words, migrate):
    finding = migrate("import site; " + text).said(words)
    assert (finding.severity, finding.line) == (severity, 2)


def test_a_transformer_in_another_order_is_not_passed_off_as_migrated(migrate):
    text = (FIXTURES / "rules/detr-structure/before.py").read_text(encoding="utf-8")
    migrated = migrate(
        text.replace("('self_attn', 'norm', 'ffn', 'norm')", "('norm', 'self_attn', 'norm', 'ffn')")
    )
    assert migrated.said("something else").severity == "error"


def test_the_transforms_of_albumentations_are_left_alone(migrate):
    inner = [dict(type="Resize", height=3, width=4), dict(type="Rotate", limit=5), dict(type="Normalize")]
    migrated = migrate(step(dict(type="Albu", transforms=inner)))
    assert migrated["train_dataloader.dataset.pipeline"][0]["transforms"] == inner


def test_resuming_needs_both_settings(migrate):
    migrated = migrate("load_from = 'start.pth'\nresume_from = 'epoch_3.pth'")
    assert (migrated["load_from"], migrated["resume"]) == ("epoch_3.pth", True)


def test_mixed_precision_accumulation_and_clipping_go_to_the_wrapper(migrate):
    hook = dict(
        type="GradientCumulativeFp16OptimizerHook",
        cumulative_iters=4,
        loss_scale=64,
        grad_clip=dict(max_norm=1),
    )
    wrapper = migrate(f"{SGD}optimizer_config = {hook}")["optim_wrapper"]
    assert same(
        wrapper,
        dict(
            type="AmpOptimWrapper",
            optimizer=dict(type="SGD", lr=0.1),
            loss_scale=64.0,
            clip_grad=dict(max_norm=1),
            accumulative_counts=4,
        ),
    )


def test_loader_options_reach_their_own_split(migrate):
    migrated = migrate(
        "data = dict(workers_per_gpu=5, train=dict(), val=dict(samples_per_gpu=3),"
        "test=[dict(samples_per_gpu=7), dict(samples_per_gpu=2)],"
        "train_dataloader=dict(samples_per_gpu=6, pin_memory=True,"
        "class_aware_sampler=dict(num_sample_class=2)))"
    )
    loaders = [migrated[f"{split}_dataloader"] for split in ("train", "val", "test")]
    assert [(loader["batch_size"], loader["num_workers"]) for loader in loaders] == [(6, 5), (3, 5), (7, 5)]
    assert loaders[0]["pin_memory"] is True
    assert loaders[0]["sampler"] == dict(type="ClassAwareSampler", num_sample_class=2)


def test_skipped_transforms_are_named_by_their_new_types(migrate):
    migrated = migrate("data = dict(train=dict(type='MultiImageMixDataset', skip_type_keys=['AutoAugment']))")
    assert migrated["train_dataloader.dataset.skip_type_keys"] == ["RandomChoice"]


def test_panoptic_evaluation_gets_a_metric_for_each_file(migrate):
    dataset = "type='CocoPanopticDataset', data_root='coco', seg_prefix='maps', ins_ann_file='things.json'"
    assert migrate(val(dataset, "dict(metric=['PQ', 'segm'])"))["val_evaluator"] == [
        dict(type="CocoPanopticMetric", ann_file="coco/a.json", seg_prefix="coco/maps"),
        dict(type="CocoMetric", ann_file="things.json", metric=["segm"]),
    ]


def run(tree, original):
    migration = Migration(tree, original, Release(2, 28), Target(3, 3))
    for rule in RULES:
        apply_rules([rule], migration)
    return migration


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.parent.name)
def test_a_second_run_of_the_rules_changes_nothing(path):
    config = read_config(path)
    once = migrate_tree(config, target=Target(3, 3), source=Release(2, 28)).config
    assert same(run(clone(once), config.tree).config, once)


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.parent.name)
def test_each_new_key_has_an_owner(path):
    config = read_config(path)
    new = migrate_tree(config, target=Target(3, 3), source=Release(2, 28)).config
    assert new.keys() - config.tree.keys() <= {*OWNERS, "custom_imports", "custom_hooks"}


@pytest.mark.parametrize("path", EXAMPLES[1:], ids=lambda path: path.parent.name)
def test_no_value_stops_a_rule(path):
    original = settings_of(read_config(path).tree)
    odd = read_text("import site; odd = [site.get(), None, 'x', [], {}, 0, [site.get(), 1]]", "odd.py").tree[
        "odd"
    ]
    for index, table in enumerate(walk(original)):
        for key in table:
            for value in (*odd, KeyError):
                tree = clone(original)
                holder = walk(tree)[index]
                holder.pop(key) if value is KeyError else holder.update({key: clone(value)})
                assert "data" not in run(tree, original).config or not isinstance(tree["data"], dict)


@pytest.mark.parametrize(
    ("detector", "hooks", "kept", "warned"),
    [
        ("TOOD", ["SetEpochInfoHook", "CheckInvalidLossHook"], ["CheckInvalidLossHook"], []),
        ("TOOD", [], [], [2]),
        ("OurDetector", ["SetEpochInfoHook"], ["SetEpochInfoHook"], []),
    ],
)
def test_tood_loses_the_hook_that_stops_it_on_3x(detector, hooks, kept, warned):
    text = (
        f"model = dict(type={detector!r},\ntrain_cfg=dict(initial_epoch=4))\ndata = dict(samples_per_gpu=2)\n"
    )
    text += f"custom_hooks = {[dict(type=name) for name in hooks]}"
    migration = migrate_tree(read_text(text, "old.py"), target=Target(3, 3), source=Release(2, 28))
    assert [hook["type"] for hook in migration.config["custom_hooks"]] == kept
    assert [one.line for one in migration.findings if "initial_assigner" in one.message] == warned


def test_what_changes_nothing_is_not_said_and_nothing_is_said_twice(tmp_path):
    text = "device_ids = range(8)\ngpu_ids = range(0, 1)\ndevice = 'cuda'\n"
    text += (
        "data = dict(val=dict(type='Mine', ann_file='a.json'),\ntest=dict(type='Mine', ann_file='b.json'))"
    )
    (tmp_path / "old.py").write_text(text)
    said = [one.message for one in migrate_config(tmp_path / "old.py", to="3.3").findings]
    assert len([message for message in said if "Mine.evaluate" in message]) == 1
    assert not [message for message in said if "devices" in message]
