"""The types that stock mmdet can build, and the arguments of each.

scripts/list_components.py writes the tables from the real releases.
"""

from __future__ import annotations

import json
from difflib import get_close_matches
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

from mmmigrate.knowledge.compat import SCOPE, SUBCLASSES
from mmmigrate.knowledge.releases import V2, V3, Release

_SCOPES = ("mmdet", "mmcv", "mmengine")

# What 1.2 could build, apart from layers, operators, hooks and optimizers.
V1_COMPONENTS = frozenset(
    """
    ATSS CascadeRCNN DoubleHeadRCNN FCOS FOVEA FastRCNN FasterRCNN GridRCNN HybridTaskCascade MaskRCNN
    MaskScoringRCNN RPN RepPointsDetector RetinaNet SingleStageDetector TwoStageDetector
    HRNet ResNeXt ResNet SSDVGG BFP FPN FPN_CARAFE HRFPN NASFPN ResLayer SingleRoIExtractor
    ATSSHead AnchorHead FCOSHead FoveaHead FreeAnchorRetinaHead GARPNHead GARetinaHead GuidedAnchorHead
    RPNHead RepPointsHead RetinaHead RetinaSepBNHead SSDHead BBoxHead ConvFCBBoxHead DoubleConvFCBBoxHead
    SharedFCBBoxHead FCNMaskHead FusedSemanticHead GridHead HTCMaskHead MaskIoUHead
    BalancedL1Loss BoundedIoULoss CrossEntropyLoss FocalLoss GHMC GHMR GIoULoss IoULoss MSELoss SmoothL1Loss
    ATSSAssigner ApproxMaxIoUAssigner MaxIoUAssigner PointAssigner CombinedSampler InstanceBalancedPosSampler
    IoUBalancedNegSampler OHEMSampler PseudoSampler RandomSampler
    Albu Collect Compose Corrupt DefaultFormatBundle Expand ImageToTensor InstaBoost LoadAnnotations
    LoadImageFromFile LoadMultiChannelImageFromFiles LoadProposals MinIoURandomCrop MultiScaleFlipAug
    Normalize Pad PhotoMetricDistortion RandomCrop RandomFlip Resize SegRescale SegResizeFlipPadRescale
    ToDataContainer ToTensor Transpose WrapFieldsToLists
    """.split()  # noqa: SIM905
)

# The last release of 2.x that could build a type.
LAST_WITH_TYPE = {
    "SumGenericRoiExtractor": Release(2, 1),
    "DeformRoIPooling": Release(2, 2),
    "DeformRoIPoolingPack": Release(2, 2),
    "ModulatedDeformRoIPoolingPack": Release(2, 2),
    "TransformerHead": Release(2, 11),
}

# The last release that took an argument.
LAST_WITH_ARGUMENT = {"background_label": Release(2, 4), "extra_convs_on_inputs": Release(2, 13)}

# What the fork of Swin's authors calls the arguments of mmdet's SwinTransformer.
SWIN_ARGUMENTS = {
    "embed_dim": "embed_dims",
    "ape": "use_abs_pos_embed",
    "use_checkpoint": "with_cp",
    "in_chans": "in_channels",
}


class Signature(NamedTuple):
    takes: list[str]
    needs: list[str]
    old: list[str]
    """Names that still work, with a deprecation warning."""
    others: Literal["refused", "ignored", "unknown"]
    """What becomes of any other argument."""


@lru_cache(maxsize=None)
def _table(release: Release) -> Any:
    if release.is_fork:
        return {name: entry for name, entry in {**_table(V3), **_stored("fork")}.items() if entry}
    return _stored(f"v{release.major}")


@lru_cache(maxsize=None)
def _stored(name: str) -> Any:
    text = Path(__file__).with_name(f"stock_{name}.json").read_text(encoding="utf-8")
    return json.loads(text)["components"]


def signature(name: str, release: Release) -> Signature | None:
    """The arguments of a type in 2.28, 3.3 or the fork, or None if that release lacks it."""
    scope, _, bare = name.rpartition(".")
    added = SUBCLASSES.get(bare) if scope == SCOPE else None
    entry = _table(release).get(bare if scope in _SCOPES or added is not None else name)
    if entry is None:
        return None
    takes, needs, old = (entry.get(key, "").split() for key in ("takes", "needs", "old"))
    return Signature([*takes, *(added or ())], needs, old, entry["others"])


def similar_type(name: str, release: Release) -> str | None:
    """The stock type that a name differs from by its letter case, or by a slip of the hand."""
    names = {stock.lower(): stock for stock in _table(release)}
    near = get_close_matches(name.lower(), names, 1, 0.9)
    return names[near[0]] if near else None


def is_stock(name: object) -> bool:
    """Whether some release from 0.6 to 2.28 had this type."""
    if not isinstance(name, str):
        return False
    return name in V1_COMPONENTS or name in LAST_WITH_TYPE or signature(name, V2) is not None
