"""Feature pyramids, and SSD's extra layers."""

from __future__ import annotations

from mmmigrate.rules.rule import NO_EQUIVALENT, Migration, rule
from mmmigrate.source.tree import ConfigDict, is_int, offset

# The extra layers that SSDVGG built for each input size.
_SSD_NECKS: dict[int, dict[str, object]] = {
    300: dict(
        out_channels=(512, 1024, 512, 256, 256, 256), level_strides=(2, 2, 1, 1), level_paddings=(1, 1, 0, 0)
    ),
    512: dict(
        out_channels=(512, 1024, 512, 256, 256, 256, 256),
        level_strides=(2, 2, 2, 2, 1),
        level_paddings=(1, 1, 1, 1, 1),
        last_kernel_size=4,
    ),
}


@rule("fpn-extra-convs", since="2.1", types={"FPN", "PAFPN"})
def name_extra_convs_source(neck: ConfigDict, migration: Migration) -> None:
    """`add_extra_convs` names the input of the extra levels, in place of `extra_convs_on_inputs`."""
    if "extra_convs_on_inputs" in neck and migration.is_static(
        neck, "extra_convs_on_inputs", "add_extra_convs"
    ):
        on_inputs = neck.pop("extra_convs_on_inputs")
        if neck.get("add_extra_convs") is True:
            neck["add_extra_convs"] = "on_input" if on_inputs else "on_output"


@rule("ssd-neck", since="2.14")
def make_ssd_neck(config: ConfigDict, migration: Migration) -> None:
    """SSD's extra layers and L2 normalisation are a neck, and no longer part of SSDVGG."""
    model = config.dict_at("model") or ConfigDict()
    backbone = model.dict_at("backbone")
    if backbone is None or backbone.type != "SSDVGG" or not migration.is_static(backbone, "input_size"):
        return
    size = backbone.get("input_size")
    if size is not None and model.find("neck.type") != "SSDNeck":
        if model.get("neck") is not None or not is_int(size) or size not in _SSD_NECKS:
            message = "SSDVGG no longer builds its extra layers, and no stock neck stands in for them here"
            fix = "write an SSDNeck with these layers, and list it first in `neck`"
            migration.report(NO_EQUIVALENT.error(message, backbone.place("input_size"), fix))
            return
        model.put("neck", dict(type="SSDNeck", in_channels=(512, 1024), **_SSD_NECKS[size]), at="bbox_head")
        backbone.move("l2_norm_scale", model["neck"])
    backbone.discard("input_size", "l2_norm_scale")


@rule("fpn-end-level", since="2.24", types={"FPN", "PAFPN", "NASFPN", "NASFCOS_FPN", "FPN_CARAFE", "FPG"})
def include_end_level(neck: ConfigDict, migration: Migration) -> None:
    """`end_level` is the last level that a pyramid uses, and no longer the one after it."""
    start, end, outputs = neck.get("start_level", 0), neck.get("end_level", -1), neck.get("num_outs", 0)
    # Either way mmdet asserts the number of outputs, so that shows which was meant.
    if all(map(is_int, (start, end, outputs))) and end > 0 and outputs == end - start:
        neck["end_level"] = offset(end, -1)


@rule("block-dilations", since="2.25", types={"DilatedEncoder"})
def write_block_dilations(neck: ConfigDict, migration: Migration) -> None:
    """YOLOF's neck has to be told the dilations that used to be built in."""
    neck.setdefault("block_dilations", [2, 4, 6, 8])
