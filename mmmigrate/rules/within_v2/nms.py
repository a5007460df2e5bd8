"""Non-maximum suppression, of detections and of proposals."""

from __future__ import annotations

from mmmigrate.inspect.parts import head_settings, proposal_settings
from mmmigrate.knowledge.heads import TOP_K_HEADS, TOTAL_CUT_HEADS
from mmmigrate.rules.edits import discard_defaults, supersede
from mmmigrate.rules.rule import Migration, rule
from mmmigrate.source.tree import ConfigDict, is_int, walk

_NO_LIMIT = 1_000_000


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


@rule("all-candidates", since="2.18")
def keep_all_candidates(config: ConfigDict, migration: Migration) -> None:
    """With no `nms_pre`, a dense head now loses the last candidate of each level, even if it is the only
    one. A limit that is never reached keeps them all, as before."""
    if migration.source < (2, 18) and config.find("model.bbox_head.type") in TOP_K_HEADS:
        for settings in head_settings(config, "test_cfg"):
            limit = settings.get("nms_pre", -1)
            if is_int(limit) and limit <= 0:
                settings.put("nms_pre", _NO_LIMIT, at=next(iter(settings), None))


def _drop_per_level_settings(settings: ConfigDict, migration: Migration) -> None:
    # Up to 2.9 RPNHead read its total from `nms_post`, and from 2.10 on from `max_num`.
    is_total = "max_num" not in settings or (not migration.model_is_v1 and migration.source < (2, 10))
    if is_total and "max_per_img" not in settings and settings.get("nms_post") != settings.get("max_num"):
        settings.rename("nms_post", "max_num")
    settings.discard("nms_post", "nms_across_levels")
