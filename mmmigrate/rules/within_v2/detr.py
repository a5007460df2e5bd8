"""DETR and the transformer layers."""

from __future__ import annotations

from typing import Any

from mmmigrate.inspect.parts import head_settings
from mmmigrate.rules.edits import discard_defaults
from mmmigrate.rules.rule import Migration, rule
from mmmigrate.source.tree import ConfigDict, clone, replacing, walk

_COSTS = {
    "cls_weight": ("cls_cost", dict(type="ClassificationCost")),
    "bbox_weight": ("reg_cost", dict(type="BBoxL1Cost", box_format="xywh")),
    "iou_weight": ("iou_cost", dict(type="IoUCost", iou_mode="giou")),
}
_TRANSFORMER_DEFAULTS = dict(
    embed_dims=512,
    num_heads=8,
    num_encoder_layers=6,
    num_decoder_layers=6,
    feedforward_channels=2048,
    dropout=0.0,
    act_cfg=dict(type="ReLU", inplace=True),
    norm_cfg=dict(type="LN"),
    num_fcs=2,
    return_intermediate_dec=False,
)
# What TransformerHead built when it was given no transformer.
_HEAD_DEFAULT = dict(type="Transformer", embed_dims=256, dropout=0.1, return_intermediate_dec=True)
_FFN_ARGUMENTS = {
    "feedforward_channels": "feedforward_channels",
    "ffn_dropout": "ffn_drop",
    "ffn_num_fcs": "num_fcs",
}


@rule("match-costs", since="2.8", types={"HungarianAssigner"})
def make_match_costs(assigner: ConfigDict, migration: Migration) -> None:
    """HungarianAssigner takes three costs, in place of their weights."""
    if assigner.keys().isdisjoint(_COSTS):
        return
    for old, (new, cost) in _COSTS.items():
        assigner.put(new, dict(cost, weight=1.0), at=old)
        assigner.move(old, assigner[new], "weight")
    assigner.move("iou_mode", assigner["iou_cost"])
    discard_defaults(assigner, iou_calculator=dict(type="BboxOverlaps2D"))


@rule("detr-head", since="2.12")
def make_detr_head(config: ConfigDict, migration: Migration) -> None:
    """TransformerHead is DETRHead, and its transformer lists the layers of its encoder and decoder."""
    head = config.dict_at("model.bbox_head")
    if head is None or head.type != "TransformerHead" or not migration.is_static(head, "transformer"):
        return
    head["type"] = replacing(head["type"], "DETRHead")
    head.rename("num_fcs", "num_reg_fcs")
    for settings in head_settings(config, "test_cfg"):
        if settings.get("max_per_img", 100) != 100:
            head["num_query"] = settings["max_per_img"]
    transformer = head.setdefault("transformer", _HEAD_DEFAULT)
    if isinstance(transformer, ConfigDict) and transformer.type == "Transformer":
        if not migration.is_static(transformer, "pre_norm"):
            return
        old = ConfigDict({key: transformer.pop(key, value) for key, value in _TRANSFORMER_DEFAULTS.items()})
        transformer.update(_encoder_and_decoder(old, bool(transformer.pop("pre_norm", False))))


def _encoder_and_decoder(old: ConfigDict, pre_norm: bool) -> dict[str, Any]:
    def layers(type_name: str, *operations: str) -> ConfigDict:
        pairs = [("norm", name) if pre_norm else (name, "norm") for name in operations]
        return ConfigDict(
            type=type_name,
            attn_cfgs=dict(
                type="MultiheadAttention", **{key: old[key] for key in ("embed_dims", "num_heads", "dropout")}
            ),
            ffn_cfgs=dict(type="FFN", embed_dims=old["embed_dims"], act_cfg=clone(old["act_cfg"])),
            feedforward_channels=old["feedforward_channels"],
            ffn_dropout=old["dropout"],
            ffn_num_fcs=old["num_fcs"],
            norm_cfg=clone(old["norm_cfg"]),
            operation_order=tuple(name for pair in pairs for name in pair),
        )

    return dict(
        encoder=dict(
            type="DetrTransformerEncoder",
            num_layers=old["num_encoder_layers"],
            transformerlayers=layers("BaseTransformerLayer", "self_attn", "ffn"),
        ),
        decoder=dict(
            type="DetrTransformerDecoder",
            return_intermediate=old["return_intermediate_dec"],
            num_layers=old["num_decoder_layers"],
            transformerlayers=layers("DetrTransformerDecoderLayer", "self_attn", "cross_attn", "ffn"),
        ),
    )


@rule("transformer-dropout", since="2.14")
def name_dropouts(config: ConfigDict, migration: Migration) -> None:
    """Attention takes its two dropouts apart, and a layer's feed-forward arguments go in `ffn_cfgs`."""
    for part in walk(config.get("model")):
        if part.type == "MultiheadAttention" and "dropout" in part:
            part["dropout_layer"] = dict(type="Dropout", drop_prob=part["dropout"])
            part.rename("dropout", "attn_drop")
        # DetrTransformerDecoderLayer demands the old arguments.
        elif part.type == "BaseTransformerLayer" and not part.keys().isdisjoint(_FFN_ARGUMENTS):
            first = next(key for key in part if key in _FFN_ARGUMENTS)
            part.put("ffn_cfgs", part.get("ffn_cfgs", dict(type="FFN")), at=first)
            if isinstance(part["ffn_cfgs"], ConfigDict):
                for old, new in _FFN_ARGUMENTS.items():
                    part.move(old, part["ffn_cfgs"], new)
