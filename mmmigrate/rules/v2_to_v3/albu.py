"""`Albu`, which hands a sample to albumentations."""

from __future__ import annotations

from mmmigrate.rules.rule import Migration, rule
from mmmigrate.rules.v2_to_v3.pipelines import full_pipelines, steps
from mmmigrate.source.tree import ConfigDict, replacing, walk

_KEYS = {"gt_labels": "gt_bboxes_labels", "gt_semantic_seg": "gt_seg_map"}
# Words in the names of the transforms that can lose an object.
_MOVING = ("Crop", "Rotate", "Affine", "Perspective", "Elastic", "Distortion", "Dropout")


@rule("albu-fields", since="3.0")
def rename_albu_fields(config: ConfigDict, migration: Migration) -> None:
    """Labels have a new name, and ignored boxes are flagged among the others, so `Albu` must keep both."""
    for step in steps(config, "Albu"):
        albu, keymap = step.transform, step.transform.dict_at("keymap") or ConfigDict()
        albu.discard("update_pad_shape")
        labels, fields = keymap.get("gt_labels", "gt_labels"), albu.find("bbox_params.label_fields")
        for old, new in _KEYS.items():
            keymap.rename(old, new)
        if isinstance(fields, (list, tuple)) and labels in fields:
            # 3.x turns the labels back into an array only under its own name for them.
            keymap.discard("gt_bboxes_labels")
            renamed = ["gt_bboxes_labels" if name == labels else name for name in fields]
            albu["bbox_params"]["label_fields"] = replacing(fields, [*renamed, "gt_ignore_flags"])
    for pipeline_steps in full_pipelines(config, "train"):
        if any(step.transform.get("with_mask") for step in pipeline_steps):
            for step in pipeline_steps:
                _bear_lost_masks(step.transform, migration)


def _bear_lost_masks(albu: ConfigDict, migration: Migration) -> None:
    if albu.type != "Albu" or "filter_lost_elements" not in (albu.dict_at("bbox_params") or ()):
        return
    names = [str(one.type) for one in walk(albu.get("transforms"))]
    moving = [name for name in names if any(word in name for word in _MOVING) and "Safe" not in name]
    if moving:
        migration.mend(
            albu, f"3.x's Albu stops with an IndexError when {moving[0]} leaves an image with no mask"
        )
