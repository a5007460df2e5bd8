"""The parts of mmmigrate.compat that the argument sweep and the detector families do not reach."""

import subprocess
import sys

import pytest

from mmmigrate import migrate_config
from mmmigrate.knowledge.compat import SUBCLASSES, WITHOUT_STOCK
from tests.conftest import TARGET
from tests.runtime import families

on_v3 = pytest.mark.mmdet(3)


@pytest.fixture
def registry():
    from mmdet import registry
    from mmengine import init_default_scope

    import mmmigrate.compat  # noqa: F401

    init_default_scope("mmdet")
    return registry


@on_v3
@pytest.mark.fork
def test_the_table_lists_what_is_registered(registry):
    from mmengine import Registry

    scopes = [
        one.parent.children.get("mmmigrate")
        for one in vars(registry).values()
        if isinstance(one, Registry) and one.parent is not None
    ]
    names = {name for scope in scopes if scope is not None for name in scope.module_dict}
    assert names - {"Exact"} == {*SUBCLASSES, *WITHOUT_STOCK}


@on_v3
@pytest.mark.fork
def test_the_modules_that_earlier_configs_import_still_mend_mmdet():
    script = """
import mmmigrate.coco, mmmigrate.ssd
from mmdet.evaluation import CocoMetric
from mmdet.models import SSDHead
assert SSDHead.loss_cls is None and (CocoMetric(iou_thrs=[0.5, 0.7]).iou_thrs == 0.5).any()
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@on_v3
def test_all_processes_get_equally_many_full_batches_and_every_image(registry):
    from mmengine.dataset import DefaultSampler

    class Images(list):
        get_data_info = list.__getitem__

    images, seen = Images(dict(width=9, height=5 + n % 3 * 3) for n in range(13)), []
    for rank in range(2):
        sampler = DefaultSampler(images, seed=3)
        sampler.rank, sampler.world_size = rank, 2
        settings = dict(type="mmmigrate.AspectRatioBatchSampler", sampler=sampler, batch_size=3)
        batches = registry.DATA_SAMPLERS.build(settings)
        assert [len(batch) for batch in batches] == [3] * len(batches) == [3, 3, 3]
        seen += batches
        sampler.set_epoch(1)
        assert list(batches) != seen[-3:]
    assert {index for batch in seen for index in batch} == set(range(13))
    assert all(len({index % 3 == 2 for index in batch}) == 1 for batch in seen)


@on_v3
@pytest.mark.parametrize("skips", [False, True])
def test_albu_bears_an_image_that_has_lost_its_masks(registry, skips):
    pytest.importorskip("albumentations")
    import numpy as np
    from mmdet.structures.mask import BitmapMasks

    labels = ["gt_bboxes_labels", "gt_ignore_flags"]
    boxes = dict(type="BboxParams", format="pascal_voc", label_fields=labels, filter_lost_elements=True)
    crop = dict(type="Crop", x_min=20, y_min=0, x_max=40, y_max=30)
    settings = dict(transforms=[crop], bbox_params=boxes, skip_img_without_anno=skips)

    def run(name):
        sample = dict(img=np.zeros((30, 40, 3), np.uint8), gt_bboxes=np.float32([[1, 1, 9, 9]]))
        sample.update(gt_masks=BitmapMasks(np.ones((1, 30, 40), np.uint8), 30, 40))
        sample.update(gt_bboxes_labels=np.int64([0]), gt_ignore_flags=np.zeros(1, bool))
        return registry.TRANSFORMS.build(dict(settings, type=name))(sample)

    with pytest.raises(IndexError):
        run("Albu")
    left = run("mmmigrate.Albu")
    assert left is None if skips else left["gt_masks"].masks.shape == (0, 30, 20)


@on_v3
def test_a_resumed_run_goes_on_with_its_rates_and_its_average(registry, tmp_path):
    import torch
    from mmengine.model import BaseModel
    from mmengine.runner import Runner

    class Model(BaseModel):
        def __init__(self):
            super().__init__()
            self.weight = torch.nn.Parameter(torch.ones(1))

        def forward(self, *batch, mode):
            return dict(loss=self.weight.square().sum())

    def rate(name):
        saved = torch.load(tmp_path / name / "epoch_3.pth", weights_only=False)
        return saved["optimizer"]["param_groups"][0]["lr"]

    def train(name, length=3, **options):
        schedule = dict(policy="inv", gamma=0.5, warmup="linear", warmup_iters=1, warmup_by_epoch=True)
        Runner(
            Model(),
            str(tmp_path / name),
            train_dataloader=torch.utils.data.DataLoader([[0]] * length),
            train_cfg=dict(by_epoch=True, max_epochs=3),
            optim_wrapper=dict(optimizer=dict(type="SGD", lr=0.1)),
            param_scheduler=dict(type="mmmigrate.PolicyLR", schedule=schedule, convert_to_iter_based=True),
            custom_hooks=[dict(type="mmmigrate.EMAHook", momentum=0.2, warm_up=2, save_average=False)],
            log_level="ERROR",
            experiment_name=f"compat_{name}",
            default_scope="mmdet",
            **options,
        ).train()
        saved = torch.load(tmp_path / name / "epoch_3.pth", weights_only=False)
        return saved["state_dict"]["weight"].item(), saved["ema_state_dict"]["module.weight"].item()

    trained, average = train("whole")
    assert trained < average < 1
    resumed = train("resumed", resume=True, load_from=str(tmp_path / "whole/epoch_1.pth"))
    assert resumed == pytest.approx((trained, average))
    train("longer", 9, resume=True, load_from=str(tmp_path / "whole/epoch_1.pth"))
    assert rate("longer") == rate("whole")


@pytest.mark.mmdet
def test_a_head_that_counts_anchors_keeps_those_that_1x_kept(project, tmp_path):
    """Up to 2.17 they were ranked as in 1.0.0, whose results stand in for those releases."""
    from mmmigrate.runtime.adapters import adapter
    from mmmigrate.runtime.models import build_model, load_weights

    made = project("fcos")
    migrate_config(made.old, output=tmp_path / "two.py", geometry="modern")
    (tmp_path / "early.py").write_text((tmp_path / "two.py").read_text().split("\n", 1)[1])
    scores = {}
    for stock in (False, True):
        migrate_config(
            tmp_path / "early.py", output=tmp_path / f"{stock}.py", source="2.17", to=TARGET, stock=stock
        )
    for name in ("exact", "False", "True"):
        cfg = adapter().Config.fromfile(str(tmp_path / f"{name}.py"))
        cfg.model.test_cfg.update(nms_pre=3 if name != "True" else 3 * cfg.model.bbox_head.num_classes)
        cfg.model.test_cfg.nms.iou_threshold = 1.0
        model = build_model(cfg)
        load_weights(model, made.weights)
        model.cfg = cfg
        scores[name] = sorted(detect(model.eval()))
    assert scores["False"] == pytest.approx(scores["exact"], abs=1e-5) and scores["exact"]
    assert scores["True"] != pytest.approx(scores["exact"], abs=1e-5)


def detect(model):
    from mmdet.apis import inference_detector

    found = inference_detector(model, str(families.REFERENCE / "images/wide.png"))
    return (
        found.pred_instances.scores.tolist()
        if TARGET != "2.28"
        else [row[4] for rows in found for row in rows]
    )


@on_v3
@pytest.mark.parametrize(
    "step",
    [dict(type="RandomCrop", crop_size=(8, 8)), dict(type="FilterAnnotations", min_gt_bbox_wh=(5, 5))],
)
def test_an_image_with_only_a_crowd_left_is_given_up(registry, tmp_path, step):
    import numpy as np
    from mmengine import Config
    from mmengine.dataset import Compose

    steps = [dict(type="LoadAnnotations"), step]
    (tmp_path / "old.py").write_text(f"data = dict(train=dict(type='CocoDataset', pipeline={steps}))")
    boxes = [([70, 70, 72, 72], 0), ([0, 0, 32, 32], 1)]
    instances = [dict(bbox=box, bbox_label=0, ignore_flag=flag) for box, flag in boxes]
    kept = []
    for stock in (False, True):
        new = migrate_config(tmp_path / "old.py", to=TARGET, source="2.28", stock=stock)
        pipeline = Compose(Config.fromstring(new.text, ".py").train_dataloader.dataset.pipeline)
        kept.append(pipeline(dict(img=np.zeros((32, 32, 3), np.uint8), instances=instances)) is not None)
    assert kept == [False, True]
