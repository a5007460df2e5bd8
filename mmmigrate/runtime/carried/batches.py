"""A sample of 2.x inside one of 3.x, and the batch that a 2.x detector is called with."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from typing import Any, Mapping, Sequence

import numpy as np
import torch
from mmdet.structures import DetDataSample, mask
from mmengine.structures import InstanceData
from torch.utils.data import default_collate

from . import package

_MASK_TYPES = ("BitmapMasks", "PolygonMasks")


@dataclass
class DataContainer:
    """A value of a sample, and how it is put into a batch."""

    data: Any
    stack: bool = False
    padding_value: float = 0
    cpu_only: bool = False
    pad_dims: int | None = 2

    @property
    def _data(self) -> Any:
        return self.data

    @_data.setter
    def _data(self, value: Any) -> None:
        self.data = value

    def __len__(self) -> int:
        return len(self.data)

    def size(self, *args: Any) -> Any:
        return self.data.size(*args)

    def dim(self) -> int:
        return int(self.data.dim())


class OldSample:
    """What a 2.x pipeline gave. It rides in a data sample, and 3.x passes it on unopened."""

    def __init__(self, fields: Mapping[str, Any]) -> None:
        self.fields = fields


def _content(value: Any) -> Any:
    return value.data if isinstance(value, DataContainer) else value


def convert_masks(masks: Any, structures: Any) -> Any:
    """The same masks as an instance of the class of that name in `structures`."""
    name = next(kind.__name__ for kind in type(masks).__mro__ if kind.__name__ in _MASK_TYPES)
    return getattr(structures, name)(masks.masks, masks.height, masks.width)


def count_views(fields: Mapping[str, Any]) -> int:
    return len(fields["img"]) if isinstance(fields["img"], list) else 1


def _metas_key(fields: Mapping[str, Any]) -> str:
    return "img_meta" if "img_meta" in fields else "img_metas"  # It was renamed in 1.2.


def pack(fields: Any, view: int = 0) -> dict[str, Any]:
    """The output of a 2.x pipeline in the form that PackDetInputs gives."""
    if not isinstance(fields, Mapping) or not {"img", _metas_key(fields)} <= fields.keys():
        raise TypeError(
            "a carried pipeline has to give one sample with `img` and `img_metas`, as Collect does"
        )
    has_views = isinstance(fields["img"], list)
    one = {
        key: _content(value[view] if has_views and isinstance(value, list) else value)
        for key, value in fields.items()
    }
    sample = DetDataSample(metainfo=_new_meta(one[_metas_key(one)]))
    sample.old_sample = OldSample(fields)
    instances = InstanceData()
    if "gt_labels" in one:
        instances.labels = torch.as_tensor(one["gt_labels"]) - int(package.is_early())
    # A project's transforms may leave these of other lengths; its model reads them from the old sample.
    if "gt_bboxes" in one and len(one["gt_bboxes"]) == len(one.get("gt_labels", one["gt_bboxes"])):
        instances.bboxes = torch.as_tensor(one["gt_bboxes"])
    masks: Any = one.get("gt_masks")
    if hasattr(masks, "masks") and len(masks) == len(instances):
        instances.masks = convert_masks(masks, mask)
    elif isinstance(masks, np.ndarray) and masks.ndim == 3 and len(masks) == len(instances):
        instances.masks = mask.BitmapMasks(masks, *masks.shape[1:])
    sample.gt_instances = instances
    return dict(inputs=torch.as_tensor(one["img"]), data_samples=sample)


def _new_meta(old: Mapping[str, Any]) -> dict[str, Any]:
    meta = {key: tuple(old[key][:2]) for key in ("ori_shape", "img_shape") if key in old}
    factors = np.broadcast_to(old.get("scale_factor", 1.0), 4)
    return dict(
        meta,
        img_path=old.get("filename"),
        scale_factor=(float(factors[0]), float(factors[1])),
        flip=old.get("flip", False),
        flip_direction=old.get("flip_direction"),
    )


def _collate(values: Sequence[Any], device: Any) -> Any:
    first = values[0]
    if isinstance(first, DataContainer):
        contents = [value.data for value in values]
        if first.cpu_only:
            return contents
        return _to(_stack(contents, first) if first.stack else contents, device)
    if isinstance(first, (list, tuple)):
        return [_collate(column, device) for column in zip(*values)]
    if isinstance(first, Mapping):
        return {key: _collate([value[key] for value in values], device) for key in first}
    return _to(default_collate(list(values)), device)


def as_loaded(data: Any) -> dict[str, Any]:
    """A batch of a carried dataset as the loader of 2.x gave it: a container has an entry for each GPU."""
    every = [sample.old_sample.fields for sample in data["data_samples"]]
    batch: dict[str, Any] = _collate(every, "cpu")
    for key, first in every[0].items():
        if isinstance(first, DataContainer):
            batch[key] = replace(first, data=[batch[key]])
    return batch


def from_loaded(batch: Mapping[str, Any]) -> dict[str, Any]:
    """The reverse of `as_loaded`, for a batch that a hook may have changed."""

    def part(value: Any, index: int) -> Any:
        if isinstance(value, DataContainer):
            return replace(value, data=value.data[0][index])
        if isinstance(value, Mapping):
            return {key: part(item, index) for key, item in value.items()}
        return [part(item, index) for item in value] if isinstance(value, list) else value[index]

    packed = [pack(part(batch, index)) for index in range(len(batch[_metas_key(batch)].data[0]))]
    return {key: [one[key] for one in packed] for key in packed[0]}


def _stack(tensors: Sequence[Any], how: DataContainer) -> Any:
    axes = range(-1, -1 - (how.pad_dims or 0), -1)
    sizes = {axis: max(tensor.shape[axis] for tensor in tensors) for axis in axes}
    margins = [[side for axis in axes for side in (0, sizes[axis] - one.shape[axis])] for one in tensors]
    pad = torch.nn.functional.pad
    return torch.stack([pad(one, margin, value=how.padding_value) for one, margin in zip(tensors, margins)])


def _to(value: Any, device: Any) -> Any:
    if isinstance(value, list):
        return [_to(item, device) for item in value]
    return value.to(device) if isinstance(value, torch.Tensor) else value


def old_batch(inputs: Any, samples: Sequence[Any], preprocessor: Any, is_training: bool) -> dict[str, Any]:
    """The arguments of a 2.x detector's `forward`, from those of a 3.x detector's."""
    if "old_sample" in samples[0]:
        every = [sample.old_sample.fields for sample in samples]
        if count_views(every[0]) > 1:
            return dict(_collate(every, inputs.device))
        # The preprocessor has stacked the images already.
        batch = _collate([{k: v for k, v in fields.items() if k != "img"} for fields in every], inputs.device)
        if isinstance(every[0]["img"], list):
            return dict(batch, img=[inputs])
    elif package.is_early():
        raise TypeError(
            f"a detector of 0.6 or 1.x needs a dataset or a pipeline of the type {package.NAME}.*"
        )
    else:
        batch = dict(img_metas=[_old_meta(sample, inputs, preprocessor) for sample in samples])
        if is_training:
            batch.update(_ground_truth(samples, batch["img_metas"]))
    batch["img"] = inputs
    return dict(batch) if is_training else {key: [batch[key]] for key in ("img", "img_metas")}


def _old_meta(sample: Any, inputs: Any, preprocessor: Any) -> dict[str, Any]:
    meta = dict(sample.metainfo)
    meta.pop("batch_input_shape", None)
    meta.setdefault("img_shape", inputs.shape[2:])
    meta.setdefault("ori_shape", meta["img_shape"])
    meta.setdefault("pad_shape", inputs.shape[2:])
    for key in ("ori_shape", "img_shape", "pad_shape"):
        meta[key] = (*meta[key][:2], inputs.shape[1])
    meta["scale_factor"] = np.resize(np.array(meta.get("scale_factor", 1), dtype=np.float32), 4)
    meta.setdefault("flip", False)
    meta.setdefault("flip_direction", None)
    path = meta.get("img_path")
    meta.update(filename=path, ori_filename=path and os.path.basename(path))
    if hasattr(preprocessor, "mean"):
        meta["img_norm_cfg"] = dict(
            mean=preprocessor.mean.flatten().cpu().numpy(),
            std=preprocessor.std.flatten().cpu().numpy(),
            to_rgb=preprocessor._channel_conversion,
        )
    return meta


def _ground_truth(samples: Sequence[Any], metas: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    every = [sample.gt_instances for sample in samples]
    truth = dict(
        gt_bboxes=[getattr(one.bboxes, "tensor", one.bboxes) for one in every],
        gt_labels=[one.labels for one in every],
    )
    if "masks" in every[0]:
        structures = package.carried("mmdet.core.mask.structures")
        truth["gt_masks"] = [
            convert_masks(_unpadded(one.masks, *meta["pad_shape"][:2]), structures)
            for one, meta in zip(every, metas)
        ]
    return truth


def _unpadded(masks: Any, height: int, width: int) -> Any:
    """3.x pads masks to the size of the batch, where 2.x left each at the size of its image."""
    if not isinstance(masks, mask.BitmapMasks):
        return mask.PolygonMasks(masks.masks, min(height, masks.height), min(width, masks.width))
    cut = np.ascontiguousarray(masks.masks[:, :height, :width])
    return mask.BitmapMasks(cut, *cut.shape[1:])
