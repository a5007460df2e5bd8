"""Non-maximum suppression, of detections and of proposals."""

from __future__ import annotations

from mmmigrate.inspect.parts import head_settings, proposal_settings
from mmmigrate.knowledge.compat import HEADS_BY_ANCHOR
from mmmigrate.knowledge.heads import CENTERNESS_HEADS, RPN_HEADS, TOP_K_HEADS, TOTAL_CUT_HEADS
from mmmigrate.knowledge.porting import FIRST_DETECTING_AS_V3
from mmmigrate.knowledge.releases import Release
from mmmigrate.rules.edits import discard_defaults, supersede
from mmmigrate.rules.rule import BEHAVIOUR_DIFFERS, Migration, rule
from mmmigrate.source.tree import ConfigDict, explained, is_int, replacing, walk

_NO_LIMIT = 1_000_000
_FIRST_TO_DROP_EMPTY, _KEPT_EMPTY_AGAIN = Release(2, 13), Release(2, 14)


@rule("iou-threshold", since="2.3")
def rename_iou_thr(config: ConfigDict, migration: Migration) -> None:
    """The `iou_thr` of NMS and soft-NMS is called `iou_threshold`."""
    # A config that was dumped after the model was built repeats these settings inside its heads.
    holders = [config, *walk(config.get("model"))]
    for settings in walk([holder.get(key) for holder in holders for key in ("train_cfg", "test_cfg")]):
        nms = settings.dict_at("nms")
        if nms and nms.get("type", "nms") in ("nms", "soft_nms"):
            supersede(migration, nms, "iou_thr", "iou_threshold")


@rule("proposal-nms", since="2.10")
def configure_proposal_nms(config: ConfigDict, migration: Migration) -> None:
    """Proposals are filtered like detections, by `nms` and `max_per_img`."""
    head = config.find("model.rpn_head.type", "RPNHead")
    for settings in proposal_settings(config):
        if "nms_thr" in settings and migration.is_static(settings, "nms"):
            settings.put("nms", settings.dict_at("nms") or dict(type="nms"), at="nms_thr")
            supersede(migration, settings, "nms_thr", "iou_threshold", settings["nms"])
        discard_defaults(settings, nms_across_levels=False)
        if head in TOTAL_CUT_HEADS and ("max_num" in settings or "model" in config):
            _drop_per_level_settings(settings, migration)
        supersede(migration, settings, "max_num", "max_per_img")


@rule("empty-proposals", since="2.15")
def keep_empty_proposals(config: ConfigDict, migration: Migration) -> None:
    """With `min_bbox_size=0`, the RPN now drops proposals that have no area. -1 keeps them, as before."""
    kept_them = migration.source < _FIRST_TO_DROP_EMPTY or migration.source == _KEPT_EMPTY_AGAIN
    if kept_them and not migration.model_is_v1 and config.find("model.rpn_head.type") in RPN_HEADS:
        for settings in proposal_settings(config):
            if settings.get("min_bbox_size") == 0:
                size = replacing(settings["min_bbox_size"], -1)
                settings["min_bbox_size"] = explained(size, "0 would now drop empty proposals.")


@rule("candidates-by-class", since="2.18")
def count_candidates_by_class(config: ConfigDict, migration: Migration) -> None:
    """A dense head's `nms_pre` counted anchors, each with all its classes. It now counts pairs of the two."""
    head = config.dict_at("model.bbox_head") or ConfigDict()
    classes = head.get("num_classes", "unknown")
    counted_anchors = migration.source < FIRST_DETECTING_AS_V3 and not migration.model_is_v1
    if not (counted_anchors and head.type in TOP_K_HEADS and is_int(classes)):
        return
    for settings in head_settings(config, "test_cfg"):
        limit = settings.get("nms_pre")
        if (classes > 1 or head.type in CENTERNESS_HEADS) and isinstance(limit, int) and limit > 0:
            _count_anchors(head, settings, classes, migration)


def _count_anchors(head: ConfigDict, settings: ConfigDict, classes: int, migration: Migration) -> None:
    limit, at = settings["nms_pre"], settings.place("nms_pre")
    difference = "since 2.18 `nms_pre` counts pairs of an anchor and a class, so other boxes reach NMS"
    if head.type not in HEADS_BY_ANCHOR or not migration.target.has_exact_geometry:
        fix = "evaluate the checkpoint again: no candidate is lost, but weaker ones can be added"
        migration.report(BEHAVIOUR_DIFFERS.error(difference, at, fix))
    elif migration.mend(head, difference, at):
        settings["by_anchor"] = True
        return
    settings["nms_pre"] = explained(
        replacing(limit, limit * classes), f"{limit} anchors times {classes} classes."
    )


@rule("all-candidates", since="2.18")
def keep_all_candidates(config: ConfigDict, migration: Migration) -> None:
    """With no `nms_pre`, a dense head now loses the last candidate of each level, even if it is the only
    one. A limit that is never reached keeps them all, as before."""
    if migration.source < FIRST_DETECTING_AS_V3 and config.find("model.bbox_head.type") in TOP_K_HEADS:
        for settings in head_settings(config, "test_cfg"):
            limit = settings.get("nms_pre", -1)
            if is_int(limit) and limit <= 0:
                no_limit = explained(_NO_LIMIT, "No limit: -1 would now lose a candidate.")
                settings.put("nms_pre", no_limit, at=next(iter(settings), None))


def _drop_per_level_settings(settings: ConfigDict, migration: Migration) -> None:
    # Up to 2.9 RPNHead read its total from `nms_post`, and from 2.10 on from `max_num`.
    is_total = "max_num" not in settings or (not migration.model_is_v1 and migration.source < (2, 10))
    if is_total and "max_per_img" not in settings and settings.get("nms_post") != settings.get("max_num"):
        settings.rename("nms_post", "max_num")
    settings.discard("nms_post", "nms_across_levels")
