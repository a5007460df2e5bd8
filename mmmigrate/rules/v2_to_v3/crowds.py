"""Crowd and difficult boxes, which 2.x kept in a field of their own, and 3.x keeps among the others."""

from __future__ import annotations

from mmmigrate.rules.edits import is_off
from mmmigrate.rules.rule import BEHAVIOUR_DIFFERS, Migration, rule
from mmmigrate.rules.v2_to_v3.pipelines import full_pipelines, with_policies
from mmmigrate.source.tree import ConfigDict, as_list


@rule("crowds-in-transforms", since="3.0")
def keep_crowds_out(config: ConfigDict, migration: Migration) -> None:
    """Transforms that ask whether an image has any object left now count crowd and difficult boxes too."""
    for pipeline_steps in full_pipelines(config, "train"):
        steps = [step.transform for step in with_policies(pipeline_steps)]
        is_trained_on = any("gt_bboxes_ignore" in as_list(one.get("keys")) for one in steps)
        load = next((one for one in steps if one.type == "LoadAnnotations"), None)
        counting = next((one for one in steps if _counts_objects(one, is_trained_on)), None)
        if load is None or counting is None:
            continue
        difference = f"3.x's {counting.type} takes crowd and difficult boxes for objects, and 2.x's did not"
        # These two are all that read such boxes in 2.x.
        if is_trained_on or any(one.type == "MinIoURandomCrop" for one in steps):
            message = f"{difference}\nThey cannot be left out, since the pipeline uses them elsewhere."
            fix = "if the data has no such boxes, nothing differs; else use `mmmigrate project --mmdet`"
            migration.report(BEHAVIOUR_DIFFERS.error(message, counting.place("type"), fix))
        else:
            migration.mend(load, difference, counting.place("type"))


def _counts_objects(transform: ConfigDict, is_trained_on: bool) -> bool:
    if transform.type == "RandomCrop":
        return not transform.get("allow_negative_crop")
    if transform.type == "FilterAnnotations":
        return is_trained_on or not is_off(transform.get("keep_empty"))
    if transform.type == "Albu":
        return bool(transform.get("skip_img_without_anno"))
    return transform.type in ("RandomShift", "RandomCenterCropPad", "MixUp")
