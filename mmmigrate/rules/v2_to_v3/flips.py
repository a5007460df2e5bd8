"""Several `RandomFlip`s in one pipeline."""

from __future__ import annotations

from mmmigrate.rules.rule import BEHAVIOUR_DIFFERS, Migration, rule
from mmmigrate.rules.v2_to_v3.pipelines import Step, full_pipelines
from mmmigrate.rules.v2_to_v3.reports import HAD_NO_EFFECT
from mmmigrate.source.tree import ConfigDict, as_list

# What these make of a mirrored image is the mirror image of what they make of the original.
_SYMMETRIC = ("Resize", "Normalize", "PhotoMetricDistortion", "YOLOXHSVRandomAug", "FilterAnnotations")
_KEEP_OLD_SHAPE = ("Pad", "Expand")
_SET_SHAPE = ("Resize", "RandomCrop", "RandomCenterCropPad", "Mosaic", "MixUp", "RandomAffine")
_FIX = "to flip in several directions, give one RandomFlip a list as its `direction`"


@rule("repeated-flips", since="3.0")
def remove_repeated_flips(config: ConfigDict, migration: Migration) -> None:
    """Each `RandomFlip` now draws for itself. In 2.x a later one repeated the first, so two cancelled."""
    for pipeline_steps in full_pipelines(config, "train"):
        live = [step for step in pipeline_steps if step.position is not None]
        at = [index for index, step in enumerate(live) if step.type == "RandomFlip" and not step.test_aug]
        if at:
            _report_stale_size(live[: at[0]], live[at[0]], migration)
        if len(at) > 1:
            between = [step.type for step in live[at[0] : at[-1]] if step.type != "RandomFlip"]
            _settle([live[index] for index in at], all(kind in _SYMMETRIC for kind in between), migration)


def _report_stale_size(before: list[Step], flip: Step, migration: Migration) -> None:
    sized = [step.type for step in before if step.type in (*_KEEP_OLD_SHAPE, *_SET_SHAPE)]
    if sized and sized[-1] in _KEEP_OLD_SHAPE and any(as_list(flip.transform.get("flip_ratio"))):
        message = f"3.x flips boxes with their image; 2.x misplaced them, by the size from before {sized[-1]}"
        fix = f"the old labels were wrong, so put RandomFlip before {sized[-1]} in the old config too"
        migration.report(BEHAVIOUR_DIFFERS.error(message, flip.transform.place("type"), fix))


def _settle(flips: list[Step], can_cancel: bool, migration: Migration) -> None:
    first, at = flips[0].transform, flips[1].transform.place("type")
    if not any(as_list(first.get("flip_ratio"))):
        message, removed = (
            "this RandomFlip is dropped: in 2.x it flipped only when the first one did",
            flips[1:],
        )
    elif can_cancel:
        outcome = "only the first is kept" if len(flips) % 2 else "all are dropped, and no image is flipped"
        message = f"in 2.x this RandomFlip repeated the first one's flip and so undid it: {outcome}"
        removed = flips[len(flips) % 2 :]
    else:
        message = "3.x draws anew for this RandomFlip; in 2.x it repeated whatever the first one did"
        for step in flips[1:]:
            if migration.mend(step.transform, message):
                step.transform["flip_ratio"] = step.transform.get("flip_ratio") or 0.5
        return
    migration.report(HAD_NO_EFFECT.warning(message, at, _FIX))
    for step in removed:
        step.replace()
