"""An install of mmdet 0.6 or 1.x. Labels that go out of here count from 0, as in later releases."""

import copy
import logging
import tempfile
from types import SimpleNamespace
from typing import Any, Dict, Iterator, List, Tuple

import torch

from mmmigrate.verify.recorder.mmdet2 import Mmdet2


class Mmdet1(Mmdet2):
    def dataset(self, split: str) -> Any:
        import mmdet.datasets

        if split not in self.built:
            settings = copy.deepcopy(self.cfg.data[split])
            for one in () if split == "train" else settings if isinstance(settings, list) else [settings]:
                one.setdefault("test_mode", True)
            build = getattr(mmdet.datasets, "build_dataset", None) or mmdet.datasets.get_dataset
            self.built[split] = build(settings)
        return self.built[split]

    @staticmethod
    def contents(batch: Any) -> List[Tuple[Any, ...]]:
        return [
            (image, boxes, None if labels is None else labels - 1, *rest)
            for image, boxes, labels, *rest in Mmdet2.contents(batch)
        ]

    def objects(self, count: int) -> Iterator[Tuple[Any, Any]]:
        return ((boxes, labels - 1) for boxes, labels in super().objects(count))

    def optimizer(self) -> Any:
        import mmcv.runner
        import mmdet.apis.train

        settings = copy.deepcopy(self.cfg.optimizer)
        if hasattr(mmdet.apis.train, "build_optimizer"):
            return mmdet.apis.train.build_optimizer(self.model, settings)
        return mmcv.runner.obj_from_dict(settings, torch.optim, dict(params=self.model.parameters()))

    def score(self, results: List[Any], options: Dict[str, Any]) -> Dict[str, Any]:
        """Up to 1.0, the training script chose a hook to evaluate with."""
        import mmcv.runner
        import mmdet.core

        dataset = self.dataset("val")
        if hasattr(dataset, "evaluate"):
            return super().score(results, options)
        is_coco = any(kind.__name__ == "CocoDataset" for kind in type(dataset).__mro__)
        hook = mmdet.core.CocoDistEvalmAPHook if is_coco else mmdet.core.DistEvalmAPHook
        model, buffer = SimpleNamespace(module=SimpleNamespace(with_mask=False)), mmcv.runner.LogBuffer()
        with tempfile.TemporaryDirectory() as folder:
            runner = SimpleNamespace(model=model, work_dir=folder, logger=logging.root, log_buffer=buffer)
            hook(dataset).evaluate(runner, results)
        return dict(buffer.output)
