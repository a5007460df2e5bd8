"""The types of `mmmigrate.compat`. A config names them with the scope, as in `mmmigrate.SSDHead`."""

from __future__ import annotations

SCOPE = "mmmigrate"
COMPAT_MODULE = "mmmigrate.compat"

ONE_STAGE_WITH_VIEWS = (
    *("SingleStageDetector", "RetinaNet", "FCOS", "NASFCOS", "ATSS", "GFL", "FOVEA", "FSAF", "VFNet"),
    "RepPointsDetector",
)
TWO_STAGES_WITH_VIEWS = ("FasterRCNN", "MaskRCNN", "CascadeRCNN", "HybridTaskCascade", "MaskScoringRCNN")
"""The detectors that can merge the views of test-time augmentation as 2.x did."""

PROPOSAL_DATASETS = ("CocoDataset", "VOCDataset", "XMLDataset", "CityscapesDataset")
"""The datasets that can read a proposal file of 2.x."""

HEADS_BY_ANCHOR = (
    *("AnchorHead", "RetinaHead", "RetinaSepBNHead", "FreeAnchorRetinaHead", "PISARetinaHead", "FSAFHead"),
    *("SSDHead", "PISASSDHead", "ATSSHead", "GFLHead", "VFNetHead", "FCOSHead", "NASFCOSHead", "FoveaHead"),
    "RepPointsHead",
)
"""The heads whose `nms_pre` can count anchors, as it did up to 2.17."""

SWITCHED_OFF = ("Mosaic", "RandomAffine", "MixUp")
"""What YOLOXModeSwitchHook turns off unless it is given other names."""

_BOX_FILTER = ("min_bbox_size", "min_area_ratio", "max_aspect_ratio")
SUBCLASSES: dict[str, tuple[str, ...]] = {
    **dict.fromkeys((*ONE_STAGE_WITH_VIEWS, *TWO_STAGES_WITH_VIEWS, "RPN", "TestTimeAug"), ()),
    **dict.fromkeys((*HEADS_BY_ANCHOR, "HybridTaskCascadeRoIHead", "MaskScoringRoIHead"), ()),
    **dict.fromkeys(("SparseRoIHead", "RegionAssigner", "CenterRegionAssigner", "MaskPseudoSampler"), ()),
    **dict.fromkeys(("DINO", "GroundingDINO", "ATSSVLFusionHead", "RTMDetInsHead", "RTMDetInsSepBNHead"), ()),
    **dict.fromkeys(("PhotoMetricDistortion", "Albu", "RandomCrop", "RandomFlip", "Resize", "CopyPaste"), ()),
    **dict.fromkeys(("Color", "Brightness", "Contrast", "AspectRatioBatchSampler", "CocoMetric"), ()),
    "LoadAnnotations": (),
    **dict.fromkeys(("CheckpointHook", "EpochBasedTrainLoop", "IterBasedTrainLoop"), ()),
    **dict.fromkeys((*PROPOSAL_DATASETS, "ClassBalancedDataset", "DefaultOptimWrapperConstructor"), ()),
    "Mosaic": _BOX_FILTER[:1],
    "MixUp": _BOX_FILTER,
    "RandomAffine": _BOX_FILTER,
    "VOCMetric": ("use_legacy_coordinate",),
    "EMAHook": ("warm_up", "first_step", "save_average"),
}
"""Those that are subclasses of the stock type of their name, with the arguments that they add."""

WITHOUT_STOCK = (
    *("PolicyLR", "PolicyMomentum", "ValLossHook", "CustomDataset"),
    *("Shear", "Rotate", "Translate"),
)
"""Those that take the arguments of 2.x, since 3.x has no type that does their job."""


def stock_name(name: str) -> str:
    """The stock type that `name` is a subclass of, or `name` itself."""
    scope, _, bare = name.partition(".")
    return bare if scope == SCOPE and bare in SUBCLASSES else name
