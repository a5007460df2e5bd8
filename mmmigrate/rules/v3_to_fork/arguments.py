"""Arguments that the fork spells otherwise, or checks more strictly."""

from __future__ import annotations

from mmmigrate.inspect.exact import EXACT_TYPE
from mmmigrate.rules.rule import Migration, rule
from mmmigrate.source.tree import ConfigDict, as_list, is_int

_COCO = "mmmigrate.coco"
_METRICS = ("CocoMetric", "mmdet.CocoMetric")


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


@rule("iou-thresholds", since="3.4", types={*_METRICS, EXACT_TYPE})
def mend_iou_thresholds(metric: ConfigDict, migration: Migration) -> None:
    """pycocotools fails on a list of `iou_thrs` with numpy 2. A subclass of the metric mends that."""
    key = "of" if metric.type == EXACT_TYPE else "type"
    is_mended = _COCO in as_list(migration.config.find("custom_imports.imports"))
    if metric.get("iou_thrs") is not None and metric.get(key) in _METRICS and not is_mended:
        difference = "with numpy 2, pycocotools stops on a list of `iou_thrs`"
        migration.mend(metric, difference, metric.place("iou_thrs"), key)
