"""Normalisation, activation and upsampling layers."""

from __future__ import annotations

from mmmigrate.rules.edits import supersede
from mmmigrate.rules.rule import Migration, rule
from mmmigrate.source.tree import ConfigDict, replacing

_NORMALISED = """
    ResNet ResNeXt ResLayer HRNet FPN HRFPN RetinaHead FCOSHead ConvFCBBoxHead SharedFCBBoxHead FCNMaskHead
    HTCMaskHead FusedSemanticHead
    """.split()  # noqa: SIM905


@rule("norm-cfg", since="2.0", types=_NORMALISED)
def rename_normalize(part: ConfigDict, migration: Migration) -> None:
    """0.6's `normalize` is called `norm_cfg`, and its `frozen` is the opposite of `requires_grad`."""
    supersede(migration, part, "normalize", "norm_cfg")
    norm = part.dict_at("norm_cfg")
    if norm and "frozen" in norm and migration.is_static(norm, "frozen"):
        norm.put("requires_grad", not norm["frozen"], at="frozen")
        del norm["frozen"]


@rule("act-cfg", since="2.0", types={"FPN", "FPN_CARAFE"})
def configure_activation(neck: ConfigDict, migration: Migration) -> None:
    """A neck's `activation` is a dict called `act_cfg`."""
    if neck.get("activation") == "relu":
        neck["activation"] = replacing(neck["activation"], dict(type="ReLU"))
        neck.rename("activation", "act_cfg")
    elif neck.get("activation") is None:
        neck.discard("activation")


@rule("mask-upsample-cfg", since="2.0", types={"FCNMaskHead", "HTCMaskHead"})
def configure_mask_upsampling(head: ConfigDict, migration: Migration) -> None:
    """A mask head's `upsample_method` and `upsample_ratio` are joined in `upsample_cfg`."""
    first = next((key for key in head if key in ("upsample_method", "upsample_ratio")), None)
    if first:
        head.put("upsample_cfg", head.dict_at("upsample_cfg") or {}, at=first)
        upsample = head["upsample_cfg"]
        supersede(migration, head, "upsample_method", "type", upsample)
        upsample.setdefault("type", "deconv")
        supersede(migration, head, "upsample_ratio", "scale_factor", upsample)
        upsample.setdefault("scale_factor", 2)
