"""Exact geometry against what MMDetection 1.0.0 really computed."""

import json
import pickle
import re
import subprocess
import sys

import pytest

import mmmigrate
from mmmigrate.runtime.adapters import adapter
from mmmigrate.runtime.models import build_model, load_weights
from mmmigrate.verify.compare import Difference, total
from tests.conftest import TARGET
from tests.runtime import families
from tests.runtime.stock_inference import difference

pytestmark = pytest.mark.mmdet


def strictly_loaded(config, converted):
    import torch
    from mmdet.apis import init_detector

    model = init_detector(str(config), device="cpu")
    model.load_state_dict(torch.load(converted)["state_dict"], strict=True)
    return model


@pytest.mark.fork
@pytest.mark.parametrize("family", families.FAMILIES)
def test_a_converted_checkpoint_gives_the_detections_of_1x(family, project, tmp_path):
    made = project(family)
    mmmigrate.convert_weights(made.weights, tmp_path / "new.pth", config=made.config)
    found = difference(strictly_loaded(made.config, tmp_path / "new.pth"), family)
    assert found.matches, str(found)


@pytest.mark.fork
def test_the_hook_gives_the_detections_of_1x(tmp_path):
    subprocess.run([sys.executable, "-m", "tests.runtime.stock_inference", TARGET, tmp_path], check=True)
    found = json.loads((tmp_path / "differences.json").read_text())
    assert [family for family in found if Difference(**found[family]).matches] == families.FAMILIES
    assert len(found) == 24


@pytest.mark.parametrize("name", families.VARIANTS)
def test_other_configurations_give_the_detections_of_1x(name, project, recorded, tmp_path):
    made, expected = project(name), tmp_path / "expected.json"
    expected.write_text(json.dumps(recorded["detections"][name]))
    images = families.REFERENCE / "images"
    result = mmmigrate.verify_config(made.config, made.weights, expect=expected, images=images)
    found = total(result.differences.values())
    assert found.matches and found.expected > 10, (str(found), result.findings)


@pytest.mark.mmdet(3)
@pytest.mark.parametrize("family", ["faster_rcnn_nms_post", "rpn", "mask_rcnn", "ssd300"])
def test_an_exact_config_for_2_28_stays_exact_on_3x(family, project, tmp_path):
    made = project(family)
    mmmigrate.migrate_config(made.old, output=tmp_path / "two.py", geometry="exact")
    mmmigrate.migrate_config(tmp_path / "two.py", output=tmp_path / "three.py", to=TARGET)
    result = mmmigrate.verify_config(tmp_path / "three.py", made.weights, expect=made.expected)
    assert [one.matches for one in result.differences.values()] == [True, True], result.findings


def first_step(made):
    import torch

    cfg = adapter().Config.fromfile(str(made.config))
    model = build_model(cfg)
    load_weights(model, made.weights)
    model.train()
    dataset = adapter().dataset(cfg.train_dataloader.dataset if TARGET != "2.28" else cfg.data.train, "train")
    step, samples = adapter().trainer(model, cfg), [dataset[0], dataset[1]]
    torch.manual_seed(0)
    # 3.x puts this before each loss of an RPN that lacks it.
    return model, {name.replace("rpn_loss", "loss"): loss for name, loss in step(samples).items()}


@pytest.mark.parametrize("family", families.TRAINED)
def test_the_losses_from_annotation_file_on_are_those_of_1x(family, project, recorded, shapes_data):
    model, losses = first_step(project(family, families.training_config_text(family, shapes_data)))
    expected = recorded["losses"][family]
    assert {name: losses[name] for name in expected} == pytest.approx(expected, rel=1e-3)
    assert all(parameter.isfinite().all() for parameter in model.parameters())


def test_legacy_geometry_gives_other_losses(project, recorded, shapes_data):
    _, losses = first_step(
        project("mask_rcnn", families.training_config_text("mask_rcnn", shapes_data), "legacy")
    )
    assert losses["loss_bbox"] != pytest.approx(recorded["losses"]["mask_rcnn"]["loss_bbox"], rel=1e-3)


def test_boxes_that_equal_the_ground_truth_score_full_marks(project, shapes_data):
    import numpy as np
    import torch

    cfg = adapter().Config.fromfile(
        str(project("atss", families.training_config_text("atss", shapes_data)).config)
    )
    truth = json.loads((shapes_data / "val.json").read_text())["annotations"]
    rows = np.array([[*one["bbox"], 1, one["category_id"] - 1, one["image_id"]] for one in truth], np.float32)
    rows[:, 2:4] += rows[:, :2] - 1
    images = [rows[rows[:, 6] == number] for number in (1, 2)]
    if TARGET == "2.28":
        results = [[image[image[:, 5] == label, :5] for label in range(3)] for image in images]
        scores = (
            adapter().dataset(cfg.data.val, "val").evaluate(results, iou_thrs=[0.99], metric_items=["mAP_l"])
        )
        assert scores["bbox_mAP_l"] == 1
        return
    from mmdet.registry import METRICS

    metric = METRICS.build({**cfg.val_evaluator, "iou_thrs": np.array([0.99])})
    metric.dataset_meta = dict(classes=("person", "bicycle", "car"))
    for number, image in enumerate(map(torch.from_numpy, images), 1):
        found = dict(bboxes=image[:, :4], scores=image[:, 4], labels=image[:, 5].long())
        metric.process({}, [dict(img_id=number, ori_shape=(467, 339), pred_instances=found)])
    assert metric.evaluate(2)["coco/bbox_mAP_l"] == 1


def test_stock_configs_are_as_before_in_a_process_that_built_an_exact_one(project, tmp_path):
    made = project("mask_rcnn", geometry="legacy")
    script = f"""
from mmmigrate import migrate_config, verify_config
def detect(config):
    return verify_config(config, {str(made.weights)!r}).detections
before = detect("legacy.py")
migrate_config("old.py", output="exact.py", to="{TARGET}", geometry="exact")
assert before["drawn.png"].boxes and detect("exact.py") != before and detect("legacy.py") == before
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


def test_exact_parts_reach_spawned_workers(project, shapes_data):
    made = project("mask_rcnn", families.training_config_text("mask_rcnn", shapes_data))
    cfg = adapter().Config.fromfile(str(made.config))
    model = build_model(cfg)
    dataset = adapter().dataset(cfg.train_dataloader.dataset if TARGET != "2.28" else cfg.data.train, "train")
    head, copy = pickle.loads(pickle.dumps((model.rpn_head, dataset)))
    assert (type(head), type(head.bbox_coder)) == (type(model.rpn_head), type(model.rpn_head.bbox_coder))
    assert str(copy[0]).count("tensor") and type(copy) is type(dataset)


def test_a_subclass_of_the_user_keeps_its_methods_and_inherits_exact_ones(project):
    from mmdet.models.dense_heads import RetinaHead

    calls = []

    class CountingHead(RetinaHead):
        def _bbox_post_process(self, *arguments, **options):
            calls.append(self)
            return super()._bbox_post_process(*arguments, **options)

    made = project("retinanet")
    cfg = adapter().Config.fromfile(str(made.config))
    cfg.model.bbox_head.type = CountingHead
    model = build_model(cfg)
    load_weights(model, made.weights)
    model.cfg = cfg
    assert difference(model, "retinanet").matches
    assert len(calls) == 2


@pytest.mark.parametrize("family", ["ms_rcnn", "cascade_rcnn_per_class", "fcos"])
@pytest.mark.parametrize(
    "edit", [(r"score_thr=[\d.]+", "score_thr=1.0"), ("min_bbox_size=0", "min_bbox_size=999")]
)
def test_an_image_can_have_no_detections_and_no_proposals(project, family, edit):
    made = project(family, re.sub(*edit, families.config_text(family)))
    found = mmmigrate.verify_config(made.config, made.weights).detections["drawn.png"]
    # No release before 3.0 filtered a one-stage detector's boxes by size.
    assert bool(found.boxes) == (family == "fcos" and "size" in edit[0])


def test_a_cropped_box_ends_on_the_last_pixel(project, shapes_data):
    crop = "dict(type='RandomCrop', crop_size=(120, 130)), dict(type='RandomFlip'"
    text = families.training_config_text("fcos", shapes_data).replace("dict(type='RandomFlip'", crop, 1)
    cfg = adapter().Config.fromfile(str(project("fcos", text).config))
    build_model(cfg)
    dataset = adapter().dataset(cfg.train_dataloader.dataset if TARGET != "2.28" else cfg.data.train, "train")
    samples = [dataset[0] for _ in range(60)]
    if TARGET != "2.28":
        boxes = [box for one in samples for box in one["data_samples"].gt_instances.bboxes.tensor.tolist()]
    else:
        boxes = [box for one in samples for box in one["gt_bboxes"].data.tolist()]
    assert [min(box[0] for box in boxes), *(max(box[end] for box in boxes) for end in (2, 3))] == [
        0,
        129,
        119,
    ]
