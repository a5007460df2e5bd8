"""What the geometry that was chosen gives, and what the others would."""

from __future__ import annotations

from mmmigrate.findings import Code
from mmmigrate.inspect.exact import wrapped
from mmmigrate.knowledge.heads import GUIDED_HEADS
from mmmigrate.rules.rule import BEHAVIOUR_DIFFERS, NEEDS_MMMIGRATE, Migration, rule
from mmmigrate.source.tree import ConfigDict

GEOMETRY = Code("geometry", "A 1.x model measures boxes otherwise, and `--geometry` says how to treat that.")


@rule("geometry-choice", since="2.0")
def explain_geometry(config: ConfigDict, migration: Migration) -> None:
    """Stock mmdet cannot give quite the detections of 1.x, so there is a choice to make."""
    model = config.dict_at("model")
    if model is None or "type" not in model:
        return
    at = model.place("type")
    if migration.becomes_exact:
        if migration.target.has_exact_geometry:
            message = (
                "boxes are measured as in 1.x, so keep mmmigrate installed; --geometry has other choices"
            )
            migration.report(GEOMETRY.note(message, at))
    elif migration.model_is_v1 and migration.geometry is None:
        message = "stock mmdet does not measure boxes as 1.x did, so detections shift and mAP is lost"
        fix = "leave out --stock; or accept that with --geometry legacy, or train anew with --geometry modern"
        migration.report(NEEDS_MMMIGRATE.error(message, at, fix))
    elif migration.model_is_v1 and migration.geometry == "legacy":
        message = "with legacy geometry, detections are close to those of 1.x, and not equal"
        migration.report(GEOMETRY.note(message, at))
        for head in model.dicts_at("rpn_head") + model.dicts_at("bbox_head"):
            if head.type in GUIDED_HEADS:
                message = f"since 2.0 {head.type} trains its location map the other way round than 1.x did"
                migration.report(
                    BEHAVIOUR_DIFFERS.warning(message, head.place("type"), "pass --geometry exact")
                )
    elif migration.model_is_v1 and migration.geometry == "modern":
        message = "modern geometry is for training anew: a 1.x checkpoint gives shifted boxes with it"
        migration.report(GEOMETRY.note(message, at))
    elif migration.geometry == "exact" and not migration.model_is_v1 and not wrapped(model):
        message = "--geometry exact has no effect, since this model is not written for 1.x"
        migration.report(GEOMETRY.note(message, at, "if it once was, migrate that original"))
