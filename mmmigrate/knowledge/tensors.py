"""The names that mmdet's releases gave to the same tensor."""

from __future__ import annotations

import re
from typing import Callable, NamedTuple

from mmmigrate.knowledge.releases import Release

_LEAF = r"(?=\.(?:weight|bias)$)"
_ROI_PARTS = r"(?:bbox|mask|mask_iou|grid|semantic|shared)_head|(?:bbox|mask|grid|semantic)_roi_extractor"
_MASK_HEAD = r"(panoptic_head\.(?:transformer_decoder|pixel_decoder\.encoder)\.layers\.\d+)"
_LAYER = r"(bbox_head\.transformer\.(?:en|de)coder\.layers\.\d+)"
ROI_CLASSIFIER = r"bbox_head(\.\d+)?\.fc_(cls|reg)\."
NOT_V1_TWO_STAGE = r"roi_head\.|bbox_head\.(reg_ffn|transformer)\.|(query_embedding|decoder)\."


class Rename(NamedTuple):
    since: Release
    reason: str
    edits: dict[str, str | Callable[[re.Match[str]], str]]
    """Pattern -> replacement, applied in turn."""
    needs: str = ""
    """The rename is for checkpoints with such a key, and with none like `unless`."""
    unless: str | None = None
    types: tuple[str, ...] = ()
    """The types in a config that show such a model, where mmdet does not look for the old names itself."""


_SWIN_BLOCK = r"(backbone\.stages\.\d+\.blocks\.\d+)"
_SWIN_LAYERS = r"blocks\.\d+\.(?:norm[12]|mlp\.fc[12]|attn\.(?:qkv|proj))|downsample\.(?:norm|reduction)"
_SWIN_TABLES = r"blocks\.\d+\.attn\.relative_position_(?:bias_table|index)"
SWIN_OF_ITS_AUTHORS = Rename(
    Release(2, 16),
    "the fork of Swin's authors has other names than mmdet's Swin",
    {
        r"backbone\.patch_embed\.proj\.": "backbone.patch_embed.projection.",
        r"backbone\.layers\.": "backbone.stages.",
        rf"{_SWIN_BLOCK}\.attn\.": r"\1.attn.w_msa.",
        rf"{_SWIN_BLOCK}\.mlp\.fc1\.": r"\1.ffn.layers.0.0.",
        rf"{_SWIN_BLOCK}\.mlp\.fc2\.": r"\1.ffn.layers.1.",
    },
    needs=r"backbone\.layers\.\d+\.blocks\.\d+\.attn\.qkv\.",
    # Swin V2, Focal and other descendants have these names too, and more.
    unless=rf"backbone\.layers\.\d+\.(?!(?:{_SWIN_LAYERS})\.(?:weight|bias)$|{_SWIN_TABLES}$)",
)

RENAMES = (
    Rename(
        Release(1, 0),
        "RetinaNet's towers became ConvModules after 0.5",
        {rf"(bbox_head\.(?:cls|reg)_convs\.\d+){_LEAF}": r"\1.conv"},
        needs=r"bbox_head\.retina_cls\.",
    ),
    Rename(
        Release(1, 0), "DCN took in its offset layer in 1.0", {rf"(conv\d)_offset{_LEAF}": r"\1.conv_offset"}
    ),
    Rename(
        Release(2, 0),
        "heads moved under roi_head in 2.0",
        {rf"({_ROI_PARTS})\.": r"roi_head.\1."},
        needs=ROI_CLASSIFIER,
        unless=NOT_V1_TWO_STAGE,
    ),
    Rename(
        Release(2, 1),
        "NAS-FPN's cells moved to mmcv in 2.1",
        {r"(fpn_stages\.\d+\.\w+)\.conv_out\.": r"\1.out_conv."},
        types=("NASFPN",),
    ),
    Rename(
        Release(2, 2),
        "anchor-free heads got common names in 2.2",
        {r"(?:fcos|fovea)_(cls|reg|centerness)\.": r"conv_\1."},
    ),
    Rename(
        Release(2, 12),
        "DETR's transformer moved to mmcv in 2.12",
        {
            rf"{_LAYER}\.self_attn\.": r"\1.attentions.0.",
            rf"{_LAYER}\.multihead_attn\.": r"\1.attentions.1.",
            rf"{_LAYER}\.ffn\.": r"\1.ffns.0.",
            r"(bbox_head\.transformer\.decoder)\.norm\.": r"\1.post_norm.",
        },
        needs=r"bbox_head\.transformer\.",
    ),
    Rename(
        Release(2, 14),
        "SSD got a neck in 2.14",
        {
            r"backbone\.extra\.(\d{1,3})\.": lambda m: "neck.extra_layers.{}.{}.conv.".format(
                *divmod(int(m[1]), 2)
            ),
            r"backbone\.l2_norm\.": "neck.l2_norm.",
            rf"(bbox_head\.(?:cls|reg)_convs\.\d+){_LEAF}": r"\1.0",
        },
        needs=r"backbone\.(extra|l2_norm)\.",
        types=("SSDHead", "PISASSDHead"),
    ),
    SWIN_OF_ITS_AUTHORS,
    Rename(
        Release(3, 0),
        "the transformer moved from the head to the detector in 3.0",
        {
            rf"{_LAYER}\.attentions\.0\.": r"\1.self_attn.",
            rf"{_LAYER}\.attentions\.1\.": r"\1.cross_attn.",
            rf"{_LAYER}\.ffns\.0\.": r"\1.ffn.",
            r"bbox_head\.input_proj\.": "neck.convs.0.conv.",
            r"bbox_head\.query_embedding\.": "query_embedding.",
            r"bbox_head\.transformer\.level_embeds$": "level_embed",
            r"bbox_head\.transformer\.enc_output\.": "memory_trans_fc.",
            r"bbox_head\.transformer\.enc_output_norm\.": "memory_trans_norm.",
            r"bbox_head\.transformer\.(pos_trans|reference_points)\.": r"\1_fc.",
            r"bbox_head\.transformer\.": "",
        },
        needs=r"bbox_head\.transformer\.",
        types=("DETRHead", "DeformableDETRHead"),
    ),
    Rename(
        Release(3, 0),
        "Mask2Former's decoder layers were renamed in 3.0",
        {
            r"(transformer_decoder\.layers\.\d+)\.attentions\.0\.": r"\1.cross_attn.",
            r"(transformer_decoder\.layers\.\d+)\.attentions\.1\.": r"\1.self_attn.",
        },
        # It attends to the image first. MaskFormer has the same names in the other order.
        needs=r"panoptic_head\.query_feat\.",
    ),
    Rename(
        Release(3, 0),
        "transformer layers were renamed in 3.0",
        {
            rf"{_MASK_HEAD}\.attentions\.0\.": r"\1.self_attn.",
            rf"{_MASK_HEAD}\.attentions\.1\.": r"\1.cross_attn.",
            rf"{_MASK_HEAD}\.ffns\.0\.": r"\1.ffn.",
        },
        needs=r"panoptic_head\.",
        types=("MaskFormerHead", "Mask2FormerHead"),
    ),
    Rename(
        Release(3, 0),
        "YOLACT's segmentation head joined its mask head in 3.0",
        {r"segm_head\.segm_conv\.": "mask_head.segm_branch.segm_conv."},
        types=("YOLACT",),
    ),
    Rename(
        Release(3, 0),
        "an RPN's head became bbox_head in 3.0",
        {r"rpn_head\.": "bbox_head."},
        unless=r"(roi|bbox)_head\.",
        types=("RPN",),
    ),
)

SWIN_MERGING = re.compile(r"backbone\.layers\.\d+\.downsample\.(?:norm\.(?:weight|bias)|reduction\.weight)$")
"""These take four neighbouring patches. mmdet's Swin lists their channels in another order."""

DINO_POSITIONS = re.compile(r"(?<![^.])decoder\.ref_point_head\.layers\.0\.weight$")
"""It takes the sines of a box's four coordinates. The fork's DINO computes twice as many frequencies."""
DINO, LIKE_DINO = r"dn_query_generator\.", r"(?:query_map|language_model|text_feat_map)\."
"""DDQ and Grounding DINO have DINO's keys and these, and decoders of their own."""

ADDED_BIAS = re.compile(r"fpn_stages\.\d+\.\w+\.out_conv\.conv\.bias$")
"""NAS-FPN's cells got this bias on moving to mmcv. At zero it changes nothing."""

# 3.x lends a head between one-stage and two-stage detectors. These apply only when a model asks.
HEAD_SWAPS = (
    Rename(Release(3, 0), "the RPN as bbox_head", {r"rpn_head\.": "bbox_head."}, r"roi_head\."),
    Rename(
        Release(3, 0), "the dense head as rpn_head", {r"bbox_head\.": "rpn_head."}, unless=r"(rpn|roi)_head\."
    ),
)
