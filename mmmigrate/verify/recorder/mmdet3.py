"""An install of mmdet 3.x, under the names of `Mmdet2`."""

import copy
import os
import tempfile
from typing import Any, Dict, Iterator, List, Optional, Sequence, Tuple

import numpy as np
import torch

from mmmigrate.verify.recorder.detections import box_masks, describe_v3, panoptic_map


def writing_into(folder: str, settings: Any) -> Any:
    """A copy of the settings of evaluators or hooks, which leaves the user's own output as it is."""
    if isinstance(settings, (list, tuple)):
        return type(settings)(writing_into(folder, item) for item in settings)
    if not isinstance(settings, dict):
        return settings
    paths = ("outfile_prefix", "out_dir", "output_dir")
    return {
        key: os.path.join(folder, key) if key in paths and value else writing_into(folder, value)
        for key, value in settings.items()
    }


def without_prefixes(scores: Dict[str, Any]) -> Dict[str, Any]:
    """2.x has no prefix for the metric, and calls `0/coco/bbox_mAP` `0_bbox_mAP`."""
    names = (name.split("/") for name in scores)
    return {"_".join(name[:-2] + name[-1:]): value for name, value in zip(names, scores.values())}


class Mmdet3:
    has_whole_data = True

    def __init__(self, cfg: Any, model: Any) -> None:
        self.cfg, self.model = cfg, model
        self.built: Dict[str, Any] = {}

    @staticmethod
    def read_config(path: str) -> Any:
        import mmengine

        cfg = mmengine.Config.fromfile(path)
        mmengine.init_default_scope(cfg.get("default_scope", "mmdet"))
        return cfg

    @staticmethod
    def load_model(cfg: Any, checkpoint: Optional[str]) -> Any:
        from mmdet.registry import MODELS
        from mmengine.model import revert_sync_batchnorm
        from mmengine.runner import load_checkpoint

        model = MODELS.build(copy.deepcopy(cfg.model))
        if checkpoint:
            load_checkpoint(model, checkpoint, map_location="cpu")
        return revert_sync_batchnorm(model)

    def detect(self, path: str) -> Dict[str, Any]:
        from mmdet.apis import inference_detector

        self.model.cfg = copy.deepcopy(self.cfg)
        return describe_v3(inference_detector(self.model, path))

    def has(self, split: str) -> bool:
        return bool(self.cfg.get(f"{split}_dataloader"))

    def dataset(self, split: str) -> Any:
        from mmdet.registry import DATASETS

        if split not in self.built:
            self.built[split] = DATASETS.build(copy.deepcopy(self.cfg[f"{split}_dataloader"].dataset))
        return self.built[split]

    def classes(self, split: str) -> Sequence[str]:
        facts = self.dataset(split).metainfo
        return (facts[0] if isinstance(facts, list) else facts).get("classes") or ()

    def settings(self) -> Dict[str, Any]:
        return dict(
            batch_size=self.cfg.train_dataloader.get("batch_size", 1) if self.has("train") else 2,
            max_epochs=self.cfg.train_cfg.get("max_epochs"),
            max_iters=self.cfg.train_cfg.get("max_iters"),
            max_norm=(self.cfg.optim_wrapper.get("clip_grad") or {}).get("max_norm"),
            accumulative_counts=self.cfg.optim_wrapper.get("accumulative_counts", 1),
        )

    def batch(self, samples: List[Any]) -> Any:
        from mmengine.dataset import pseudo_collate
        from mmengine.logging import MessageHub

        for count in ("iter", "epoch"):  # YOLOX's preprocessor and TOOD's head ask the runner for these.
            MessageHub.get_current_instance().update_info(count, 0)
        # YOLOX's would scale every batch to the size of the first.
        return copy.deepcopy(self.model.data_preprocessor)(pseudo_collate(samples), True)

    @staticmethod
    def contents(batch: Any) -> List[Tuple[Any, ...]]:
        return [
            (
                image,
                *map(one.gt_instances.get, ("bboxes", "labels", "masks")),
                one.gt_sem_seg.sem_seg if "gt_sem_seg" in one else None,
            )
            for image, one in zip(batch["inputs"], batch["data_samples"])
        ]

    def refill(self, batch: Any, images: Any, boxes: Any, labels: Any) -> None:
        from mmdet.structures.mask import BitmapMasks
        from mmengine.structures import InstanceData, PixelData

        shape = tuple(images.shape[2:])
        batch["inputs"] = images
        for sample in batch["data_samples"]:
            sample.set_metainfo(dict.fromkeys(("img_shape", "pad_shape", "batch_input_shape"), shape))
            sample.set_metainfo(dict(scale_factor=(1.0, 1.0)))
            sample.pop("old_sample", None)  # A carried detector would take its objects from that.
            objects = InstanceData(bboxes=boxes.clone(), labels=labels.clone())
            if "masks" in sample.gt_instances:
                objects.masks = BitmapMasks(box_masks(boxes.cpu(), *shape), *shape)
            sample.gt_instances = objects
            sample.ignored_instances = InstanceData(bboxes=boxes[:0], labels=labels[:0])
            if "gt_sem_seg" in sample:
                sample.gt_sem_seg = PixelData(sem_seg=sample.gt_sem_seg.sem_seg.new_zeros(1, *shape))

    def losses(self, batch: Any) -> Any:
        return self.model(**batch, mode="loss")

    def optimizer(self) -> Any:
        from mmengine.optim import build_optim_wrapper

        # The wrapper's other settings decide nothing about the groups, and may need a GPU.
        keys = ("optimizer", "constructor", "paramwise_cfg")
        settings = {key: copy.deepcopy(value) for key, value in self.cfg.optim_wrapper.items() if key in keys}
        return build_optim_wrapper(self.model, dict(settings, type="OptimWrapper")).optimizer

    def follow_schedule(self, optimizer: Any, epochs: int, epoch_length: int) -> Iterator[None]:
        from mmdet.registry import PARAM_SCHEDULERS

        given, schedulers = self.cfg.get("param_scheduler") or [], []
        for settings in given if isinstance(given, (list, tuple)) else [given]:
            end = epochs if settings.get("by_epoch", True) else epochs * epoch_length
            defaults = dict(optimizer=optimizer, epoch_length=epoch_length, end=end)
            schedulers.append(PARAM_SCHEDULERS.build(dict(defaults, **settings)))
        optimizer.step()
        for _ in range(epochs):
            for _ in range(epoch_length):
                yield
                for scheduler in schedulers:
                    if not scheduler.by_epoch:
                        scheduler.step()
            for scheduler in schedulers:
                if scheduler.by_epoch:
                    scheduler.step()

    def image_files(self, count: int) -> List[str]:
        dataset = self.dataset("val")
        return [dataset.get_data_info(index)["img_path"] for index in range(min(count, len(dataset)))]

    def objects(self, count: int) -> Iterator[Tuple[Any, Any]]:
        dataset = self.dataset("val")
        for index in range(min(count, len(dataset))):
            kept = [one for one in dataset.get_data_info(index)["instances"] if not one.get("ignore_flag")]
            yield np.array([one["bbox"] for one in kept]), [one["bbox_label"] for one in kept]

    def result_kinds(self) -> List[str]:
        text = repr(self.cfg.val_evaluator)
        words = {
            "masks": ("'segm'", "CityScapes"),
            "proposals": ("'proposal_fast'", "'recall'"),
            "panoptic": ("Panoptic",),
        }
        return [kind for kind, names in words.items() if any(name in text for name in names)]

    def evaluate(self, detections: Iterator[Any], kinds: List[str]) -> Dict[str, Any]:
        from mmdet.models.utils import samplelist_boxtype2tensor
        from mmengine.runner import Runner

        dataset = self.dataset("val")
        with tempfile.TemporaryDirectory() as folder:
            evaluator = Runner.build_evaluator(None, writing_into(folder, self.cfg.val_evaluator))
            evaluator.dataset_meta = dataset.metainfo
            for index, rows in zip(range(len(dataset)), detections):
                sample = dataset[index]["data_samples"]
                samplelist_boxtype2tensor([sample])
                self._add_result(sample, rows, kinds)
                evaluator.process([sample])
            return without_prefixes(evaluator.evaluate(len(dataset)))

    def _add_result(self, sample: Any, rows: Any, kinds: List[str]) -> None:
        from mmengine.structures import InstanceData, PixelData

        table, (height, width) = torch.from_numpy(rows), sample.ori_shape[:2]
        labels = table[:, 5].long() * ("proposals" not in kinds)
        sample.pred_instances = InstanceData(bboxes=table[:, :4], scores=table[:, 4], labels=labels)
        if "masks" in kinds:
            sample.pred_instances.masks = torch.from_numpy(box_masks(rows[:, :4], height, width)).bool()
        if "panoptic" in kinds:
            segments = panoptic_map(rows, height, width, len(self.classes("val")) - 1)
            sample.pred_panoptic_seg = PixelData(sem_seg=torch.from_numpy(segments[None]))
