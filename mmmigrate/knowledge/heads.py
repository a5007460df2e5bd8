"""What each stock head does, where that decides how its settings are migrated or checked."""

from __future__ import annotations

# One row for each head. The names below say what the traits mean.
_TRAITS = {
    "ATSSHead": "v1 anchor-sampler top-k no-sampler any-size centerness",
    "AnchorHead": "v1 anchor-sampler top-k sampler any-size",
    "AutoAssignHead": "any-size",
    "BBoxHead": "v1 roi 80",
    "CascadeRPNHead": "total",
    "CascadeRoIHead": "filters",
    "ConvFCBBoxHead": "v1 roi 80",
    "DDODHead": "no-sampler any-size",
    "DoubleConvFCBBoxHead": "v1 roi 80",
    "FCNMaskHead": "v1 80",
    "FCOSHead": "v1 top-k any-size centerness",
    "FSAFHead": "anchor-sampler label top-k sampler any-size",
    "FoveaHead": "v1 top-k any-size",
    "FreeAnchorRetinaHead": "v1 top-k any-size",
    "GARPNHead": "sampler guided rpn",
    "GARetinaHead": "v1 sampler any-size guided",
    "GFLHead": "anchor-sampler label top-k no-sampler any-size",
    "GuidedAnchorHead": "v1 sampler any-size guided",
    "HTCMaskHead": "v1 80",
    "HybridTaskCascadeRoIHead": "filters",
    "LDHead": "no-sampler any-size",
    "MaskIoUHead": "v1 80",
    "NASFCOSHead": "label top-k any-size",
    "PAAHead": "anchor-sampler label",
    "PISARetinaHead": "anchor-sampler label top-k sampler any-size",
    "PISASSDHead": "label top-k no-sampler any-size",
    "RPNHead": "anchor-sampler label total sampler rpn",
    "RepPointsHead": "v1 top-k sampler any-size",
    "RetinaHead": "v1 anchor-sampler top-k sampler any-size",
    "RetinaSepBNHead": "v1 anchor-sampler top-k sampler any-size",
    "SABLRetinaHead": "label top-k sampler any-size",
    "SSDHead": "v1 80 top-k no-sampler any-size",
    "Shared2FCBBoxHead": "v1 roi 80",
    "Shared4Conv1FCBBoxHead": "v1 roi 80",
    "SharedFCBBoxHead": "v1 roi 80",
    "StandardRoIHead": "filters",
    "TOODHead": "no-sampler any-size",
    "VFNetHead": "top-k no-sampler any-size",
    "YOLOFHead": "sampler any-size",
    "YOLOV3Head": "any-size",
}


def _with(trait: str) -> tuple[str, ...]:
    """Not a set: a damaged config's `type` may be a list, which has no hash."""
    return tuple(head for head, traits in _TRAITS.items() if trait in traits.split())


COUNTING_HEADS = _with("v1")  # In 1.x, `num_classes` counted the background. FusedSemanticHead's never did.
LABELLING_HEADS = COUNTING_HEADS + _with("label")  # Up to 2.4 they took a `background_label`.
COCO_DEFAULT_HEADS = _with("80")  # With no `num_classes` they have COCO's.
ROI_BBOX_HEADS = _with("roi")
RPN_HEADS = _with("rpn")
GUIDED_HEADS = _with("guided")
CENTERNESS_HEADS = _with("centerness")
FILTERING_ROI_HEADS = _with("filters")  # They need `score_thr`, `nms` and `max_per_img`.
TOTAL_CUT_HEADS = _with("total")  # They cut proposals in total, and not each level to `nms_post`.
TOP_K_HEADS = _with("top-k")  # From 2.18 on they slice each level's sorted candidates with `[:nms_pre]`.
ANY_SIZE_HEADS = _with("any-size")  # They ignored `min_bbox_size` in 2.x, and obey it in 3.x.
ANCHOR_SAMPLER_HEADS = _with("anchor-sampler")  # AnchorHead's constructor chooses their sampler.
UNSAMPLED_HEADS = _with("no-sampler")  # In 2.x they trained on all anchors, whatever the sampler.
SAMPLING_HEADS = _with("sampler")  # In 2.x they used their sampler unless the loss was one of these:
FOCAL_LOSSES = ("FocalLoss", "GHMC", "QualityFocalLoss")

HEAD_KEYS = ("bbox_head", "mask_head", "mask_iou_head")

BATCH_NORMS = ("BN", "BN2d", "SyncBN", "MMSyncBN")
ONE_CELL_BACKBONES = {"ResNeSt": True, "HourglassNet": False}
"""They have batch norm on a feature map of one cell. With each stands the default of its `norm_eval`."""

ROI_HEADS_WITH_VIEWS = (
    *("StandardRoIHead", "DoubleHeadRoIHead", "DynamicRoIHead", "PISARoIHead", "MaskScoringRoIHead"),
    *("CascadeRoIHead", "HybridTaskCascadeRoIHead"),
)
"""In 2.x they merged the views of test-time augmentation by averaging boxes, scores and masks."""
