"""The operators that moved from mmdet to mmcv."""

from __future__ import annotations

from mmmigrate.knowledge.heads import GUIDED_HEADS
from mmmigrate.rules.edits import discard_defaults, supersede
from mmmigrate.rules.rule import BEHAVIOUR_DIFFERS, Migration, rule
from mmmigrate.source.tree import ConfigDict, replacing

_DEFORMABLE_POOLS = {
    "DeformRoIPoolingPack": "DeformRoIPoolPack",
    "ModulatedDeformRoIPoolingPack": "ModulatedDeformRoIPoolPack",
}
_WITH_DEFORMABLE_GROUPS = {"DCN", "DCNv2", *GUIDED_HEADS, "FoveaHead"}


@rule("generic-roi-extractor", since="2.2", types={"SumGenericRoiExtractor"})
def rename_generic_roi_extractor(extractor: ConfigDict, migration: Migration) -> None:
    """SumGenericRoiExtractor is GenericRoIExtractor, which can also concatenate."""
    extractor["type"] = replacing(extractor["type"], "GenericRoIExtractor")
    extractor["aggregation"] = "sum"


@rule("roi-layer-arguments", since="2.3", types={"RoIAlign", "RoIPool"})
def rename_roi_layer_arguments(layer: ConfigDict, migration: Migration) -> None:
    """mmcv's operators take torchvision's argument names."""
    supersede(migration, layer, "out_size", "output_size")
    supersede(migration, layer, "sample_num", "sampling_ratio")
    if layer.type == "RoIPool":
        layer.discard("use_torchvision")


@rule("deformable-roi-pool", since="2.3", types=_DEFORMABLE_POOLS)
def rename_deformable_roi_pooling(layer: ConfigDict, migration: Migration) -> None:
    """mmcv has deformable RoI pooling under other names, without the position-sensitive options."""
    old = layer["type"]
    layer["type"] = replacing(old, _DEFORMABLE_POOLS[old])
    layer.setdefault("sample_per_part", 4)
    layer.setdefault("trans_std", 0.0)
    layer.rename("out_size", "output_size")
    layer.rename("out_channels", "output_channels")
    layer.rename("sample_per_part", "sampling_ratio")
    layer.rename("trans_std", "gamma")
    discard_defaults(layer, no_trans=False, group_size=1, part_size=None, num_offset_fcs=3, num_mask_fcs=2)
    message = f"{old} rounded each RoI to whole pixels and {layer.type} does not, so detections will shift"
    if not migration.becomes_exact:  # Exact geometry has the old operator.
        migration.report(
            BEHAVIOUR_DIFFERS.error(message, layer.place("type"), "evaluate old checkpoints again")
        )


@rule("deform-groups", since="2.3", types=_WITH_DEFORMABLE_GROUPS)
def rename_deformable_groups(part: ConfigDict, migration: Migration) -> None:
    """`deformable_groups` is called `deform_groups`."""
    supersede(migration, part, "deformable_groups", "deform_groups")
