"""Upstream's detector families do on 3.3 what they did on 2.28."""

import copy

import pytest

from tests.conftest import ON_FORK
from tests.rules.v2_to_v3 import on_v3
from tests.rules.v2_to_v3.families import FAMILIES, small

pytestmark = pytest.mark.mmdet(3)

# One for each way in which the rules touch training. The sweep has all.
LOSSES = (
    *("cascade_rpn", "deformable_detr_two_stage", "detr", "fsaf", "htc", "mask2former"),
    *("queryinst", "rpn", "sparse_rcnn", "yolact"),
)
VARIANTS = (
    *(
        f"{family} in views"
        for family in ("retinanet", "fcos", "mask_rcnn", "cascade_mask_rcnn", "htc", "rpn")
    ),
    "queryinst with fewer detections",
)
TRAINED = (
    *("atss", "centernet", "detr", "faster_rcnn", "fcos", "tood"),
    *("mask_rcnn", "retinanet", "rpn", "ssdlite", "yolof"),
)


def without_augmentation(settings):
    settings = copy.deepcopy(settings)
    while "dataset" in settings["data"]["train"]:
        wrapper = settings["data"]["train"]
        settings["data"]["train"] = wrapper["dataset"]
        wrapper["dataset"]["pipeline"] += wrapper.get("pipeline", [])
    pipeline = settings["data"]["train"]["pipeline"]
    if pipeline[1]["type"] == "LoadPanopticAnnotations":  # It needs panopticapi, and the losses do not.
        settings["data"]["train"].update(type="CocoDataset", classes=("cat", "dog"))
        pipeline[1] = dict(type="LoadAnnotations", with_mask=True, with_seg=True)
    kept = ("Normalize", "SegRescale", "DefaultFormatBundle", "Collect")
    pipeline[2:] = [
        dict(type="Resize", img_scale=(160, 128), keep_ratio=False),
        dict(type="RandomFlip", flip_ratio=0.0),
        *(step for step in pipeline if step["type"] in kept),
    ]
    return settings


@pytest.fixture(scope="module")
def settings(stock_configs, pets):
    found = {family: small(stock_configs, family, pets) for family in FAMILIES}
    for name in VARIANTS:
        found[name] = copy.deepcopy(found[name.split()[0]])
        if name.endswith("views"):
            views = dict(
                img_scale=[(166, 100), (200, 140)], flip=True, flip_direction=["horizontal", "vertical"]
            )
            found[name]["data"]["test"]["pipeline"][1].update(views)
    found["queryinst with fewer detections"]["model"]["test_cfg"]["rcnn"]["max_per_img"] = 10
    found["ignored_sampler"] = copy.deepcopy(found["retinanet"])
    found["ignored_sampler"]["model"]["train_cfg"]["sampler"] = dict(
        type="RandomSampler", num=8, pos_fraction=0.5
    )
    found["ignored_threshold"] = copy.deepcopy(found["retinanet"])
    found["ignored_threshold"]["model"]["train_cfg"]["assigner"]["ignore_iof_thr"] = 0.1
    return found


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    folder = tmp_path_factory.mktemp("weights")
    yield lambda family: str(folder / ("retinanet" if family.startswith("ignored") else family))
    for path in folder.iterdir():
        path.unlink()


@pytest.fixture(scope="module")
def old(on_v2, settings, weights, pets):
    image = str(pets / "images/0.jpg")
    questions = {
        family: ("detect", settings[family], image, weights(family)) for family in (*FAMILIES, *VARIANTS)
    }
    for family in (*LOSSES, "ignored_sampler", "ignored_threshold"):
        questions[family, "losses"] = ("losses", without_augmentation(settings[family]), weights(family))
    return on_v2(questions)


@pytest.mark.parametrize("family", FAMILIES)
def test_the_same_weights_and_image_give_the_same_detections(family, old, migrate, settings, weights, pets):
    import numpy as np

    migrated = migrate(settings[family])
    before, after = old(family), on_v3.detect(migrated.config, str(pets / "images/0.jpg"), weights(family))
    if "panoptic" in before:
        assert len(np.unique(before["panoptic"])) > 1
        # Random weights make the queries nearly equal, and another torch rounds a few ties the other way.
        assert (after["panoptic"] != before["panoptic"]).mean() <= (0.005 if ON_FORK else 0)
        return
    assert_same_detections(before, after)


def assert_same_detections(before, after):
    import numpy as np

    assert after.keys() == before.keys()
    assert len(after["scores"]) == len(before["scores"]) >= 10
    one, other = (np.argsort(-found["scores"], kind="stable") for found in (before, after))
    assert np.array_equal(after["labels"][other], before["labels"][one])
    for key, margin in (("scores", 1e-4), ("mask_scores", 1e-4), ("boxes", 0.01)):
        assert key not in before or np.abs(after[key][other] - before[key][one]).max() < margin
    if "masks" in before:
        assert len(np.unique(before["masks"])) > 1
        rounding = int(before["masks"].dtype == np.uint8)
        assert (np.abs(after["masks"][other].astype(int) - before["masks"][one]) > rounding).mean() < 1e-4


@pytest.mark.parametrize("name", VARIANTS)
def test_what_only_our_subclasses_detect_as_before(name, old, migrate, settings, weights, pets):
    migrated = migrate(settings[name])
    assert migrated["custom_imports.imports"] == ["mmmigrate.compat"]
    assert_same_detections(
        old(name), on_v3.detect(migrated.config, str(pets / "images/0.jpg"), weights(name))
    )
    assert "error" in [finding.severity for finding in migrate(settings[name], stock=True).findings]


@pytest.fixture(scope="module")
def every_loss(on_v2, settings, weights, pets):
    image = str(pets / "images/0.jpg")
    questions = {(one, "weights"): ("detect", settings[one], image, weights(one)) for one in FAMILIES}
    questions.update({one: ("losses", without_augmentation(settings[one]), weights(one)) for one in FAMILIES})
    return on_v2(questions)


@pytest.mark.sweep
@pytest.mark.parametrize("family", FAMILIES)
def test_every_family_has_the_same_loss(family, every_loss, migrate, settings, weights):
    after = on_v3.losses(migrate(without_augmentation(settings[family])).config, weights(family))
    assert after["loss"] == pytest.approx(every_loss(family)["loss"], rel=1e-4)


@pytest.mark.parametrize("family", [*LOSSES, "ignored_sampler", "ignored_threshold"])
def test_the_same_weights_and_batch_give_the_same_loss(family, old, migrate, settings, weights):
    before = old((family, "losses"))
    after = on_v3.losses(migrate(without_augmentation(settings[family])).config, weights(family))
    assert after["loss"] == pytest.approx(before["loss"], rel=1e-4)


@pytest.mark.parametrize("family", TRAINED)
def test_a_runner_trains_and_evaluates(family, migrate, settings, tmp_path):
    import torch
    from mmengine.runner import Runner

    old = copy.deepcopy(settings[family])
    old["runner"]["max_epochs"] = 1
    old["evaluation"].update(interval=1, save_best="auto")
    # Three images are left after filtering, so that stock 3.x would give SSDLite a last batch of one.
    old["data"]["samples_per_gpu"] = 2 if family == "ssdlite" else 3
    config = on_v3._enter(migrate(old).config)
    config.update(work_dir=str(tmp_path), log_level="ERROR")
    runner = Runner.from_cfg(config)
    runner.train()
    assert runner.iter == len(runner.train_dataloader) <= 2
    assert torch.isfinite(torch.tensor(runner.message_hub.get_scalar("train/loss").data[0])).all()
    assert (tmp_path / "epoch_1.pth").exists()
    assert {"coco/bbox_mAP", "coco/AR@100"} & runner.test().keys()
    assert len(list(tmp_path.glob("best_coco_*.pth"))) == 1
    for path in tmp_path.glob("*.pth"):
        path.unlink()


@pytest.mark.fork
def test_an_iteration_based_run_trains_saves_and_resumes(migrate, settings, tmp_path):
    from mmengine.runner import Runner

    old = dict(copy.deepcopy(settings["retinanet"]), auto_resume=True, checkpoint_config=dict(interval=2))
    old["evaluation"]["interval"] = 3
    for length in (3, 5):
        config = migrate(dict(old, runner=dict(type="IterBasedRunner", max_iters=length))).config
        config.update(work_dir=str(tmp_path), log_level="ERROR")
        runner = Runner.from_cfg(config)
        runner.train()
    assert sorted(path.name for path in tmp_path.glob("*.pth")) == [f"iter_{n}.pth" for n in (2, 3, 4, 5)]
    assert len(runner.message_hub.get_scalar("train/loss").data[0]) == 5


def test_yolox_switches_modes_averages_and_resizes(migrate, settings, tmp_path):
    from mmengine.runner import Runner

    old = copy.deepcopy(settings["yolox"])
    for step in old["data"]["train"]["pipeline"] + old["data"]["val"]["pipeline"]:
        step.update(
            {key: size for key, size in (("img_scale", (96, 96)), ("border", (-48, -48))) if key in step}
        )
    old["model"].update(random_size_range=(4, 5), random_size_interval=1)
    old["model"]["test_cfg"]["score_thr"] = 0.5
    old["runner"]["max_epochs"], old["custom_hooks"][0]["num_last_epochs"] = 2, 0
    old["lr_config"].update(warmup_iters=1, num_last_epochs=0)
    config = migrate(old).config
    config.update(work_dir=str(tmp_path), log_level="ERROR")
    model = Runner.from_cfg(config).train()
    assert model.bbox_head.use_l1
    assert model.data_preprocessor.batch_augments[0]._input_size in ((128, 128), (160, 160))


@pytest.mark.parametrize("family", ["mask_rcnn", "mask2former"])
def test_the_inferencer_predicts_and_draws(family, old, migrate, settings, weights, pets):
    from mmdet.apis import DetInferencer

    from mmmigrate.runtime.models import load_weights

    config = migrate(settings[family]).config
    config.model.test_cfg.get("rcnn", {})["mask_thr_binary"] = 0.5
    inferencer = DetInferencer(config, device="cpu", show_progress=False)
    load_weights(inferencer.model, weights(family))
    result = inferencer(str(pets / "images/0.jpg"), return_vis=True)
    assert sorted(result["predictions"][0]["scores"]) == pytest.approx(
        sorted(old(family)["scores"]), abs=1e-4
    )
    assert result["visualization"][0].shape == (110, 150, 3)


def test_stock_mmdet_merges_several_views_when_asked_to(old, migrate, settings, weights, pets):
    from mmcv.transforms import Compose
    from mmdet.registry import MODELS
    from mmengine.dataset import pseudo_collate

    from mmmigrate.runtime.models import load_weights

    views = copy.deepcopy(settings["retinanet"])
    views["data"]["test"]["pipeline"][1].update(img_scale=[(166, 100), (200, 140)], flip=True)
    migrated = migrate(views, stock=True)
    assert migrated.said("first scale").severity == "error"
    config = on_v3._enter(migrated.config)
    model = MODELS.build(dict(config.tta_model, module=config.model)).eval()
    load_weights(model.module, weights("retinanet"))
    data = Compose(config.tta_pipeline)(dict(img_path=str(pets / "images/0.jpg")))
    seen = [(view.img_shape, view.flip) for view in data["data_samples"]]
    assert seen == [((100, 136), False), ((100, 136), True), ((140, 191), False), ((140, 191), True)]
    [merged] = model.test_step(pseudo_collate([data]))
    assert len(merged.pred_instances) == 12
    assert merged.pred_instances.scores.max() >= old("retinanet")["scores"].max() - 1e-4
