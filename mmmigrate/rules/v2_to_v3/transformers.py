"""DETR, Deformable DETR, MaskFormer and Mask2Former, whose layers 3.x builds in a fixed order."""

from __future__ import annotations

from mmmigrate.rules.rule import NO_EQUIVALENT, Migration, rule
from mmmigrate.rules.v2_to_v3.reports import HAD_NO_EFFECT, drop_setting, quote
from mmmigrate.source.tree import ConfigDict, as_list, clone, replacing

_ENCODER = ("self_attn", "norm", "ffn", "norm")
_DECODER = ("self_attn", "norm", "cross_attn", "norm", "ffn", "norm")
_CROSS_FIRST = ("cross_attn", "norm", "self_attn", "norm", "ffn", "norm")
_PLAIN, _DEFORMABLE = "MultiheadAttention", "MultiScaleDeformableAttention"
_STACKS = ("DetrTransformerEncoder", "DetrTransformerDecoder", "DeformableDetrTransformerDecoder")
_LAYERS = ("BaseTransformerLayer", "DetrTransformerDecoderLayer")
_COSTS = {
    "HungarianAssigner": {
        "cls_cost": dict(type="ClassificationCost", weight=1.0),
        "reg_cost": dict(type="BBoxL1Cost", weight=1.0),
        "iou_cost": dict(type="IoUCost", iou_mode="giou", weight=1.0),
    },
    "MaskHungarianAssigner": {
        "cls_cost": dict(type="ClassificationCost", weight=1.0),
        "mask_cost": dict(type="FocalLossCost", weight=1.0, binary_input=True),
        "dice_cost": dict(type="DiceCost", weight=1.0),
    },
}


@rule("cost-list", since="3.0", types=set(_COSTS))
def list_match_costs(assigner: ConfigDict, migration: Migration) -> None:
    """One `HungarianAssigner` takes a list of costs, for boxes and for masks."""
    if "match_costs" not in assigner:
        costs = _COSTS[assigner["type"]]
        assigner["match_costs"] = [assigner.pop(key, default) for key, default in costs.items()]
        assigner["type"] = replacing(assigner["type"], "HungarianAssigner")


@rule("detr-structure", since="3.0", types={"DETR", "DeformableDETR"})
def lift_transformer(model: ConfigDict, migration: Migration) -> None:
    """The encoder, decoder, queries and positional encoding belong to the detector, not to its head.

    DETR's input projection becomes a neck.
    """
    head = model.dict_at("bbox_head")
    if (
        not migration.is_static(model, "bbox_head")
        or head is None
        or not migration.is_static(head, "transformer")
    ):
        return
    transformer = head.dict_at("transformer")
    if transformer is None:
        return
    deformable = model.type == "DeformableDETR"
    stock = ("DeformableDETRHead", "DeformableDetrTransformer") if deformable else ("DETRHead", "Transformer")
    for part, name in zip((head, transformer), stock):
        if not _expect(part, (name,), migration):
            return

    def lift(holder: ConfigDict, key: str, name: str | None = None) -> None:
        if key in holder:
            model.put(name or key, None, at="bbox_head")
            holder.move(key, model, name)

    attention = _DEFORMABLE if deformable else _PLAIN
    width = _restate_stack(transformer, "encoder", _ENCODER, (attention,), migration)
    _restate_stack(transformer, "decoder", _DECODER, (_PLAIN, attention), migration)
    if deformable:
        if head.get("as_two_stage"):
            # The decoder's queries were the encoder's best proposals.
            head["num_query"] = transformer.get("two_stage_num_proposals", 300)
        (transformer.dict_at("decoder") or ConfigDict())["post_norm_cfg"] = None
        lift(head, "with_box_refine")
        lift(head, "as_two_stage")
        lift(transformer, "num_feature_levels")
    else:
        projection = dict(in_channels=[head.get("in_channels")], kernel_size=1, out_channels=width)
        neck = dict(type="ChannelMapper", **projection, act_cfg=None, norm_cfg=None, num_outs=1)
        model.put("neck", neck, at="bbox_head")
    lift(head, "num_query", "num_queries")
    lift(transformer, "encoder")
    lift(transformer, "decoder")
    head.setdefault("positional_encoding", dict(num_feats=128, normalize=True))
    _restate_encoding(head, migration)
    lift(head, "positional_encoding")
    head.put("embed_dims", width, at="in_channels")
    head.discard("transformer", "in_channels")
    transformer.discard("type", "as_two_stage", "two_stage_num_proposals")
    for key in list(transformer):
        drop_setting(migration, transformer, key, "3.x has no module around the encoder and decoder")


@rule("maskformer-structure", since="3.0", types={"MaskFormerHead", "Mask2FormerHead"})
def restate_mask_transformer(head: ConfigDict, migration: Migration) -> None:
    """Transformer layers name each attention by its role, and take the batch first."""
    migration.is_static(head, "pixel_decoder", "transformer_decoder")
    order = _CROSS_FIRST if head.type == "Mask2FormerHead" else _DECODER
    _restate_stack(head, "transformer_decoder", order, (_PLAIN, _PLAIN), migration)
    _restate_encoding(head, migration)
    pixels = head.dict_at("pixel_decoder") or ConfigDict()
    if pixels.type in ("MSDeformAttnPixelDecoder", "TransformerEncoderPixelDecoder"):
        attention = _DEFORMABLE if pixels.type == "MSDeformAttnPixelDecoder" else _PLAIN
        _restate_stack(pixels, "encoder", _ENCODER, (attention,), migration)
        _restate_encoding(pixels, migration)


def _expect(part: ConfigDict, names: tuple[str, ...], migration: Migration) -> bool:
    if part.type is not None and part.type not in names:
        message = f"3.x cannot build {part.type} here: this part is always a {names[0]}"
        migration.report(
            NO_EQUIVALENT.error(message, part.place("type"), "port it by subclassing the 3.x class")
        )
        return False
    return True


def _restate_encoding(holder: ConfigDict, migration: Migration) -> None:
    migration.is_static(holder, "positional_encoding")
    for encoding in holder.dicts_at("positional_encoding"):
        if _expect(encoding, ("SinePositionalEncoding",), migration):
            encoding.discard("type")


def _restate_stack(
    holder: ConfigDict, key: str, order: tuple[str, ...], kinds: tuple[str, ...], migration: Migration
) -> object:
    """Rewrite an encoder or decoder in place, and return its width."""
    stack = holder.dict_at(key) or ConfigDict()
    if not migration.is_static(holder, key) or "transformerlayers" not in stack:
        return 256
    layers = stack.dicts_at("transformerlayers")
    if not layers or any(layer != layers[0] for layer in layers):
        message = "3.x builds all layers of a transformer from one plain dict"
        migration.report(NO_EQUIVALENT.error(message, stack.place("transformerlayers")))
        return 256
    layer = layers[0]
    attentions = layer.dicts_at("attn_cfgs")
    if len(attentions) == 1:
        attentions += [clone(attentions[0]) for _ in kinds[1:]]
    fits = _expect(stack, _STACKS, migration) and _expect(layer, _LAYERS, migration)
    if not fits or not migration.is_static(layer, "attn_cfgs", "ffn_cfgs", "operation_order"):
        return 256
    if tuple(as_list(layer.get("operation_order"))) != order or len(attentions) != len(kinds):
        message = f"3.x runs this layer only as {order}, so the model would compute something else"
        migration.report(NO_EQUIVALENT.error(message, layer.place("operation_order"), "subclass the layer"))
        return 256

    width = attentions[0].get("embed_dims", 256)
    for role, attention, kind in zip([name for name in order if name.endswith("attn")], attentions, kinds):
        if _expect(attention, (kind,), migration):
            attention.discard("type")
        attention["batch_first"] = True
        layer.put(f"{role}_cfg", attention, at="attn_cfgs")
    layer.put("ffn_cfg", _feed_forward(layer, width, migration), at="operation_order")
    layer.discard("type", "attn_cfgs", "ffn_cfgs", "operation_order", "batch_first")
    stack["transformerlayers"] = layer
    stack.rename("transformerlayers", "layer_cfg")
    stack.discard("type")
    if order == _ENCODER:
        # Only encoders that normalise first used it.
        stack.discard("post_norm_cfg")
    return width


def _feed_forward(layer: ConfigDict, width: object, migration: Migration) -> ConfigDict:
    ffn = (layer.dicts_at("ffn_cfgs") or [ConfigDict(embed_dims=width, feedforward_channels=1024)])[0]
    if _expect(ffn, ("FFN",), migration):
        ffn.discard("type")
    ffn.setdefault("embed_dims", width)
    for old, new, default in (("ffn_dropout", "ffn_drop", 0.0), ("ffn_num_fcs", "num_fcs", 2)):
        # This layer put its own defaults over those of `ffn_cfgs`.
        if (
            layer.type == "DetrTransformerDecoderLayer"
            and old not in layer
            and ffn.get(new, default) != default
        ):
            message = f"{quote(ffn, new)} is now {default}, which is what 2.x's decoder layer used"
            migration.report(HAD_NO_EFFECT.note(message, ffn.place(new)))
            ffn[new] = replacing(ffn[new], default)
    layer.move("feedforward_channels", ffn)
    layer.move("ffn_dropout", ffn, "ffn_drop")
    layer.move("ffn_num_fcs", ffn, "num_fcs")
    if layer.find("act_cfg.type", "ReLU") != ffn.find("act_cfg.type", "ReLU") and "act_cfg" in layer:
        message = f"{quote(layer, 'act_cfg')} is dropped: 2.x's layer did not pass it to its FFN"
        migration.report(HAD_NO_EFFECT.note(message, layer.place("act_cfg")))
    layer.discard("act_cfg")
    return ffn
