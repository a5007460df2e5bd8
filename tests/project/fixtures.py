"""Small projects, written for these tests."""

import textwrap
from pathlib import Path

from tests.project.comparison import tiny_data

EXAMPLE = Path(__file__).parents[2] / "examples" / "harbour"


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(
            text if isinstance(text, bytes) else textwrap.dedent(text).lstrip().encode()
        )
    return folder


def config_text(**settings):
    return "".join(f"{name} = {value!r}\n" for name, value in settings.items())


RUNTIME = dict(
    optimizer=dict(type="SGD", lr=0.001, momentum=0.9),
    optimizer_config=dict(grad_clip=dict(max_norm=10)),
    lr_config=dict(policy="step", step=[1]),
    runner=dict(type="EpochBasedRunner", max_epochs=1),
    evaluation=dict(interval=1, metric="bbox"),
    checkpoint_config=dict(interval=1),
    log_config=dict(interval=1, hooks=[dict(type="TextLoggerHook")]),
    dist_params=dict(backend="gloo"),
    load_from=None,
    resume_from=None,
)

# A whole mmdet in the manner of 2.3: constructors initialise, and a test gives one result.
TOY_MMDET = {
    "mmdet/__init__.py": """
        import mmcv
        from .version import __version__
        assert mmcv.__version__.startswith('1.')
        """,
    "mmdet/version.py": "__version__ = '2.3.0'\n",
    "mmdet/core/__init__.py": "from .boxes import *\nfrom .drawing import *\n",
    "mmdet/core/boxes/__init__.py": """
        from .by_class import by_class
        __all__ = ['by_class']
        """,
    "mmdet/core/boxes/by_class.py": """
        import numpy as np
        from numpy.lib.function_base import copy

        def by_class(rows, count):
            labels = np.arange(len(rows)).astype(np.int) % copy(count)
            return [rows.numpy()[labels == label] for label in range(count)]
        """,
    "mmdet/core/drawing.py": "def draw(): pass\n",
    "mmdet/models/__init__.py": """
        from .builder import BACKBONES, DETECTORS, build_detector
        from .body import Body
        from .other_body import OtherBody
        from .toy import Toy
        """,
    "mmdet/models/builder.py": """
        from mmcv.utils import Registry, build_from_cfg

        BACKBONES = Registry('backbone')
        DETECTORS = Registry('detector')

        def build_detector(cfg, train_cfg=None, test_cfg=None):
            return build_from_cfg(cfg, DETECTORS, dict(train_cfg=train_cfg, test_cfg=test_cfg))
        """,
    "mmdet/models/body.py": """
        import torch
        from mmcv.cnn import (ConvModule,  # with its norm
                              kaiming_init)
        from mmcv.runner import load_checkpoint
        from .builder import BACKBONES

        @BACKBONES.register_module(name='ResNet')
        class Body(torch.nn.Module):
            def __init__(self):
                super().__init__()
                self.layer = ConvModule(3, 5, 32, stride=32, act_cfg=None)

            def init_weights(self, pretrained=None):
                kaiming_init(self.layer.conv)
                if pretrained:
                    load_checkpoint(self, pretrained)
        """,
    "mmdet/models/other_body.py": """
        from .builder import BACKBONES

        @BACKBONES.register_module
        class OtherBody:
            pass
        """,
    "mmdet/models/toy.py": """
        import mmcv
        import torch
        from mmdet.core import by_class
        from .builder import BACKBONES, DETECTORS

        @DETECTORS.register_module()
        class Toy(torch.nn.Module):
            def __init__(self, backbone, train_cfg=None, test_cfg=None, pretrained=None):
                super().__init__()
                self.backbone = mmcv.build_from_cfg(backbone, BACKBONES)
                self.test_cfg = test_cfg
                self.init_weights(pretrained=pretrained)

            def init_weights(self, pretrained=None):
                self.backbone.init_weights(pretrained)

            def forward(self, img, img_metas, return_loss=True, gt_bboxes=None, gt_labels=None, **_):
                if return_loss:
                    out = self.backbone.layer(img).mean((2, 3))
                    return dict(loss=(out[:, :4] - torch.stack([boxes[0] for boxes in gt_bboxes])).abs())
                rows = self.backbone.layer(img[0])[0].flatten(1).t()[:self.test_cfg.keep].sigmoid()
                rows[:, :4] *= img_metas[0][0]['img_shape'][2] / torch.tensor(img_metas[0][0]['scale_factor'])
                return by_class(rows, 2)
        """,
    "mmdet/datasets/__init__.py": "from .builder import build_dataset\nfrom .noise import Noise\n",
    "mmdet/datasets/builder.py": """
        from mmcv.utils import Registry, build_from_cfg

        DATASETS = Registry('dataset')

        def build_dataset(cfg, default_args=None):
            return build_from_cfg(cfg, DATASETS, default_args)
        """,
    "mmdet/datasets/noise.py": """
        import numpy as np
        import torch
        from mmcv.parallel import DataContainer as DC
        from .builder import DATASETS

        @DATASETS.register_module()
        class Noise:
            CLASSES = ('red', 'blue')

            def __init__(self, ann_file, test_mode=False):
                self.test_mode = test_mode

            def __len__(self):
                return 2

            def __getitem__(self, index):
                image = torch.from_numpy(np.random.rand(3, 64, 64 + 32 * index).astype('float32'))
                shape = (*image.shape[1:], 3)
                meta = dict(img_shape=shape, ori_shape=shape, scale_factor=np.full(4, 2, 'float32'))
                if self.test_mode:
                    return dict(img=[image], img_metas=[DC(meta, cpu_only=True)])
                truth = dict(gt_bboxes=DC(torch.rand(1, 4)), gt_labels=DC(torch.zeros(1).long()))
                return dict(truth, img=DC(image, stack=True), img_metas=DC(meta, cpu_only=True))
        """,
}
TOY_CONFIG = config_text(
    model=dict(type="Toy", backbone=dict(type="ResNet")),
    train_cfg=None,
    test_cfg=dict(keep=3),
    data=dict(
        samples_per_gpu=2,
        workers_per_gpu=0,
        **{split: dict(type="Noise", ann_file="none") for split in ("train", "val", "test")},
    ),
    **RUNTIME,
)
TOY_FORK = {**TOY_MMDET, "configs/toy.py": TOY_CONFIG, "LICENSE": "Use it freely.\n"}


def retinanet(**parts):
    backbone = dict(type="ResNet", depth=18, base_channels=4, stem_channels=4)
    head = dict(
        type="RetinaHead",
        num_classes=2,
        in_channels=8,
        feat_channels=8,
        stacked_convs=1,
        anchor_generator=dict(type="AnchorGenerator", scales=[4], ratios=[1], strides=[4, 8, 16, 32]),
        loss_cls=dict(type="FocalLoss", use_sigmoid=True),
        loss_bbox=dict(type="L1Loss"),
    )
    assigner = dict(type="MaxIoUAssigner", pos_iou_thr=0.5, neg_iou_thr=0.4, min_pos_iou=0)
    model = dict(
        type="RetinaNet",
        backbone=backbone,
        neck=dict(type="FPN", in_channels=[4, 8, 16, 32], out_channels=8, num_outs=4),
        bbox_head=head,
        train_cfg=dict(assigner=assigner, allowed_border=-1, pos_weight=-1, debug=False),
        test_cfg=dict(nms_pre=50, score_thr=0.001, nms=dict(type="nms", iou_threshold=0.5), max_per_img=10),
    )
    return {key: {**value, **parts[key]} if key in parts else value for key, value in model.items()}


def mask_rcnn(roi_head):
    model = retinanet()

    def extractor(size):
        layer = dict(type="RoIAlign", output_size=size, sampling_ratio=0)
        return dict(
            type="SingleRoIExtractor", roi_layer=layer, out_channels=8, featmap_strides=[4, 8, 16, 32]
        )

    sampler = dict(type="RandomSampler", num=16, pos_fraction=0.5)
    training = dict(model["train_cfg"], sampler=sampler, mask_size=8)
    proposals = dict(nms_pre=20, max_per_img=10, nms=dict(type="nms", iou_threshold=0.7), min_bbox_size=0)
    return dict(
        type="MaskRCNN",
        backbone=model["backbone"],
        neck=model["neck"],
        rpn_head=dict(
            type="RPNHead",
            in_channels=8,
            feat_channels=8,
            anchor_generator=model["bbox_head"]["anchor_generator"],
        ),
        roi_head=dict(
            type=roi_head,
            bbox_roi_extractor=extractor(7),
            bbox_head=dict(type="Shared2FCBBoxHead", in_channels=8, fc_out_channels=16, num_classes=2),
            mask_roi_extractor=extractor(4),
            mask_head=dict(
                type="FCNMaskHead", num_convs=1, in_channels=8, conv_out_channels=8, num_classes=2
            ),
        ),
        train_cfg=dict(
            rpn=dict(training, sampler=dict(sampler, add_gt_as_proposals=False)),
            rpn_proposal=proposals,
            rcnn=training,
        ),
        test_cfg=dict(rpn=proposals, rcnn=dict(model["test_cfg"], mask_thr_binary=0.5)),
    )


def own_data():
    data = tiny_data("data")
    for split in ("train", "val", "test"):
        data[split] = dict(data[split], type="CountedDataset")
    steps = data["train"]["pipeline"]
    data["train"]["pipeline"] = [*steps[:2], dict(type="Mosaic", inner=[steps[2]]), *steps[3:]]
    return data


def _plugin_config(model, data=None, **settings):
    imports = dict(imports=["lab"])
    return config_text(
        _base_="runtime.py", custom_imports=imports, model=model, data=data or tiny_data("data"), **settings
    )


PLUGIN = {
    "lab/__init__.py": "from . import data, heads, leaves, training\n",
    "lab/leaves.py": """
        import mmcv
        import torch
        from mmcv.cnn import NORM_LAYERS
        from mmcv.runner import auto_fp16
        from mmdet.models import FPN, LOSSES, NECKS, weighted_loss
        from mmdet.utils import get_root_logger

        @NORM_LAYERS.register_module('Halving')
        class HalvingNorm(torch.nn.BatchNorm2d):
            def forward(self, x):
                return super().forward(x) / 2

        @NECKS.register_module()
        class SoftNeck(FPN):
            @auto_fp16()
            def forward(self, maps):
                get_root_logger().debug('soft')
                return tuple(one.tanh() for one in super().forward(maps))

        @mmcv.jit(derivate=True)
        @weighted_loss
        def cubic(pred, target):
            return (pred - target).abs() ** 3

        @LOSSES.register_module()
        class CubicLoss(torch.nn.Module):
            def forward(self, pred, target, weight=None, avg_factor=None):
                return cubic(pred, target, weight, avg_factor=avg_factor)
        """,
    "lab/heads.py": """
        from numpy.lib.twodim_base import tri
        import mmdet.core
        from mmcv.runner import force_fp32
        from mmdet.core import *
        from mmdet.models import RetinaHead, StandardRoIHead

        try:
            from mmdet.models.builder import HEADS
        except ImportError:
            HEADS = None

        if HEADS is not None:
            @HEADS.register_module()
            class PaddedHead(RetinaHead):
                @force_fp32(apply_to=('scores',))
                def loss(self, scores, deltas, gt_bboxes, gt_labels, img_metas, gt_bboxes_ignore=None):
                    self.seen = scores[0].dtype
                    losses = super().loss(scores, deltas, gt_bboxes, gt_labels, img_metas)
                    meta = img_metas[0]
                    size = meta['pad_shape'][0] + meta['img_shape'][2] + meta['scale_factor'][3]
                    shares = scores[0].sigmoid().mean() * size ** 0.5
                    return dict(losses, loss_size=reduce_mean(shares.detach()) * shares)

        class CheckedRoIHead(StandardRoIHead):
            def forward_train(self, x, metas, proposals, boxes, labels, ignored=None, gt_masks=None):
                assert isinstance(gt_masks[0], mmdet.core.BitmapMasks)
                assert [masks.height for masks in gt_masks] == [meta['pad_shape'][0] for meta in metas]
                return super().forward_train(x, metas, proposals, boxes, labels, ignored, gt_masks)

        HEADS.register_module(name='Checked', module=CheckedRoIHead)
        """,
    "lab/data.py": """
        from mmdet.datasets import DATASETS, PIPELINES, CocoDataset
        from mmdet.datasets.pipelines import Compose

        @DATASETS.register_module()
        class CountedDataset(CocoDataset):
            def evaluate(self, results, **options):
                return dict(super().evaluate(results, **options), images=len(results))

        @PIPELINES.register_module(force=True)
        class Mosaic:
            def __init__(self, inner):
                self.inner = Compose(inner)

            def __call__(self, results):
                for field in results['bbox_fields']:
                    results[field] = results[field] + 3
                return self.inner(results)
        """,
    "lab/training.py": """
        from mmcv.runner import HOOKS, OPTIMIZER_BUILDERS, DefaultOptimizerConstructor, Hook

        @HOOKS.register_module()
        class Diary(Hook):
            def before_run(self, runner):
                name = type(runner.model.module).__name__
                runner.logger.info(f'diary: run from epoch {runner.epoch} of {name}')

            def before_epoch(self, runner):
                runner.logger.info(f'diary: {runner.data_loader.dataset.CLASSES} at {runner.current_lr()}')

            def after_train_iter(self, runner):
                if self.end_of_epoch(runner):
                    runner.logger.info(f'diary: step {runner.iter} took {runner.outputs["num_samples"]}')

        @OPTIMIZER_BUILDERS.register_module()
        class SlowBackbone(DefaultOptimizerConstructor):
            def add_params(self, params, module):
                slow = [p for name, p in module.named_parameters() if name.startswith('backbone')]
                rest = [p for name, p in module.named_parameters() if not name.startswith('backbone')]
                rate = self.base_lr * self.paramwise_cfg['factor']
                params += [dict(params=slow, lr=rate), dict(params=rest)]
        """,
    "configs/runtime.py": config_text(**RUNTIME),
    "configs/leaves.py": _plugin_config(
        retinanet(
            neck=dict(type="SoftNeck", norm_cfg=dict(type="Halving")),
            bbox_head=dict(loss_bbox=dict(type="CubicLoss")),
        )
    ),
    "configs/head.py": _plugin_config(
        retinanet(neck=dict(norm_cfg=dict(type="Halving")), bbox_head=dict(type="PaddedHead"))
    ),
    "configs/masks.py": _plugin_config(mask_rcnn("Checked"), tiny_data("data", masks=True)),
    "configs/data.py": _plugin_config(retinanet(), own_data()),
    "configs/everything.py": _plugin_config(
        retinanet(bbox_head=dict(type="PaddedHead")),
        own_data(),
        custom_hooks=[dict(type="Diary", priority="LOW")],
        optimizer=dict(constructor="SlowBackbone", paramwise_cfg=dict(factor=0.5)),
    ),
    "configs/views.py": """
        _base_ = 'head.py'
        data = dict(test=dict(pipeline=PIPELINE))
        """.replace(
        "PIPELINE", repr(tiny_data("data")["test"]["pipeline"]).replace("'flip': False", "'flip': True")
    ),
}
