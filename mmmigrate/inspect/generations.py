"""The marks by which a component shows whether it was written for 1.x or for 2.x."""

from __future__ import annotations

from typing import NamedTuple

from mmmigrate.inspect.datasets import leaf_datasets
from mmmigrate.inspect.parts import head_settings
from mmmigrate.source.tree import ConfigDict, walk

V1_TYPES = frozenset({"SharedFCBBoxHead", "DoubleHeadRCNN"})
V1_ARGUMENTS = frozenset(
    """
    anchor_scales anchor_ratios anchor_strides anchor_base_sizes octave_ratios anchoring_means anchoring_stds
    use_sigmoid_cls use_focal_loss upsample_method upsample_ratio gcb gen_attention
    """.split()  # noqa: SIM905
)
V1_HEAD_ARGUMENTS = V1_ARGUMENTS | {"target_means", "target_stds", "octave_base_scale", "scales_per_octave"}

V2_TYPES = frozenset({"Shared2FCBBoxHead", "Shared4Conv1FCBBoxHead"})
V2_ARGUMENTS = frozenset(
    """
    anchor_generator approx_anchor_generator square_anchor_generator bbox_coder anchor_coder reg_decoded_bbox
    background_label norm_on_bbox centerness_on_reg dcn_on_last_conv conv_bias deform_groups init_cfg plugins
    """.split()  # noqa: SIM905
)


class Marks(NamedTuple):
    """Whether anything was seen that only 1.x has, and anything that only 2.x has."""

    v1: bool = False
    v2: bool = False

    def __or__(self, other: Marks) -> Marks:
        return Marks(self.v1 or other.v1, self.v2 or other.v2)


def head_marks(head: ConfigDict) -> Marks:
    return Marks(
        head.type in V1_TYPES or not V1_HEAD_ARGUMENTS.isdisjoint(head),
        head.type in V2_TYPES or not V2_ARGUMENTS.isdisjoint(head),
    )


def model_marks(config: ConfigDict) -> Marks:
    """What the model's layout and its heads show."""
    model = config.dict_at("model") or ConfigDict()
    stock_layout = "bbox_roi_extractor" in model or isinstance(model.get("bbox_head"), list)
    marks = Marks(stock_layout or model.type in V1_TYPES, "roi_head" in model)
    for path in ("rpn_head", "bbox_head", "mask_head", "roi_head.bbox_head", "roi_head.mask_head"):
        for head in model.dicts_at(path):
            marks |= head_marks(head)
    return marks


def setting_marks(config: ConfigDict) -> Marks:
    """What the rest of the config shows. It is weaker evidence: these are the lines people mend first."""
    model = config.dict_at("model") or ConfigDict()
    data = config.dict_at("data") or ConfigDict()
    backbone = model.dict_at("backbone") or ConfigDict()
    v1 = (
        "imgs_per_gpu" in data
        or "paramwise_options" in (config.dict_at("optimizer") or ())
        or not {"gcb", "gen_attention", "normalize"}.isdisjoint(backbone)
        or "modulated" in (backbone.dict_at("dcn") or ())
        or any("keep_all_stages" in settings for settings in head_settings(config, "test_cfg"))
        or any("img_norm_cfg" in dataset for dataset in leaf_datasets(config))
    )
    v2 = "samples_per_gpu" in data or "paramwise_cfg" in (config.dict_at("optimizer") or ())
    return Marks(v1, v2 or is_surely_v2(config))


def is_surely_v2(config: ConfigDict) -> bool:
    """Whether the config has settings that only 2.x has, beyond keys that were merely renamed."""
    model = config.dict_at("model") or ConfigDict()
    return (
        not {"runner", "custom_hooks", "custom_imports"}.isdisjoint(config)
        or not {"train_cfg", "test_cfg"}.isdisjoint(model)
        or isinstance(model.find("neck.add_extra_convs"), str)
        or any(not V2_ARGUMENTS.isdisjoint(part) for part in walk(model))
    )
