"""The end of a pipeline: what the model is handed."""

from __future__ import annotations

from mmmigrate.inspect.datasets import leaf_datasets
from mmmigrate.rules.rule import BEHAVIOUR_DIFFERS, NO_EQUIVALENT, Migration, rule
from mmmigrate.rules.v2_to_v3.pipelines import FORMATTERS, Step, full_pipelines, steps
from mmmigrate.rules.v2_to_v3.reports import HAD_NO_EFFECT, quote
from mmmigrate.source.tree import ConfigDict, as_list, replacing, walk

TEST_META = ("img_id", "img_path", "ori_shape", "img_shape", "scale_factor")
FLIP_META = ("flip", "flip_direction")
# PackDetInputs or the preprocessor gives these under some name, or nothing reads them any more.
_OLD_META = (*TEST_META, *FLIP_META, "filename", "ori_filename", "pad_shape", "img_norm_cfg")
_PACKED = (
    *("img", "proposals", "gt_semantic_seg"),
    *("gt_bboxes", "gt_labels", "gt_masks", "gt_bboxes_ignore", "gt_labels_ignore", "gt_masks_ignore"),
)
_LOADERS = ("LoadAnnotations", "LoadPanopticAnnotations")


@rule("ignored-boxes", since="3.0")
def keep_ignoring_nothing(config: ConfigDict, migration: Migration) -> None:
    """Assigners now always get crowd and difficult boxes. 2.x passed them only if `Collect` listed them."""
    collects = [
        step.transform
        for pipeline_steps in full_pipelines(config, "train")
        for step in pipeline_steps
        if step.type == "Collect"
    ]
    lists = [collect.get("keys") for collect in collects]
    if not lists or not all(
        isinstance(keys, (list, tuple)) and "gt_bboxes_ignore" not in keys for keys in lists
    ):
        return
    for assigner in walk(config.find("model.train_cfg")):
        if assigner.type == "CenterRegionAssigner":
            migration.mend(assigner, "3.x leaves out the anchors on crowd boxes, which 2.x trained on")
        threshold = assigner.get("ignore_iof_thr")
        if isinstance(threshold, (int, float)) and threshold > 0:
            message = f"{quote(assigner, 'ignore_iof_thr')} is now -1: `Collect` passed no boxes to ignore"
            fix = "set it back if anchors on crowd and difficult boxes should be ignored"
            migration.report(HAD_NO_EFFECT.note(message, assigner.place("ignore_iof_thr"), fix))
            assigner["ignore_iof_thr"] = replacing(threshold, -1)


@rule("pack-inputs", since="3.0")
def pack_inputs(config: ConfigDict, migration: Migration) -> None:
    """`PackDetInputs` replaces `Collect` and the transforms that made tensors.

    Metrics get their ground truth from the test pipeline, at the image's own size.
    """
    for step in steps(config, *FORMATTERS):
        step.replace()
    for pipeline_steps in full_pipelines(config, "train"):
        if pipeline_steps[-1].type == "Collect":
            _pack(pipeline_steps[-1].transform, (*TEST_META, *FLIP_META), (), migration)
    for split in ("val", "test"):
        kinds = [dataset.type or "" for dataset in leaf_datasets(config, split)]
        # OpenImagesMetric reads these from the sample.
        wanted = ("instances", "image_level_labels") if any("OpenImages" in kind for kind in kinds) else ()
        for pipeline_steps in full_pipelines(config, split):
            if pipeline_steps[-1].type == "Collect":
                if pipeline_steps[-1].test_aug is None and any(
                    step.type == "RandomFlip" for step in pipeline_steps
                ):
                    message = (
                        f"3.x evaluates `data.{split}` with this pipeline, and does not undo its random flips"
                    )
                    at = pipeline_steps[-1].transform.place("type")
                    migration.report(BEHAVIOUR_DIFFERS.error(message, at, "give it the test pipeline"))
                _pack(pipeline_steps[-1].transform, TEST_META, wanted, migration)
                # CocoPanopticMetric reads the label maps itself, and inference then needs no panopticapi.
                if "CocoPanopticDataset" not in kinds:
                    _load_ground_truth(pipeline_steps, "segm" in as_list(config.find("evaluation.metric")))


def _pack(collect: ConfigDict, usual: tuple[str, ...], wanted: tuple[str, ...], migration: Migration) -> None:
    migration.is_static(collect, "keys", "meta_keys")
    lost = [key for key in as_list(collect.get("keys")) if isinstance(key, str) and key not in _PACKED]
    if lost:
        message = f"PackDetInputs does not pass on {', '.join(f'`{key}`' for key in lost)}"
        fix = "list it in `meta_keys`, or pack it in a subclass of PackDetInputs"
        migration.report(NO_EQUIVALENT.error(message, collect.place("keys"), fix))
    extra = [
        key for key in as_list(collect.get("meta_keys")) if isinstance(key, str) and key not in _OLD_META
    ]
    collect["type"] = replacing(collect["type"], "PackDetInputs")
    collect.discard("keys", "meta_keys")
    if extra or wanted or usual == TEST_META:
        collect["meta_keys"] = (*usual, *wanted, *extra)


def _load_ground_truth(pipeline_steps: list[Step], masks: bool) -> None:
    loader = ConfigDict(type="LoadAnnotations", with_bbox=True, **({"with_mask": True} if masks else {}))
    for step in pipeline_steps:
        if step.type in _LOADERS:
            step.replace()
            loader = step.transform
    pipeline_steps[-1].replace(loader, pipeline_steps[-1].transform)


@rule("proposal-broadcaster", since="3.0")
def broadcast_to_proposals(config: ConfigDict, migration: Migration) -> None:
    """Transforms move ready-made proposals only inside a `ProposalBroadcaster`."""
    for step in steps(config, "LoadProposals"):
        pipeline, start = step.holder, step.position or 0
        kinds = [item.type if isinstance(item, ConfigDict) else None for item in pipeline]
        while start < len(kinds) and (kinds[start] or "").startswith("Load"):
            start += 1
        ends = (*_LOADERS, "Normalize", "KeyMapper", "PackDetInputs", "ProposalBroadcaster")
        end = next((index for index in range(start, len(kinds)) if kinds[index] in ends), len(kinds))
        if end > start:
            pipeline[start:end] = [ConfigDict(type="ProposalBroadcaster", transforms=pipeline[start:end])]
