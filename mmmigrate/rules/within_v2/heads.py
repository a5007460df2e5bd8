"""Arguments and defaults of heads and their losses."""

from __future__ import annotations

from mmmigrate.inspect.parts import dense_heads
from mmmigrate.knowledge.heads import ANCHOR_SAMPLER_HEADS, FOCAL_LOSSES, LABELLING_HEADS
from mmmigrate.rules.edits import discard_defaults, supersede
from mmmigrate.rules.rule import Migration, rule
from mmmigrate.source.tree import ConfigDict, is_int, offset


@rule("anchor-free-defaults", since="2.2", types={"FCOSHead", "FoveaHead", "RepPointsHead"})
def write_anchor_free_defaults(head: ConfigDict, migration: Migration) -> None:
    """The anchor-free heads share a base class, with four convolutions and softmax as its defaults."""
    if not migration.model_is_v1 and migration.source >= (2, 2):
        return
    if head.type == "RepPointsHead":
        head.setdefault("stacked_convs", 3)
    elif head.find("loss_cls.type") == "FocalLoss":
        head["loss_cls"].setdefault("use_sigmoid", True)


@rule("background-label", since="2.5", types=LABELLING_HEADS)
def drop_background_label(head: ConfigDict, migration: Migration) -> None:
    """The background is always the label after the last class."""
    discard_defaults(head, background_label=None)
    discard_defaults(head, background_label=head.get("num_classes", 0))


@rule("semantic-loss", since="2.16", types={"FusedSemanticHead", "SCNetSemanticHead"})
def make_semantic_loss(head: ConfigDict, migration: Migration) -> None:
    """The semantic head's `ignore_label` and `loss_weight` are arguments of its `loss_seg`."""
    if ("ignore_label" in head or "loss_weight" in head) and migration.is_static(head, "loss_seg"):
        if head.dict_at("loss_seg") is None:
            head["loss_seg"] = dict(type="CrossEntropyLoss", ignore_index=255, loss_weight=0.2)
        discard_defaults(head, ignore_label=None, loss_weight=None)
        head.move("ignore_label", head["loss_seg"], "ignore_index")
        head.move("loss_weight", head["loss_seg"])


@rule("iou-loss-mode", since="2.16", types={"IoULoss"})
def name_iou_loss_mode(loss: ConfigDict, migration: Migration) -> None:
    """IoULoss takes `mode='linear'` in place of `linear=True`."""
    if loss.get("linear") and migration.is_static(loss, "linear"):
        loss["linear"] = "linear"
        loss.rename("linear", "mode")


@rule("focal-loss-sampler", since="2.18")
def drop_unused_sampler(config: ConfigDict, migration: Migration) -> None:
    """A head with a focal loss has never used its sampler, and now warns when it is given one."""
    for head, found in dense_heads(config):
        if head.type in ANCHOR_SAMPLER_HEADS and head.find("loss_cls.type") in FOCAL_LOSSES:
            for settings in found:
                if settings.find("sampler.type") != "PseudoSampler":
                    settings.discard("sampler")


@rule("things-and-stuff", since="2.18", types={"PanopticFPNHead"})
def count_things_and_stuff(head: ConfigDict, migration: Migration) -> None:
    """The panoptic head is told the numbers of thing and stuff classes, in place of ranges of labels."""
    if is_int(head.get("num_classes")):
        head["num_classes"] = offset(head["num_classes"], -1)
        supersede(migration, head, "num_classes", "num_stuff_classes")
    for old, new in (("fg_range", "num_things_classes"), ("bg_range", "num_stuff_classes")):
        labels = head.get(old)
        if isinstance(labels, (list, tuple)) and len(labels) == 2 and all(map(is_int, labels)):
            head.put(new, labels[1] - labels[0] + 1, at=old)
            del head[old]
