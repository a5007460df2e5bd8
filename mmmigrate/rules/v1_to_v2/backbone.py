"""What 1.x built into ResNet: deformable convolutions, context blocks and attention."""

from __future__ import annotations

from typing import Any

from mmmigrate.rules.rule import NO_EQUIVALENT, Migration, rule
from mmmigrate.source.tree import ConfigDict, as_list, is_int, replacing

_BLOCKS_PER_STAGE: dict[Any, tuple[int, ...]] = {50: (3, 4, 6, 3), 101: (3, 4, 23, 3), 152: (3, 8, 36, 3)}


@rule("dcn-type", since="2.0", types={"ResNet", "ResNeXt", "ResLayer"})
def name_deformable_convolution(backbone: ConfigDict, migration: Migration) -> None:
    """`dcn` names its layer, DCN or DCNv2, and takes `groups` from the backbone."""
    dcn = backbone.dict_at("dcn")
    if dcn is None or not migration.is_static(dcn, "modulated"):
        return
    groups = backbone.get("groups", 1)
    if "type" not in dcn:
        if dcn.get("fallback_on_stride") is True:
            # This made every block fall back to a plain convolution. Now it would be only the first.
            backbone.discard("dcn", "stage_with_dcn")
            return
        if backbone.type == "ResNeXt" and dcn.get("groups", 1) != groups:
            message = f"the deformable convolutions had their own `groups`, and now get ResNeXt's {groups!r}"
            fix = "train this model again: its checkpoints have other shapes"
            migration.report(NO_EQUIVALENT.error(message, dcn.place("groups"), fix))
        dcn.put("type", "DCNv2" if dcn.get("modulated") else "DCN", at=next(iter(dcn), None))
    if dcn.type in ("DCN", "DCNv2"):
        dcn.discard("modulated", "groups")


@rule("backbone-plugins", since="2.0", types={"ResNet", "ResNeXt"})
def make_plugins(backbone: ConfigDict, migration: Migration) -> None:
    """`gcb` and `gen_attention` are entries of the backbone's `plugins`."""
    keys = ("gen_attention", "stage_with_gen_attention", "gcb", "stage_with_gcb")
    if backbone.keys().isdisjoint(keys) or not migration.is_static(backbone, "plugins", *keys):
        return
    plugins = []
    # ResNeXt took `gen_attention` and built no attention.
    if backbone.dict_at("gen_attention") is not None and backbone.type == "ResNet":
        stages = _attention_stages(backbone, migration)
        plugins.append(_plugin(backbone, "gen_attention", "GeneralizedAttention", stages, "after_conv2"))
    if backbone.dict_at("gcb") is not None:
        stages = backbone.get("stage_with_gcb", (False,) * 4)
        plugins.append(_plugin(backbone, "gcb", "ContextBlock", stages, "after_conv3"))
    if plugins:
        first = next(key for key in backbone if key in keys)
        backbone.put("plugins", as_list(backbone.get("plugins")) + plugins, at=first)
    backbone.discard(*keys)


def _plugin(backbone: ConfigDict, key: str, type_name: str, stages: Any, position: str) -> ConfigDict:
    layer = backbone[key]
    layer.put("type", type_name, at=next(iter(layer), None))
    count = backbone.get("num_stages", 4)
    if is_int(count) and len(as_list(stages)) > count:
        stages = replacing(stages, tuple(as_list(stages)[:count]))
    plugin = ConfigDict()
    backbone.move(key, plugin, "cfg")
    plugin.update(stages=stages, position=position)
    return plugin


def _attention_stages(backbone: ConfigDict, migration: Migration) -> Any:
    """1.x listed the blocks of each stage that had attention. A plugin goes into all of them or none."""
    listed = [as_list(blocks) for blocks in as_list(backbone.get("stage_with_gen_attention", ((),) * 4))]
    depth = backbone.get("depth")
    sizes = _BLOCKS_PER_STAGE.get(depth, ()) if is_int(depth) else ()
    if any(blocks and any(i not in blocks for i in range(size)) for blocks, size in zip(listed, sizes)):
        message = "attention stood in some blocks of a stage, and a plugin goes into all of them"
        fix = "train this model again: its checkpoints lack the added blocks"
        migration.report(NO_EQUIVALENT.error(message, backbone.place("stage_with_gen_attention"), fix))
    return replacing(backbone.get("stage_with_gen_attention"), tuple(map(bool, listed)))
