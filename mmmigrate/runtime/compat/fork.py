"""Parts of the maintained fork that compute as those of 3.3 did."""

from __future__ import annotations

import math
from types import SimpleNamespace
from typing import Any

import torch
from mmdet.models import dense_heads, detectors, layers
from mmdet.models.dense_heads import atss_vlfusion_head
from mmdet.models.layers.transformer import grounding_dino_layers
from mmdet.registry import MODELS
from mmdet.structures.bbox import scale_boxes

from mmmigrate.runtime.subclassing import registered, with_names


class _HalfOfFrequencies(torch.nn.Linear):
    """The fork gives it twice as many frequencies as 3.3 did. The new ones are switched off."""

    @property
    def is_old(self) -> Any:
        return torch.arange(self.in_features, device=self.weight.device) % 4 < 2

    def forward(self, input: Any) -> Any:
        return super().forward(input * self.is_old)

    def _load_from_state_dict(self, state_dict: Any, prefix: str, *more: Any) -> None:
        weight, is_old = state_dict.get(f"{prefix}weight"), self.is_old.cpu()
        if weight is not None and 2 * weight.shape[1] == self.in_features:
            state_dict[f"{prefix}weight"] = weight.new_zeros(self.weight.shape)
            state_dict[f"{prefix}weight"][:, is_old] = weight
        elif weight is not None and weight.shape == self.weight.shape and weight[:, ~is_old].any():
            raise ValueError(
                "these weights were trained with the fork's own DINO: write type='DINO' for them"
            )
        super()._load_from_state_dict(state_dict, prefix, *more)


@registered(MODELS)
class DINO(detectors.DINO):
    def _init_layers(self) -> None:
        super()._init_layers()
        layer = self.decoder.ref_point_head.layers[0]
        layer.__class__ = _HalfOfFrequencies
        # The first values of a layer depend on the number of its inputs.
        layer.bias.data *= math.sqrt(2)
        layer.weight.data *= layer.is_old

    def init_weights(self) -> None:
        super().init_weights()
        layer = self.decoder.ref_point_head.layers[0]
        layer.weight.data *= layer.is_old * math.sqrt(5 / 3)


class _GroundingDecoder(grounding_dino_layers.GroundingDinoTransformerDecoder):
    """The fork left its layer as narrow as it was, and gives it twice as many frequencies all the same."""

    forward = with_names(
        layers.DinoTransformerDecoder.forward,
        coordinate_to_encoding=lambda boxes, **unused: layers.coordinate_to_encoding(boxes),
    )


@registered(MODELS)
class GroundingDINO(detectors.GroundingDINO):
    def _init_layers(self) -> None:
        super()._init_layers()
        self.decoder.__class__ = _GroundingDecoder


def _smoothly(features: Any, size: Any) -> Any:
    return torch.nn.functional.interpolate(features, size, mode="bilinear", align_corners=True)


class _DyConv(atss_vlfusion_head.DyConv):
    forward = with_names(
        atss_vlfusion_head.DyConv.forward,
        F=SimpleNamespace(**{**vars(torch.nn.functional), "interpolate": _smoothly}),
    )


@registered(MODELS)
class ATSSVLFusionHead(dense_heads.ATSSVLFusionHead):
    """GLIP's head. The fork enlarges features by the nearest pixel."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        for module in self.modules():
            if isinstance(module, atss_vlfusion_head.DyConv):
                module.__class__ = _DyConv


@registered(MODELS)
class RTMDetInsHead(dense_heads.RTMDetInsHead):
    """3.3 scaled the height of a mask by the image's horizontal factor, and its width by the vertical one."""

    def _bbox_mask_post_process(
        self, results: Any, *more: Any, rescale: bool = False, img_meta: Any = None, **options: Any
    ) -> Any:
        if rescale:
            across, down = img_meta["scale_factor"]
            results.bboxes = scale_boxes(results.bboxes, (down / across, across / down))
            img_meta = {**img_meta, "scale_factor": (down, across)}
        return super()._bbox_mask_post_process(results, *more, rescale=rescale, img_meta=img_meta, **options)


@registered(MODELS)
class RTMDetInsSepBNHead(RTMDetInsHead, dense_heads.RTMDetInsSepBNHead):
    pass
