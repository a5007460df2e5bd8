"""A small fork in the manner of 1.0, and the files that turn it into one of 0.6."""

from tests.project.fixtures import config_text

NORMALISATION = dict(mean=[0, 0, 0], std=[1, 1, 1], to_rgb=False)
MODEL = dict(type="Grid", backbone={}, num_classes=3, pool=dict(type="RoIAlign"))
SETTINGS = dict(
    model=MODEL,
    train_cfg=dict(assigner=dict(type="FirstAssigner")),
    test_cfg=dict(iou_thr=0.3),
    optimizer=dict(type="SGD", lr=0.01, paramwise_options=dict(bias_lr_mult=2.0)),
    optimizer_config=dict(grad_clip=None),
    lr_config=dict(policy="step", step=[1]),
    checkpoint_config=dict(interval=1),
    log_config=dict(interval=1, hooks=[dict(type="TextLoggerHook")]),
    total_epochs=1,
    dist_params=dict(backend="gloo"),
    load_from=None,
    resume_from=None,
)


def config_with(dataset, **changes):
    splits = {split: dict(type="Squares", ann_file="none", **dataset) for split in ("train", "val", "test")}
    return config_text(**{**SETTINGS, **changes}, data=dict(imgs_per_gpu=2, workers_per_gpu=0, **splits))


PIPELINE = dict(pipeline=[dict(type="Load"), dict(type="Finish")])
FORK_OF_1X = {
    "setup.py": """
        from torch.utils.cpp_extension import CUDAExtension
        from mmdet.version import __version__
        MAJOR = 1
        MINOR = 0
        def make_cuda_ext(name, module): return CUDAExtension(module + '.' + name, [])
        if __name__ == '__main__':
            setup(name='mmdet', ext_modules=[
                make_cuda_ext(name='nms_cuda', module='mmdet.ops'),
                make_cuda_ext(name='turn_cuda', module='mmdet.ops')])
        """,
    "configs/grid.py": config_with(PIPELINE),
    "configs/turned.py": config_with(PIPELINE, model=dict(MODEL, pool=dict(type="TurnedAlign"))),
    "configs/masks.py": config_with(PIPELINE, model=dict(MODEL, type="MaskGrid")),
    "mmdet/__init__.py": "from .version import __version__\n",
    "mmdet/utils/__init__.py": "from .registry import Registry, build_from_cfg\n",
    "mmdet/utils/registry.py": """
        class Registry:
            def __init__(self, name):
                self.module_dict = {}

            def register_module(self, cls):
                self.module_dict[cls.__name__] = cls
                return cls

        def build_from_cfg(cfg, registry, default_args=None):
            arguments = dict(default_args or {}, **cfg)
            return registry.module_dict[arguments.pop('type')](**arguments)
        """,
    "mmdet/ops/__init__.py": """
        from .align import RoIAlign
        from .nms import nms
        from .turn import TurnedAlign
        """,
    "mmdet/ops/nms.py": """
        from . import nms_cuda

        def nms(rows, threshold):
            if not rows.is_cuda:
                raise NotImplementedError
            return nms_cuda.nms(rows, threshold)
        """,
    "mmdet/ops/align.py": """
        from .roi_align_cuda import forward

        class RoIAlign:
            def __call__(self, maps, rois):
                pooled = maps.new_zeros(len(rois), maps.size(1), 1, 1)
                forward(maps, rois, 1, 1, 1.0, 2, pooled)
                return pooled.flatten(1)
        """,
    "mmdet/ops/turn.py": """
        from . import turn_cuda

        class TurnedAlign:
            def __call__(self, maps, rois):
                return turn_cuda.forward(maps, rois)
        """,
    "mmdet/core/__init__.py": "from .bbox import build_assigner\n",
    "mmdet/core/bbox/__init__.py": "from .building import build_assigner\n",
    "mmdet/core/bbox/building.py": """
        import mmcv
        from . import assigners

        def build_assigner(cfg):
            return mmcv.runner.obj_from_dict(cfg, assigners)
        """,
    "mmdet/core/bbox/assigners/__init__.py": "from .first import FirstAssigner\n",
    "mmdet/core/bbox/assigners/first.py": """
        class FirstAssigner:
            def assign(self, labels):
                return labels[0]
        """,
    "mmdet/core/evaluation/eval_hooks.py": """
        from mmcv.runner import Hook

        class DistEvalmAPHook(Hook):
            def __init__(self, dataset):
                self.dataset = dataset

            def evaluate(self, runner, results):
                runner.log_buffer.output['found'] = sum(len(rows) for one in results for rows in one)
        """,
    "mmdet/apis/train.py": """
        import torch

        def build_optimizer(model, optimizer_cfg):
            factor, rate = optimizer_cfg['paramwise_options']['bias_lr_mult'], optimizer_cfg['lr']
            named = model.named_parameters()
            groups = [dict(params=[one], lr=rate * (factor if 'bias' in name else 1)) for name, one in named]
            return torch.optim.SGD(groups, lr=rate)
        """,
    "mmdet/models/__init__.py": "from .grid import Grid, MaskGrid\n",
    "mmdet/models/registry.py": "from mmdet.utils import Registry\nDETECTORS = Registry('detector')\n",
    "mmdet/models/builder.py": "from .registry import DETECTORS\n",
    "mmdet/models/grid.py": """
        import torch
        from mmcv.cnn.weight_init import constant_init
        from mmdet import ops
        from mmdet.core import build_assigner
        from .registry import DETECTORS

        @DETECTORS.register_module
        class Grid(torch.nn.Module):
            def __init__(self, backbone, num_classes, pool, train_cfg=None, test_cfg=None):
                super().__init__()
                self.fc_cls = torch.nn.Linear(3, num_classes)
                self.pool, self.train_cfg, self.test_cfg = getattr(ops, pool['type'])(), train_cfg, test_cfg
                constant_init(self.fc_cls, 0)

            def forward(self, img, img_meta, return_loss=True, gt_bboxes=None, gt_labels=None, rescale=False):
                if not return_loss:
                    return self.simple_test(img[0], img_meta[0])
                labels = torch.stack([*map(build_assigner(self.train_cfg.assigner).assign, gt_labels)])
                loss = torch.nn.functional.cross_entropy(self.fc_cls(img.mean((2, 3))), labels)
                return dict(loss_cls=loss, label=labels.float())

            def simple_test(self, img, img_meta, device='cuda'):
                left = (torch.tensor([0, 3, 21], device=device) / 2).float()
                boxes = torch.stack([left, left * 0, left + 1, left * 0 + 1], dim=1)
                scores = self.pool(img, torch.cat([boxes[:, :1] * 0, boxes], dim=1))[:, :1] / 100
                rows = torch.cat([boxes, scores], dim=1)
                rows = rows[ops.nms(rows, self.test_cfg.iou_thr)].numpy()
                return [rows[:0], rows]

        @DETECTORS.register_module
        class MaskGrid(Grid):
            def simple_test(self, img, img_meta):
                masks = torch.zeros(1, *img_meta[0]['ori_shape'][:2], dtype=torch.bool)
                masks[0, 2:6, 3:8] = True
                return [(masks, torch.tensor([1]), torch.tensor([0.5]))]
        """,
    "mmdet/datasets/__init__.py": "from .squares import Squares\n",
    "mmdet/datasets/registry.py": """
        from mmdet.utils import Registry
        DATASETS, PIPELINES = Registry('dataset'), Registry('pipeline')
        """,
    "mmdet/datasets/builder.py": """
        from mmdet.utils import build_from_cfg
        from .registry import DATASETS

        def build_dataset(cfg, default_args=None):
            return build_from_cfg(cfg, DATASETS, default_args)
        """,
    "mmdet/datasets/pipelines/compose.py": """
        from mmdet.utils import build_from_cfg
        from ..registry import PIPELINES

        class Compose:
            def __init__(self, transforms):
                self.transforms = [build_from_cfg(one, PIPELINES) for one in transforms]
        """,
    "mmdet/datasets/squares.py": """
        import mmcv
        import numpy as np
        import torch
        from mmcv.parallel import DataContainer as DC
        from .pipelines.compose import Compose
        from .registry import DATASETS, PIPELINES

        @PIPELINES.register_module
        class Load:
            def __call__(self, results):
                return dict(results, img=np.tile(np.arange(20.0)[:, None], (12, 1, 3)))

        @PIPELINES.register_module
        class Finish:
            def __call__(self, results):
                padded = mmcv.impad(results['img'].astype('float32'), (16, 24), 7)
                meta = dict(ori_shape=results['img'].shape, img_shape=results['img'].shape, scale_factor=1.0)
                image, meta = torch.from_numpy(padded.transpose(2, 0, 1)), DC(meta, cpu_only=True)
                if 'labels' not in results:
                    return dict(img=[image], img_meta=[meta])
                truth = dict(gt_bboxes=DC(torch.ones(1, 4)), gt_labels=DC(torch.tensor(results['labels'])))
                return dict(truth, img=DC(image, stack=True), img_meta=meta)

        @DATASETS.register_module
        class Squares:
            CLASSES = ('red', 'blue')

            def __init__(self, ann_file, pipeline, test_mode=False):
                self.steps, self.test_mode = Compose(pipeline).transforms, test_mode

            def __len__(self):
                return 2

            def __getitem__(self, index):
                results = {} if self.test_mode else dict(labels=[2])
                for step in self.steps:
                    results = step(results)
                return results
        """,
}

_GONE_IN_0_6 = ("mmdet/datasets/", "configs/")
FORK_OF_0_6 = {
    **{name: text for name, text in FORK_OF_1X.items() if not name.startswith(_GONE_IN_0_6)},
    "setup.py": "MAJOR = 0\nMINOR = 6\n",
    "configs/grid.py": config_with(dict(img_scale=(24, 16), img_norm_cfg=NORMALISATION)),
    "mmdet/datasets/__init__.py": "from .squares import Squares\nfrom .utils import get_dataset\n",
    "mmdet/datasets/utils.py": """
        from mmcv.runner import obj_from_dict
        from .. import datasets

        def get_dataset(data_cfg):
            return obj_from_dict(data_cfg, datasets)
        """,
    "mmdet/datasets/transforms.py": """
        import mmcv

        class ImageTransform:
            def __init__(self, mean, std, to_rgb, size_divisor=None):
                pass

            def __call__(self, img, scale, flip=False, keep_ratio=True):
                padded = mmcv.impad(img.astype('float32'), scale[::-1], 7)
                return padded.transpose(2, 0, 1), img.shape, padded.shape, 1.0
        """,
    "mmdet/datasets/squares.py": """
        import numpy as np
        import torch
        from mmcv.parallel import DataContainer as DC
        from .transforms import ImageTransform

        class Squares:
            CLASSES = ('red', 'blue')

            def __init__(self, ann_file, img_scale, img_norm_cfg, test_mode=False):
                self.transform = ImageTransform(**img_norm_cfg)
                self.scale, self.test_mode = img_scale, test_mode

            def __len__(self):
                return 2

            def __getitem__(self, index):
                image = np.tile(np.arange(20.0)[:, None], (12, 1, 3))
                image, shape, _, factor = self.transform(image, self.scale)
                image = torch.from_numpy(image)
                meta = DC(dict(ori_shape=shape, img_shape=shape, scale_factor=factor), cpu_only=True)
                if self.test_mode:
                    return dict(img=[image], img_meta=[meta])
                truth = dict(gt_bboxes=DC(torch.ones(1, 4)), gt_labels=DC(torch.tensor([2])))
                return dict(truth, img=DC(image, stack=True), img_meta=meta)
        """,
}
