"""Where a backbone's first weights come from."""

from __future__ import annotations

from typing import Any

from mmmigrate.knowledge.components import is_stock
from mmmigrate.rules.edits import drop_overruled, overrides
from mmmigrate.rules.rule import NO_EQUIVALENT, Migration, rule
from mmmigrate.source.tree import ConfigDict, Opaque, clone, replacing, walk

# Each new name stands for the same file as the old one.
NAMES = {
    "open-mmlab://resnet50_caffe": "open-mmlab://detectron/resnet50_caffe",
    "open-mmlab://resnet101_caffe": "open-mmlab://detectron/resnet101_caffe",
    "open-mmlab://resnet50_caffe_bgr": "open-mmlab://detectron2/resnet50_caffe",
    "open-mmlab://resnet101_caffe_bgr": "open-mmlab://detectron2/resnet101_caffe",
}
_OLD_HOSTS = (
    "https://s3.ap-northeast-2.amazonaws.com/open-mmlab/",
    "https://open-mmlab.s3.ap-northeast-2.amazonaws.com/",
    "https://open-mmlab.oss-cn-beijing.aliyuncs.com/",
)
PREFIXES = {
    "modelzoo://": "torchvision://",
    **{
        host + folder: "https://download.openmmlab.com/" + folder
        for host in _OLD_HOSTS
        for folder in ("pretrain/", "mmdetection/v2.0/")
    },
}


@rule("weight-names", since="2.1")
def update_weight_names(config: ConfigDict, migration: Migration) -> None:
    """mmcv knows some pretrained weights by new names, and OpenMMLab serves them from another host."""
    holders = [(config, "load_from")]
    holders += [(part, key) for part in walk(config.get("model")) for key in ("pretrained", "checkpoint")]
    for holder, key in holders:
        old = holder.get(key)
        if isinstance(old, str) and (new := _current_name(old)) != old:
            holder[key] = replacing(old, new)


def _current_name(name: str) -> str:
    for old, new in PREFIXES.items():
        if name.startswith(old):
            return new + name[len(old) :]
    return NAMES.get(name, name)


@rule("init-cfg", since="2.12")
def make_init_cfg(config: ConfigDict, migration: Migration) -> None:
    """The part that loads pretrained weights names them itself, in its `init_cfg`."""
    model = config.dict_at("model") or ConfigDict()
    parts = model.dicts_at("backbone") + model.dicts_at("roi_head.shared_head")
    if model.find("backbone.type") == "HourglassNet" and model.get("pretrained"):
        message = "HourglassNet no longer loads pretrained weights"
        migration.report(NO_EQUIVALENT.error(message, model.place("pretrained"), "use `load_from`"))
        return
    if model.get("pretrained") is None and _is_stock_or_inherited(model):
        model.discard("pretrained")
    # Only the user knows whether a class of theirs reads an `init_cfg`.
    elif parts and _is_path(model.get("pretrained")) and all(map(_is_stock_or_inherited, [model, *parts])):
        for part in parts:
            # mmdet puts the model's value in place of the part's own.
            part.discard("pretrained")
            _initialise(part, clone(model), migration)
        del model["pretrained"]
    for part in parts:
        # The backbones of mmcls and timm have a `pretrained` that means something else.
        if _is_path(part.get("pretrained")) and is_stock(part.type):
            _initialise(part, part, migration)


def _is_stock_or_inherited(part: ConfigDict) -> bool:
    return "type" not in part or is_stock(part.type)


def _is_path(value: Any) -> bool:
    return isinstance(value, (str, Opaque))


def _initialise(part: ConfigDict, holder: ConfigDict, migration: Migration) -> None:
    """Move `pretrained` from `holder` to the `init_cfg` of `part`."""
    current = part.dict_at("init_cfg")
    if current and current.type == "Pretrained" and "checkpoint" in current:
        if not overrides(holder.origin_of("pretrained"), current.origin_of("checkpoint"), migration):
            drop_overruled(migration, holder, "pretrained", current, "checkpoint")
            return
    else:
        part.put("init_cfg", dict(type="Pretrained"), at="pretrained")
    holder.move("pretrained", part["init_cfg"], "checkpoint")
