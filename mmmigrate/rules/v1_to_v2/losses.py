"""The losses and samplers of 0.6."""

from __future__ import annotations

from mmmigrate.inspect.parts import dense_heads
from mmmigrate.rules.rule import Migration, rule
from mmmigrate.source.tree import ConfigDict, replacing


@rule("head-losses", since="2.0")
def write_losses(config: ConfigDict, migration: Migration) -> None:
    """A head names its losses. In 0.6 flags chose them, and `train_cfg` held their arguments."""
    for head, found in dense_heads(config):
        if head.type not in ("RPNHead", "AnchorHead", "RetinaHead"):
            continue
        settings = found[0] if found else ConfigDict()
        is_old = (
            "use_sigmoid_cls" in head
            or "use_focal_loss" in head
            or (migration.model_is_v1 and "smoothl1_beta" in settings and "loss_bbox" not in head)
            or (head.type == "RetinaHead" and "gamma" in settings and "loss_cls" not in head)
        )
        if "loss_cls" not in head and is_old:
            if not migration.is_static(head, "use_focal_loss"):
                continue
            head["loss_cls"] = _classification_loss(head, settings)
        head.discard("use_sigmoid_cls", "use_focal_loss")
        if "loss_bbox" not in head and "smoothl1_beta" in settings and is_old:
            head["loss_bbox"] = dict(type="SmoothL1Loss")
            settings.move("smoothl1_beta", head["loss_bbox"], "beta")
            head["loss_bbox"]["loss_weight"] = 1.0


def _classification_loss(head: ConfigDict, settings: ConfigDict) -> ConfigDict:
    if head.type == "RetinaHead" or head.get("use_focal_loss"):
        loss = ConfigDict(type="FocalLoss", use_sigmoid=True)
        settings.move("gamma", loss)
        settings.move("alpha", loss)
    else:
        loss = ConfigDict(type="CrossEntropyLoss", use_sigmoid=False)
        head.move("use_sigmoid_cls", loss, "use_sigmoid")
    loss["loss_weight"] = 1.0
    return loss


@rule("hard-negative-sampler", since="2.0", types={"IoUBalancedNegSampler"})
def rename_hard_negative_arguments(sampler: ConfigDict, migration: Migration) -> None:
    """The sampler is told the share of easy negatives, where 0.6 was told that of the hard ones."""
    is_old = "hard_thr" in sampler or "hard_fraction" in sampler
    hard = sampler.get("hard_fraction", 0.5)
    if is_old and migration.is_static(sampler, "hard_fraction") and isinstance(hard, float):
        sampler.setdefault("hard_thr", 0.1)
        sampler.rename("hard_thr", "floor_thr")
        sampler["hard_fraction"] = replacing(hard, round(1 - hard, 12))
        sampler.rename("hard_fraction", "floor_fraction")
        sampler["num_bins"] = 1
