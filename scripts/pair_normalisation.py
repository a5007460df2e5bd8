"""What compare_pairs.py takes for the same settings, and the causes of what is left.

Both sides get the same treatment:
- Arguments that equal their constructor's default are left out, and tuples are lists.
- `data_root` is joined to the paths under it.
- A warm-up's `end` may be one more, and a scheduler that spans the run needs no `end`.
- Deprecated spellings are the new ones, and sizes that keep the ratio may stand in either order.
- What a plain run computes nothing from is left out: workers, logging, NumClassCheckHook, meta keys, the
  ground truth that a test pipeline loads, the `--tta` settings, FCOS's `train_cfg`, `pad_mask` beside an RoI
  head (which crops masks), an explicit PseudoSampler, and `to_float32` before PhotoMetricDistortion.
- So are the batch size for evaluation, and a resize by the factor 1.
"""

import functools
import inspect
import posixpath
import re
from typing import NamedTuple

from mmdet import registry
from mmdet.utils import register_all_modules

from mmmigrate.knowledge.settings import V3_ONLY_SETTINGS

register_all_modules()

SETTINGS = {*V3_ONLY_SETTINGS, "model", "train_cfg", "test_cfg", "custom_hooks", "auto_scale_lr", "load_from"}
SETTINGS -= {"tta_model", "tta_pipeline"}
REGISTRIES = (
    "MODELS",
    "TASK_UTILS",
    "TRANSFORMS",
    "DATASETS",
    "DATA_SAMPLERS",
    "METRICS",
    "HOOKS",
    "PARAM_SCHEDULERS",
    "LOOPS",
    "OPTIM_WRAPPERS",
)
PATHS = ("ann_file", "label_file", "hierarchy_file", "meta_file", "image_level_ann_file", "proposal_file")
NO_RESULT = (
    "num_workers",
    "log_metric_by_epoch",
    "persistent_workers",
    "drop_last",
    "meta_keys",
    "window_size",
    "backend_args",
    "_delete_",
)


@functools.lru_cache(maxsize=None)
def defaults(name):
    found = next(filter(None, (getattr(registry, each).get(name) for each in REGISTRIES)), None)
    values = {}
    if name in ("RandomResize", "RandomChoiceResize"):
        values.update(defaults("Resize"))
    for base in reversed(found.__mro__ if inspect.isclass(found) else ()):
        for key, parameter in inspect.signature(base.__init__).parameters.items():
            if parameter.default is not parameter.empty:
                values[key] = parameter.default
    return values


def lists(value):
    if isinstance(value, dict):
        return {key: lists(item) for key, item in value.items()}
    return [*map(lists, value)] if isinstance(value, (list, tuple)) else value


def tidy(value):
    if isinstance(value, list):
        return [*map(tidy, value)]
    if not isinstance(value, dict):
        return round(value, 12) if isinstance(value, float) else value
    root = value.pop("data_root", "")
    for holder, keys in ((value, PATHS), (value.get("data_prefix", {}), ("img", "seg", "sub_data_root"))):
        holder.update({key: posixpath.join(root, holder[key]) for key in keys if holder.get(key) is not None})
    if value.get("sampler") == dict(type="PseudoSampler"):
        del value["sampler"]
    for key in ("scale", "scales"):
        if value.get("keep_ratio") and key in value and isinstance(value[key][0], list):
            value[key] = [sorted(size) for size in value[key]]
    if "deformable_groups" in value:
        value["deform_groups"] = value.pop("deformable_groups")
    if value.pop("linear", False):
        value["mode"] = "linear"
    if any(step.get("type") == "PhotoMetricDistortion" for step in value.get("pipeline", ())[1:3]):
        value["pipeline"][0].pop("to_float32", None)
    if isinstance(value.get("metric"), list) and len(value["metric"]) == 1:
        value["metric"] = value["metric"][0]
    if isinstance(value.get("type"), str):
        value["type"] = value["type"].replace("mmdet.", "")
    known = defaults(value["type"]) if isinstance(value.get("type"), str) else {}
    kept = (key for key in value if key not in NO_RESULT and value[key] != lists(known.get(key)))
    return {key: tidy(value[key]) for key in kept}


def normalise(config, is_ours):
    config = lists({key: value for key, value in config.items() if key in SETTINGS})
    hooks = config.get("custom_hooks") or ()
    config["custom_hooks"] = [hook for hook in hooks if hook.get("type") != "NumClassCheckHook"]
    for loader in ("val_dataloader", "test_dataloader"):
        del config[loader]["batch_size"]
        dataset = config[loader]["dataset"]
        dataset.pop("filter_cfg", None)
        dataset["pipeline"] = [
            step
            for step in dataset["pipeline"]
            if "Annotations" not in step["type"] and step.get("scale_factor") != 1
        ]
    config["auto_scale_lr"] = {"enable": False, **config.get("auto_scale_lr", {})}
    if config["model"]["type"] == "FCOS":
        config["model"].pop("train_cfg", None)
    if "roi_head" in config["model"]:
        config["model"]["data_preprocessor"].pop("pad_mask", None)
    length = config["train_cfg"].get("max_epochs") or config["train_cfg"]["max_iters"]
    if isinstance(config["param_scheduler"], dict):
        config["param_scheduler"] = [config["param_scheduler"]]
    for scheduler in config["param_scheduler"]:
        if scheduler["type"] in ("LinearLR", "ConstantLR") and not scheduler.get("by_epoch", True):
            scheduler["end"] -= is_ours
        elif scheduler.get("end", length) >= length:
            scheduler.pop("end", None)
    return tidy(config)


class Cause(NamedTuple):
    text: str
    is_pinned: bool = False
    """Upstream left the setting as it was, though 3.x reads it otherwise. Ours makes up for that."""


CAUSES = {
    "min_bbox_size": Cause("ours sets min_bbox_size=-1, since 2.x ignored it", True),
    "norm_decay_mult": Cause("ours writes out 2.x's default for norm_decay_mult", True),
    "nms_pre": Cause("ours lifts YOLOv3's nms_pre, since 2.x ignored it", True),
    "loss_scale": Cause("upstream made the loss scale dynamic"),
    "evaluator.metric": Cause("upstream evaluates only boxes or only masks"),
    "batch_sampler": Cause("upstream changed whether batches are grouped by aspect ratio"),
    "checkpoint|val_interval|dynamic_intervals": Cause("upstream changed when to save or evaluate"),
    "param_scheduler|^train_cfg|auto_scale_lr|clip_grad": Cause(
        "upstream's schedule is another, or only near"
    ),
    "meta_file": Cause("upstream names the meta file that OpenImages now needs"),
    "teacher_config": Cause("upstream renamed the teacher's config"),
    "custom_hooks|cudnn_benchmark": Cause("upstream changed a hook or cudnn_benchmark"),
    "pipeline|data_preprocessor": Cause("upstream changed a transform, the colours or the padding"),
    "dataloader|evaluator": Cause("upstream changed a dataset"),
    "model": Cause("upstream's model is another"),
}


def cause_of(path):
    return next((cause for words, cause in CAUSES.items() if re.search(words, path)), Cause("something else"))
