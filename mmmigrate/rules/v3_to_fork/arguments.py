"""Arguments that the fork spells otherwise, or checks more strictly."""

from __future__ import annotations

from mmmigrate.inspect.exact import EXACT_TYPE
from mmmigrate.rules.rule import NEEDS_MMMIGRATE, Migration, rule
from mmmigrate.source.tree import ConfigDict, is_int

_COCO = "mmmigrate.coco"


@rule("normed-temperature", since="3.4", types={"NormedLinear", "NormedConv2d"})
def respell_temperature(layer: ConfigDict, migration: Migration) -> None:
    """The fork corrects the spelling of `tempearture`."""
    layer.rename("tempearture", "temperature")


@rule("channel-flags", since="3.4", types={"DetDataPreprocessor"})
def make_channel_flags_boolean(preprocessor: ConfigDict, migration: Migration) -> None:
    """The fork takes only True or False for `bgr_to_rgb` and `rgb_to_bgr`."""
    for key in ("bgr_to_rgb", "rgb_to_bgr"):
        if key in preprocessor and (preprocessor[key] is None or is_int(preprocessor[key])):
            preprocessor[key] = bool(preprocessor[key])


@rule("iou-thresholds", since="3.4", types={"CocoMetric", "mmdet.CocoMetric", EXACT_TYPE})
def mend_iou_thresholds(metric: ConfigDict, migration: Migration) -> None:
    """pycocotools fails on a list of `iou_thrs` with numpy 2. A small module of mmmigrate mends that."""
    stops = "with numpy 2, pycocotools stops on a list of `iou_thrs`"
    if metric.get("iou_thrs") is not None and migration.may_use_ours(stops, metric.place("iou_thrs")):
        migration.require_import(_COCO)
        message = (
            "with numpy 2, pycocotools stops on a list of `iou_thrs`\n"
            f"'{_COCO}' is added to `custom_imports` to mend that, so the config needs mmmigrate installed."
        )
        fix = "keep that line; or remove it and `iou_thrs`, and read mAP_50 or mAP_75 from the results"
        migration.report(NEEDS_MMMIGRATE.note(message, metric.place("iou_thrs"), fix))
