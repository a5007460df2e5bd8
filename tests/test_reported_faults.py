"""Faults from public bug reports, each rebuilt in a small project, and what the commands say of them.

Where a thread does not settle the cause, the case has one that gives the reported message.
"""

import json
from typing import NamedTuple

import pytest

from mmmigrate.cli import main
from tests.conftest import ROOT
from tests.data.projects import NAMES, Project
from tests.doctor.conftest import V2, V3, Venv
from tests.weights.handmade import tensors, zipped

CONFIG, TO_3X, DATA = "config cfg.py -o new.py", "config cfg.py --to 3.3 -o new.py", "check-data cfg.py"
DOCTOR = "doctor cfg.py --no-probe --python env/bin/python"
EXPLAIN = "weights explain old.pth --against model.json"
MMDET = "https://github.com/open-mmlab/mmdetection/issues/"
MMCV = "https://github.com/open-mmlab/mmcv/issues/"
TABNET = "https://github.com/DevashishPrasad/CascadeTabNet/issues/"
KINDS = {
    "2.x": dict(major=2),
    "3.x": dict(major=3),
    "2.x masks": dict(major=2, masks=True),
    "3.x masks": dict(major=3, masks=True),
    "2.x VOC": dict(major=2, form="voc"),
}


class Case(NamedTuple):
    report: str
    kind: str
    damage: object
    command: str
    code: str
    says: str
    """A part of the cause or the cure."""
    log: tuple = ()
    """What mmdet prints, and a part of what `doctor --log` makes of it."""
    installed: object = None


def child(text):
    return lambda p: p.files.update({"base.py": p.config(), "cfg.py": f"_base_ = 'base.py'\n{text}\n"})


def written_for_1x(p):
    p.files["cfg.py"] = (ROOT / "configs_fixtures/faster_rcnn_1x.py").read_text(encoding="utf-8")


def old_proposals(p):
    p.model["test_cfg"]["rpn"] = dict(nms_pre=8, nms_post=4, max_num=4, nms_thr=0.7, min_bbox_size=0)


def no_scope(p):
    p.files["cfg.py"] = p.config().replace("default_scope = 'mmdet'\n", "")


def swin_of_its_authors(p):
    p.model["backbone"] = dict(type="SwinTransformer", embed_dim=8, ape=False)


def two_bases(p):
    p.files.update({"a.py": p.config(), "b.py": "evaluation = {}\n", "cfg.py": "_base_ = ['a.py', 'b.py']\n"})


def dict_over_stages(p):
    p.model["roi_head"]["bbox_head"] = [p.model["roi_head"]["bbox_head"]] * 3
    child("model = dict(roi_head=dict(bbox_head=dict(num_classes=1)))")(p)


def before_pipelines(p):
    for dataset in (p.train, p.val):
        del dataset["pipeline"]
        dataset.update(img_scale=(64, 48), img_norm_cfg=dict(mean=[0] * 3, std=[1] * 3), with_mask=False)


def few_meta_keys(p):
    p.val["pipeline"][-1]["meta_keys"] = ("img_id", "img_path", "ori_shape", "scale_factor")


def classes_at_the_top(p):
    p.set_classes(None)
    p.extra["classes"] = NAMES


def stock_classes(p):
    p.set_classes(None)
    for split in ("train", "val"):
        for category, name in zip(p.coco("categories", split), ("buoy", "crane")):
            category["name"] = name


def no_year(p):
    p.files = {name.replace("VOC2012", "pets"): content for name, content in p.files.items()}
    p.train["img_prefix"] = p.val["img_prefix"] = "pets/"


def closed_twice(p):
    p.files["VOC2012/Annotations/2.xml"] += "\n<annotation/>"


def mask(value):
    return lambda p: p.coco("annotations")[0].update(segmentation=value)


def backbone(prefix="", width=4):
    names = ["conv1", *(f"layer{stage}.{block}.conv1" for stage in (1, 2, 3) for block in range(4))]
    return {f"{prefix}{name}.weight": (width, width, 3, 3) for name in names}


def detector(classes=3, boxes=None, anchors=3, per_anchor=4, under="roi_head."):
    return {
        **backbone("backbone."),
        "rpn_head.rpn_cls.weight": (anchors, 4, 1, 1),
        "rpn_head.rpn_reg.weight": (anchors * per_anchor, 4, 1, 1),
        f"{under}bbox_head.fc_cls.weight": (classes + 1, 8),
        f"{under}bbox_head.fc_reg.weight": (4 * (boxes or classes), 8),
    }


def loading(shapes, model, **meta):
    checkpoint = zipped(dict(state_dict=tensors(shapes), meta=meta))
    return lambda p: p.files.update({"old.pth": checkpoint, "model.json": model})


def resuming_from_weights(p):
    loading(detector(), {}, mmdet_version="2.20.0")(p)
    child("resume_from = 'old.pth'")(p)


ARGUMENT = "TypeError: __init__() got an unexpected keyword argument "
NO_SETTING = "AttributeError: 'ConfigDict' object has no attribute "
UNEXPECTED, MISSING = "unexpected key in source state_dict: ", "\nmissing keys in source state_dict: "
POLYGONS = 'File "pycocotools/_mask.pyx", line 294, in pycocotools._mask.frPyObjects\n'
NO_CATEGORY = "data['category_id'] = self.cat_ids[label]\nIndexError: list index out of range"
OTHER, SETTING, META = "config-for-other-release", "dataset-setting", "meta-key-missing"

# fmt: off
CASES = [
    # Configs
    Case(TABNET + "132", "2.x", written_for_1x, DOCTOR, OTHER, "written for mmdet 1.x",
         (ARGUMENT + "'num_stages'", "written for mmdet 1.x"), V2),
    Case(TABNET + "138", "2.x masks", old_proposals, DOCTOR, OTHER, "2.9 or earlier",
         (NO_SETTING + "'nms'", "an earlier 2.x"), V2),
    Case(MMDET + "10127", "2.x", lambda p: None, DOCTOR, OTHER, "written for mmdet 2.x",
         (NO_SETTING + "'test_dataloader'", "--to 3.3"), V3),
    Case(MMDET + "10287", "3.x", lambda p: None, DOCTOR, OTHER, "needs 3.0 or later",
         (NO_SETTING + "'data'", "newer than mmdet"), V2),
    Case(MMDET + "10691", "3.x", no_scope, TO_3X, "no-default-scope", "add default_scope = 'mmdet'",
         ("KeyError: 'RetinaNet is not in the mmengine::model registry.", "as its scope")),
    Case("https://github.com/SwinTransformer/Swin-Transformer-Object-Detection/issues/92", "2.x",
         swin_of_its_authors, "config cfg.py --diff", "", "use_abs_pos_embed",
         (ARGUMENT + "'ape'", "fork of Swin's authors")),
    Case("https://github.com/CarryHJR/LogDet/issues/8", "2.x",
         child("optimizer_config = dict(type='DistOptimizerHook', update_interval=2)"),
         "config cfg.py --diff", "", "GradientCumulativeOptimizerHook",
         ("KeyError: 'DistOptimizerHook is not in the hook registry'", "fork of Swin's authors")),
    Case(MMDET + "8458", "2.x", lambda p: p.train.update(type="COCODataset"), CONFIG,
         "unknown-type", "write CocoDataset"),
    Case(MMDET + "8043", "2.x", lambda p: p.train["pipeline"].insert(2, dict(type="albumentation")), CONFIG,
         "unknown-type", "use Albu"),
    Case(MMDET + "5601", "2.x", lambda p: p.model.update(type="HarbourNet"), CONFIG,
         "unknown-type", "name its module in `custom_imports`",
         ("KeyError: 'HarbourNet is not in the models registry'", "does not know a type")),
    Case(MMDET + "6128", "2.x", child("optimizer_config = dict(grad_clip=dict(max_norm=10))"), CONFIG,
         "bad-base", "add _delete_=True",
         ("TypeError: grad_clip={'max_norm': 10} in child config cannot inherit from base", "merged")),
    Case(MMDET + "4297", "2.x masks", dict_over_stages, CONFIG, "bad-base", "all of its 3 entries"),
    Case(MMCV + "1308", "2.x", two_bases, CONFIG, "bad-base", "defined by two bases",
         ("KeyError: 'Duplicate key is not allowed among bases'", "merged")),
    Case(MMDET + "1533", "2.x", before_pipelines, DATA, SETTING, "`mmmigrate config`",
         (NO_SETTING + "'pipeline'", "0.6")),
    Case(MMDET + "10847", "3.x", few_meta_keys, DATA, META, "add 'img_shape'",
         ("KeyError: 'img_shape'", "does not record")),
    Case(MMDET + "11164", "3.x", lambda p: p.val["pipeline"].pop(1), DATA, META, "add a Resize",
         ("assert img_meta.get('scale_factor') is not None\nAssertionError", "does not record")),
    Case(MMDET + "4507", "2.x", lambda p: p.val["pipeline"][1]["transforms"].pop(0), DATA,
         META, "scale_factor=1.0", ("KeyError: 'scale_factor'", "does not record")),
    # Datasets
    Case(MMDET + "10820", "3.x", classes_at_the_top, DATA, "classes-not-passed", "metainfo=dict(classes=",
         ("AssertionError: The `num_classes` (2) in RetinaHead of RetinaNet does not matches the length of "
          "`classes` 80) in CocoDataset", "no `classes`")),
    Case(MMDET + "10294", "3.x", stock_classes, DATA, "classes-absent", "keeps 0 of 4 images",
         ("ValueError: need at least one array to concatenate", "the dataset is empty")),
    Case(MMDET + "9359", "3.x", lambda p: (stock_classes(p), p.keep_empty(), p.drop_hook()), DATA,
         "classes-absent", "metainfo=dict(classes=('buoy', 'crane'))"),
    Case(MMDET + "10159", "3.x", lambda p: p.train.update(data_prefix="train/"), DATA,
         SETTING, "data_prefix=dict(img='train/')",
         ("line 544, in _join_prefix\nAttributeError: 'str' object has no attribute 'items'", "is a dict")),
    Case(MMDET + "4243", "2.x", lambda p: p.coco("categories", "val")[0].update(name="Cat"), DATA,
         "class-spelling", "'cat' is 'Cat'", (NO_CATEGORY, "spell one otherwise")),
    Case(MMDET + "3296", "2.x", lambda p: (p.set_count(3), p.drop_hook()), DATA,
         "num-classes-mismatch", "set num_classes=2", (NO_CATEGORY, "`num_classes` is not")),
    Case(MMDET + "8591", "2.x VOC", no_year, DATA, SETTING, "type='XMLDataset'",
         ("ValueError: VOCDataset: Cannot infer dataset year from img_prefix", "a year in its path")),
    Case(MMDET + "6876", "2.x VOC", closed_twice, DATA, "broken-annotation-file", "Annotations/2.xml",
         ("xml.etree.ElementTree.ParseError: junk after document element: line 5", "annotation file")),
    Case(MMDET + "8543", "2.x masks", mask([]), DATA, "mask-missing", "no mask head",
         (POLYGONS + "IndexError: list index out of range", "a mask is missing")),
    Case(MMDET + "10961", "3.x masks", mask([]), DATA, "mask-missing", "KeyError: 'mask'",
         ("KeyError: 'mask'", "a mask is missing")),
    Case(MMDET + "2218", "2.x masks", mask([20, 12, 38, 12, 38, 28]), DATA, "bad-polygon", "[[x1, y1,",
         (POLYGONS + "TypeError: object of type 'int' has no len()", "malformed")),
    # Checkpoints
    Case(MMDET + "2175", "2.x", loading(backbone(), detector()), EXPLAIN,
         "needs-converting", "not as `load_from`"),
    Case(MMDET + "1316", "2.x", loading(detector(), backbone()), EXPLAIN,
         "needs-converting", "give it as `load_from`",
         (f"{UNEXPECTED}backbone.conv1.weight{MISSING}layer3.1.conv1.weight, conv1.weight", "`load_from`")),
    Case(TABNET + "150", "2.x", loading(detector(boxes=4, under=""), detector(), mmdet_version="1.2.0"),
         EXPLAIN, "needs-converting", "mmmigrate weights convert",
         (f"{UNEXPECTED}bbox_head.fc_cls.weight{MISSING}roi_head.bbox_head.fc_cls.weight", "of mmdet 1.x")),
    Case(MMDET + "8731", "2.x", loading({**backbone(), "fc.weight": (9, 4)}, backbone()), EXPLAIN,
         "", "13 of the model's 13 tensors load", (UNEXPECTED + "fc.weight, fc.bias", "nothing needs doing")),
    Case(MMDET + "11027", "3.x", loading({**detector(), "data_preprocessor.mean": (3, 1, 1)}, detector()),
         EXPLAIN, "", "17 of the model's 17 tensors load",
         (UNEXPECTED + "data_preprocessor.mean, data_preprocessor.std", "nothing needs doing")),
    Case(MMDET + "3915", "2.x",
         loading(backbone(), {**backbone(), "layer3.0.conv1.conv_offset.weight": (18, 4, 3, 3)}), EXPLAIN,
         "missing-keys", "train the model, since these start at random"),
    Case(MMDET + "4949", "2.x", loading(detector(2), detector(80)), EXPLAIN,
         "other-class-count", "set num_classes=2"),
    Case(MMDET + "8557", "2.x", loading(detector(80, boxes=1), detector(5)), EXPLAIN,
         "shapes-differ", "reg_class_agnostic=True"),
    Case("https://github.com/grimoire/mmdetection-to-tensorrt/issues/102", "2.x",
         loading(detector(per_anchor=6), detector()), EXPLAIN, "shapes-differ", "values for each box"),
    Case(MMDET + "4402", "2.x", loading(backbone(width=8), backbone()), EXPLAIN,
         "nothing-fits", "The names agree, but not the shapes"),
    Case(MMDET + "10924", "3.x",
         loading(detector(), {f"backbone.stage{n}.0.conv.weight": (4, 4, 1, 1) for n in range(9)}), EXPLAIN,
         "nothing-fits", "a checkpoint of this architecture"),
    Case(MMCV + "1671", "2.x", resuming_from_weights, CONFIG, "not-resumable", "`load_from`",
         ("line 363, in resume\nKeyError: 'epoch'", "holds only weights")),
]
# fmt: on


def name(case):
    return "-".join(case.report.split("/")[4::2])


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def findings(command):
        main([*command.split(), "--format", "json"])
        found = json.loads(capsys.readouterr().out)["findings"]
        return [(one["code"], f"{one['message']}\n{one['fix']}") for one in found]

    return findings


def write(kind, damage):
    project = Project(**KINDS[kind])
    damage(project)
    project.write(".")


@pytest.mark.parametrize("case", CASES, ids=name)
def test_the_cause_and_its_cure_are_named(case, run, tmp_path, capsys):
    write(case.kind, case.damage)
    if case.installed:
        Venv(tmp_path / "env").install(case.installed)
    found = run(case.command)
    if case.code:
        assert any(code == case.code and case.says in text for code, text in found), found
    else:
        assert not found and main(case.command.split()) == 0 and case.says in capsys.readouterr().out


@pytest.mark.parametrize("case", [case for case in CASES if case.log], ids=name)
def test_the_message_alone_leads_there(case, run, tmp_path):
    printed, says = case.log
    (tmp_path / "log").write_text(printed)
    [(_, text)] = run("doctor --log log")
    assert says in text


@pytest.mark.parametrize(
    ("kind", "damage", "command", "says"),
    [
        ("2.x", lambda p: p.train["pipeline"].pop(3), DATA, "flip_ratio=0.0"),
        ("2.x", lambda p: p.val["pipeline"][1]["transforms"].pop(2), DATA, "add a Normalize"),
        ("2.x", lambda p: p.train.update(type="COCODataset"), DATA, "write type='CocoDataset'"),
        ("3.x", lambda p: p.train["pipeline"][2].update(img_scale=(8, 8)), TO_3X, "left from 2.x"),
        ("3.x", lambda p: p.train["pipeline"].append(dict(type="Collect")), TO_3X, "no longer part of"),
        ("2.x", loading(detector(anchors=5), detector()), EXPLAIN, "5 anchors at each place"),
        ("2.x", loading(detector(), detector(boxes=1)), EXPLAIN, "reg_class_agnostic=False"),
        ("2.x", loading(detector(1), detector(3)), EXPLAIN, "set num_classes=1"),
    ],
)
def test_a_fault_of_the_same_kind_is_named_and_nothing_else_is_blamed(kind, damage, command, says, run):
    write(kind, damage)
    [(_, text)] = [(code, text) for code, text in run(command) if code != "data-not-checked"]
    assert says in text
