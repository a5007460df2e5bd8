"""The names of parameters, as far as `paramwise_cfg` selects by them, and what optimizers take."""

from __future__ import annotations

import re

from mmmigrate.knowledge.tensors import RENAMES

_ENCODER, _DECODER = "bbox_head.transformer.encoder.", "bbox_head.transformer.decoder."
_DEFORMABLE = (
    "level_embeds",
    "reference_points.",
    "enc_output.",
    "enc_output_norm.",
    "pos_trans.",
    "pos_trans_norm.",
)
_MOVED = {
    "DETR": (_ENCODER, _DECODER, "bbox_head.query_embedding.", "bbox_head.input_proj."),
    "DeformableDETR": (
        _ENCODER,
        _DECODER,
        "bbox_head.query_embedding.",
        *(f"bbox_head.transformer.{name}" for name in _DEFORMABLE),
    ),
    "RPN": ("rpn_head.",),
    "YOLACT": ("segm_head.segm_conv.",),
}
NESTED_MODULES = (_ENCODER, _DECODER, "rpn_head.")
"""The moved modules that hold other modules, and not only a weight and a bias."""
UNMOVED_MODULES = ("backbone.", "neck.")

_LAYER_WORDS = ("attentions", "ffns")
_DETR_WORDS = (
    *_LAYER_WORDS,
    "transformer",
    "bbox_head",
    "input_proj",
    "level_embeds",
    "enc_output",
    "reg_ffn",
)
RENAMED_WORDS = {
    "DETR": _DETR_WORDS,
    "DeformableDETR": _DETR_WORDS,
    "MaskFormer": _LAYER_WORDS,
    "Mask2Former": _LAYER_WORDS,
    "RPN": ("rpn_head",),
    "YOLACT": ("segm_head",),
}
"""By detector, the words of its parameters' names that 3.x changed."""

DEPTHWISE_BIASES = {
    "PyramidVisionTransformerV2": ("backbone.layers.0.1.0.", "ffn.layers.1.bias"),
    "mmcls.ConvNeXt": ("backbone.stages.0.0.", "depthwise_conv.bias"),
}
"""The backbones whose depthwise convolutions have a bias: how its name starts, and how it ends."""

_EVERY_OPTIMIZER = "lr maximize foreach differentiable capturable fused"
_ADAM = "betas eps weight_decay"
OPTIMIZER_ARGUMENTS = {
    name: (*own.split(), *_EVERY_OPTIMIZER.split())
    for name, own in {
        "SGD": "momentum dampening weight_decay nesterov",
        "Adam": f"{_ADAM} amsgrad decoupled_weight_decay",
        "AdamW": f"{_ADAM} amsgrad",
        "Adamax": _ADAM,
        "NAdam": f"{_ADAM} momentum_decay decoupled_weight_decay",
        "RAdam": f"{_ADAM} decoupled_weight_decay",
        "SparseAdam": "betas eps",
        "Adadelta": "rho eps weight_decay",
        "Adagrad": "lr_decay weight_decay initial_accumulator_value eps",
        "ASGD": "lambd alpha t0 weight_decay",
        "RMSprop": "alpha eps weight_decay momentum centered",
        "Rprop": "etas step_sizes",
    }.items()
}
"""What torch's optimizers take in any of its releases."""


def moved_modules(detector: str) -> dict[str, str]:
    """How the names of a module's parameters start in 2.x and in 3.x, for those that a detector moved."""
    names = {name: name for name in _MOVED.get(detector, ())}
    for rename in RENAMES:
        if rename.since.has_mmengine and {detector, f"{detector}Head"} & set(rename.types):
            for pattern, replacement in rename.edits.items():
                names = {old: re.sub(pattern, replacement, new) for old, new in names.items()}
    return names
