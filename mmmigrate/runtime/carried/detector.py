"""A 2.x detector with the interface of 3.x.

The interface is mixed into its class. Wrapping the model would change the keys of its state dict.
"""

from __future__ import annotations

import copy
import functools
import inspect
import types
from typing import Any, Sequence

import mmengine.model
from mmdet.models.test_time_augs import DetTTAModel
from mmdet.registry import MODELS
from mmengine import ConfigDict, DefaultScope, MessageHub

from . import batches, package, parallel, placement, precision, results

# A detector may have parts or methods of its own under these names, so they are looked up last.
_MODES = {"loss": "loss", "predict": "predict", "_forward": "tensor"}
_FIRST_WITH_BATCHED_TESTS = (2, 4)


class Detector(placement.Placed):
    carried_release = staticmethod(package.release)

    def __init__(self, data_preprocessor: Any = None, **settings: Any) -> None:
        old = self.carried_class
        settings = dict(ConfigDict({"train_cfg": None, "test_cfg": None, **copy.deepcopy(settings)}))
        # Up to 2.11 the constructor initialises, and would fetch these weights even for a test.
        is_early = not issubclass(old, mmengine.model.BaseModule)
        pretrained = settings.get("pretrained") if is_early else None
        if pretrained:
            settings["pretrained"] = None
        # mmcv looks layers up in the default scope.
        with DefaultScope.overwrite_default_scope(package.NAME):
            old.__init__(self, **settings)
        self._is_early, self._deferred_weights = is_early, pretrained
        if is_early:
            self._is_init = False
            self.__dict__.setdefault("init_cfg", None)
        if not callable(data_preprocessor):
            data_preprocessor = MODELS.build(data_preprocessor or dict(type="mmdet.DetDataPreprocessor"))
        self.data_preprocessor = data_preprocessor

    def __getattr__(self, name: str) -> Any:
        try:
            return super().__getattr__(name)
        except AttributeError:
            if name in _MODES:
                return functools.partial(self.forward, mode=_MODES[name])
            if name != "CLASSES":
                raise
        meta = self.__dict__.get("dataset_meta") or MessageHub.get_current_instance().get_info("dataset_meta")
        return (meta or {}).get("classes")

    def __reduce_ex__(self, protocol: Any) -> Any:
        return _blank, (self.carried_class,), self.__dict__

    def _initialise(self, *args: Any, **kwargs: Any) -> None:
        if args or kwargs or not self.__dict__.get("_is_early"):
            self.carried_class.init_weights(self, *args, **kwargs)
        elif self._deferred_weights:
            self.carried_class.init_weights(self, pretrained=self._deferred_weights)
            self._deferred_weights = None

    def forward(self, inputs: Any = None, data_samples: Any = None, mode: str = "tensor", **old: Any) -> Any:
        if "img" in old or "return_loss" in old:  # Carried code calls the detector as 2.x did.
            given = [value for value in (inputs, data_samples) if value is not None]
            return self.carried_class.forward(self, *given, **old)
        precision.follow_autocast(self, inputs.device.type)
        if mode == "loss":
            batch = batches.old_batch(inputs, data_samples, self.data_preprocessor, is_training=True)
            return self.carried_class.forward(self, **batch)
        if mode == "predict":
            return self._predict(inputs, data_samples, old.get("rescale", True))
        if mode == "tensor":
            return self.forward_dummy(inputs)
        raise ValueError(f"the mode is loss, predict or tensor, not {mode!r}")

    def train_step(self, data: Any, *args: Any, **kwargs: Any) -> Any:
        if "img" in data:  # A hook takes a step of its own.
            return self.carried_class.train_step(self, parallel.scatter(data, self), *args, **kwargs)
        return super().train_step(data, *args, **kwargs)

    def val_step(self, data: Any, *args: Any, **kwargs: Any) -> Any:
        if "img" in data:
            return self.carried_class.val_step(self, parallel.scatter(data, self), *args, **kwargs)
        return super().val_step(data)

    def _predict(self, inputs: Any, samples: Sequence[Any], rescale: bool) -> Sequence[Any]:
        is_single = package.release() < _FIRST_WITH_BATCHED_TESTS
        if is_single and len(samples) > 1:
            return [self._predict(image[None], [one], rescale)[0] for image, one in zip(inputs, samples)]
        batch = batches.old_batch(inputs, samples, self.data_preprocessor, is_training=False)
        found = self.carried_class.forward(self, return_loss=False, rescale=rescale, **batch)
        # Forks made between two releases have the later form under the earlier number.
        if is_single and not (isinstance(found, list) and isinstance(found[0], (list, tuple, type(None)))):
            found = [found]
        if len(found) != len(samples):
            raise ValueError(f"{type(self).__name__} gave {len(found)} results for {len(samples)} images")
        for sample, result in zip(samples, found):
            if results.is_of_masks(result):
                result = results.of_masks(result)
            if sample.pop("old_sample", None):
                sample.old_result = results.encoded(result)  # For the dataset's own `evaluate`.
            results.fill(sample, result, inputs.device)
        return samples

    def parse_losses(self, losses: Any) -> Any:
        if not hasattr(self, "_parse_losses"):
            return super().parse_losses(losses)
        loss, logged = self._parse_losses(losses)
        # mmengine logs the total first.
        return loss, {name: loss.new_tensor(float(logged[name])) for name in ("loss", *logged)}


@functools.lru_cache(maxsize=None)
def adapt_detector(old: Any) -> Any:
    if not inspect.isclass(old):
        raise TypeError(f"{old.__name__} is registered as a detector, but it is not a class")
    members = dict(carried_class=old, __module__=old.__module__)
    return types.new_class(old.__name__, (Detector, old), exec_body=lambda body: body.update(members))


def _blank(old: Any) -> Any:
    return object.__new__(adapt_detector(old))


class TTAModel(DetTTAModel):
    """For `tools/test.py --tta`. A carried detector merges the views itself, in its `aug_test`."""

    def test_step(self, data: Any) -> Any:
        if isinstance(self.module, Detector):
            return self.module.test_step(data)
        every = [sample.old_sample.fields for sample in data["data_samples"]]
        views = [[batches.pack(one, view) for one in every] for view in range(batches.count_views(every[0]))]
        merged = super().test_step({key: [[one[key] for one in view] for view in views] for key in data})
        for sample, given in zip(merged, data["data_samples"]):
            sample.set_metainfo(given.metainfo)
        return merged
