"""An install of mmdet up to 2.28, stock or edited."""

import copy
import inspect
import logging
import os
from typing import Any, Dict, Iterator, List, Optional, Sequence, Tuple

import numpy as np
import torch

from mmmigrate.verify.recorder.detections import box_masks, describe_v2, encode_mask, panoptic_map

# The keys of `evaluation` that are not for the dataset, or that would have it write files.
_NOT_FOR_EVALUATE = """interval start by_epoch dynamic_intervals save_best rule greater_keys less_keys out_dir
file_client_args tmpdir gpu_collect broadcast_bn_buffer test_fn jsonfile_prefix outfile_prefix"""


class _StandInModel(torch.nn.Module):
    def train_step(self) -> None:
        """A runner asks for this method."""


def _infos_of(dataset: Any) -> Any:
    return getattr(dataset, "data_infos", None) or dataset.img_infos


class Mmdet2:
    has_whole_data = True

    def __init__(self, cfg: Any, model: Any) -> None:
        self.cfg, self.model = cfg, model
        self.built: Dict[str, Any] = {}

    @staticmethod
    def read_config(path: str) -> Any:
        """As tools/train.py does, with what the installed release has of its steps."""
        import mmcv
        import mmdet.apis  # noqa: F401

        cfg = mmcv.Config.fromfile(path)
        if cfg.get("custom_imports"):
            mmcv.utils.import_modules_from_strings(**cfg.custom_imports)
        return Mmdet2.with_references_resolved(cfg)

    @staticmethod
    def with_references_resolved(cfg: Any) -> Any:
        import mmdet

        return getattr(getattr(mmdet, "utils", None), "replace_cfg_vals", lambda same: same)(cfg)

    @staticmethod
    def load_model(cfg: Any, checkpoint: Optional[str]) -> Any:
        import mmcv.cnn
        from mmcv.runner import load_checkpoint
        from mmdet.models import build_detector

        def build(**changes: Any) -> Any:
            settings = copy.deepcopy(cfg.model)
            settings.update(changes)
            return build_detector(settings, train_cfg=cfg.get("train_cfg"), test_cfg=cfg.get("test_cfg"))

        try:
            # Before 2.12, building a model downloads these.
            model = build(pretrained=None) if "pretrained" in cfg.model else build()
        except AssertionError:  # Some backbones insist on them.
            model = build()
        if checkpoint:
            load_checkpoint(model, checkpoint, map_location="cpu")
        return getattr(getattr(mmcv.cnn, "utils", None), "revert_sync_batchnorm", lambda same: same)(model)

    def detect(self, path: str) -> Dict[str, Any]:
        from mmdet.apis import inference_detector

        metas: List[Any] = []
        model, forward_test = self.model, self.model.forward_test

        def watch(images: Any, image_metas: Any, **options: Any) -> Any:
            metas.append(image_metas[0][0])
            return forward_test(images, image_metas, **options)

        # inference_detector edits the test pipeline.
        model.forward_test, model.cfg = watch, type(self.cfg)(copy.deepcopy(self.cfg._cfg_dict))
        try:
            # 0.6 has no pipelines, and takes the config with each call.
            takes_config = "cfg" in inspect.signature(inference_detector).parameters
            result = inference_detector(model, path, *((model.cfg, self._device()) if takes_config else ()))
        finally:
            del model.forward_test
        return describe_v2(result, metas[0])

    def _device(self) -> Any:
        return next(self.model.parameters()).device

    def has(self, split: str) -> bool:
        return bool((self.cfg.get("data") or {}).get(split))

    def dataset(self, split: str) -> Any:
        from mmdet.datasets import build_dataset

        if split not in self.built:
            settings = copy.deepcopy(self.cfg.data[split])
            for one in settings if isinstance(settings, list) else [settings]:
                one.pop("samples_per_gpu", None)
            self.built[split] = build_dataset(settings, None if split == "train" else dict(test_mode=True))
        return self.built[split]

    def classes(self, split: str) -> Sequence[str]:
        return self.dataset(split).CLASSES or ()

    def settings(self) -> Dict[str, Any]:
        data, hook = self.cfg.get("data") or {}, self.cfg.get("optimizer_config") or {}
        runner = self.cfg.get("runner") or dict(max_epochs=self.cfg.total_epochs)
        size = (data.get("train_dataloader") or {}).get("samples_per_gpu", 2)
        return dict(
            batch_size=data.get("imgs_per_gpu") or data.get("samples_per_gpu", size),
            max_epochs=runner.get("max_epochs"),
            max_iters=runner.get("max_iters"),
            max_norm=(hook.get("grad_clip") or {}).get("max_norm"),
            accumulative_counts=hook.get("cumulative_iters", 1),
        )

    def batch(self, samples: List[Any]) -> Any:
        """What the model is called with."""
        from mmcv.parallel import DataContainer, collate

        def unpack(value: Any) -> Any:
            if isinstance(value, DataContainer):
                return value.data[0] if value.cpu_only else unpack(value.data[0])
            if isinstance(value, list):
                return [unpack(item) for item in value]
            return value.to(self._device()) if torch.is_tensor(value) else value

        return {key: unpack(value) for key, value in collate(samples, len(samples)).items()}

    @staticmethod
    def contents(batch: Any) -> List[Tuple[Any, ...]]:
        """Each image of a batch with its boxes, labels, masks and label map. Those that it lacks are None."""
        absent = [None] * len(batch["img"])
        keys = ("img", "gt_bboxes", "gt_labels", "gt_masks", "gt_semantic_seg")
        return list(zip(*(batch.get(key, absent) for key in keys)))

    def refill(self, batch: Any, images: Any, boxes: Any, labels: Any) -> None:
        """Put these images into a batch, each with these objects."""
        from mmdet.core import BitmapMasks

        count, _, height, width = images.shape
        shape, scale = (height, width, 3), np.ones(4, np.float32)
        for meta in batch["img_metas"]:
            meta.update(img_shape=shape, pad_shape=shape, scale_factor=scale)
        if "gt_semantic_seg" in batch:
            maps = batch["gt_semantic_seg"]
            stride = round(batch["img"].shape[-1] / maps.shape[-1])
            batch["gt_semantic_seg"] = maps.new_zeros(count, 1, height // stride, width // stride)
        masks = BitmapMasks(box_masks(boxes.cpu(), height, width), height, width)
        objects = dict(gt_bboxes=boxes, gt_labels=labels, gt_masks=masks, gt_bboxes_ignore=boxes[:0])
        batch.update(
            {key: [copy.deepcopy(value) for _ in images] for key, value in objects.items() if key in batch}
        )
        batch["img"] = images

    def losses(self, batch: Any) -> Any:
        return self.model(**batch)

    def optimizer(self) -> Any:
        import mmcv.runner
        import mmdet.core

        build = getattr(mmdet.core, "build_optimizer", None) or mmcv.runner.build_optimizer
        return build(self.model, copy.deepcopy(self.cfg.optimizer))

    def follow_schedule(self, optimizer: Any, epochs: int, epoch_length: int) -> Iterator[None]:
        """Sets the optimizer's values for each iteration in turn."""
        import mmcv.runner

        is_endless = bool(self.settings()["max_iters"])
        options = dict(optimizer=optimizer, logger=logging.Logger("quiet", logging.ERROR))
        if hasattr(mmcv.runner, "EpochBasedRunner"):
            kind = mmcv.runner.IterBasedRunner if is_endless else mmcv.runner.EpochBasedRunner
            runner = kind(_StandInModel(), **options)
        else:  # mmcv before 0.6 has one runner, and asks for a function that takes a step.
            runner = mmcv.runner.Runner(_StandInModel(), dict, **options)
        rates = copy.deepcopy(self.cfg.lr_config)
        if is_endless:
            rates.setdefault("by_epoch", False)
        (getattr(runner, "register_lr_hook", None) or runner.register_lr_hooks)(rates)
        if self.cfg.get("momentum_config"):
            runner.register_momentum_hook(copy.deepcopy(self.cfg.momentum_config))
        runner._max_epochs, runner._max_iters = epochs, epochs * epoch_length
        runner.data_loader = range(epoch_length)
        runner.call_hook("before_run")
        for epoch in range(epochs):
            runner._epoch = epoch
            runner.call_hook("before_epoch" if is_endless else "before_train_epoch")
            for step in range(epoch_length):
                runner._inner_iter = step
                runner.call_hook("before_train_iter")
                yield
                runner._iter += 1

    def _val_images(self) -> List[Tuple[Any, int]]:
        dataset = self.dataset("val")
        return [(one, index) for one in getattr(dataset, "datasets", [dataset]) for index in range(len(one))]

    def image_files(self, count: int) -> List[str]:
        """The first of the validation set."""
        return [
            os.path.join(one.img_prefix or "", _infos_of(one)[at]["filename"])
            for one, at in self._val_images()[:count]
        ]

    def objects(self, count: int) -> Iterator[Tuple[Any, Any]]:
        """The boxes and labels of the first images of the validation set."""
        for dataset, index in self._val_images()[:count]:
            annotations = dataset.get_ann_info(index)
            yield annotations["bboxes"], annotations["labels"]

    def result_kinds(self) -> List[str]:
        """What the metrics read, besides boxes."""
        metric = (self.cfg.get("evaluation") or {}).get("metric") or []
        names = [metric] if isinstance(metric, str) else metric
        kinds = ["masks"] * any(name in names for name in ("segm", "cityscapes"))
        kinds += ["proposals"] * any(name in names for name in ("proposal_fast", "recall"))
        return kinds + ["panoptic"] * hasattr(self.dataset("val"), "THING_CLASSES")

    def evaluate(self, detections: Iterator[Any], kinds: List[str]) -> Dict[str, Any]:
        """`detections` gives each image's rows of box, score and label."""
        infos = (_infos_of(dataset)[index] for dataset, index in self._val_images())
        results = [
            self._result(rows, info["height"], info["width"], kinds) for info, rows in zip(infos, detections)
        ]
        options = (self.cfg.get("evaluation") or {}).items()
        options = {
            key: copy.deepcopy(value) for key, value in options if key not in _NOT_FOR_EVALUATE.split()
        }
        return self.score(results, options)

    def score(self, results: List[Any], options: Dict[str, Any]) -> Dict[str, Any]:
        return dict(self.dataset("val").evaluate(results, **options))

    def _result(self, rows: Any, height: int, width: int, kinds: List[str]) -> Any:
        if "proposals" in kinds:
            return rows[:, :5]
        names: Optional[Sequence[str]] = getattr(self.dataset("val"), "THING_CLASSES", None)
        result: Any = [rows[rows[:, 5] == label, :5] for label in range(len(names or self.classes("val")))]
        if "masks" in kinds or "panoptic" in kinds:
            result = result, [[*map(encode_mask, box_masks(one[:, :4], height, width))] for one in result]
        if "panoptic" in kinds:
            segments = panoptic_map(rows, height, width, len(self.classes("val")) - 1)
            return dict(pan_results=segments, ins_results=result)
        return result
