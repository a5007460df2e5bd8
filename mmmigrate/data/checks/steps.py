"""Pipelines that fail, or that part the truth from the image."""

from __future__ import annotations

from typing import Iterator

from mmmigrate.data.checks.heads import Model
from mmmigrate.data.faults import Fault, Log, stops
from mmmigrate.data.flow import Flow, Sample, Visit
from mmmigrate.data.specs import Dataset, Split, number, scores_coco
from mmmigrate.findings import Code
from mmmigrate.inspect.parts import is_carried
from mmmigrate.knowledge.transforms import METRICS_ON_LOADED_TRUTH, ONLY_IN_2X, SWITCHES, TRUTH
from mmmigrate.source.tree import ConfigDict, type_of

META_KEY_MISSING = Code("meta-key-missing", "A pipeline does not record a fact that is read after it.")
STEP_MISSING = Code("step-missing", "A step of a pipeline, or the model after it, lacks what it needs.")
TRUTH_DISPLACED = Code("truth-displaced", "A pipeline leaves the truth and the image or detections apart.")

_SOURCES = {
    **dict.fromkeys(("array", "img"), ("the image", "put LoadImageFromFile before it")),
    **{
        key: (f"`{key}`", f"put LoadAnnotations before it{'' if usual else f', with {switch}=True'}")
        for switch, (key, usual) in SWITCHES.items()
    },
    "proposals": ("`proposals`", "put LoadProposals before it"),
    "scale": ("a size", "give it `img_scale`, or put it inside MultiScaleFlipAug"),
    "mix_results": (
        "other images to mix in",
        "wrap the dataset in MultiImageMixDataset, and move this step and the later ones to the wrapper's "
        "own `pipeline`",
    ),
}
_CURES_2X = {
    "scale_factor": "add a Resize; to keep each image's size, give MultiScaleFlipAug scale_factor=1.0 in the "
    "place of `img_scale`",
    "flip": "add dict(type='RandomFlip', flip_ratio=0.0), which flips nothing",
    "img_norm_cfg": "add a Normalize; mean=[0, 0, 0], std=[1, 1, 1] and to_rgb=False change nothing",
}
# Their heads clip boxes to `img_shape` and divide them by `scale_factor`. Those of SOLO or CenterNet do not.
_RESCALING_DETECTORS = (
    *("FasterRCNN", "MaskRCNN", "CascadeRCNN", "HybridTaskCascade", "RetinaNet", "FCOS", "ATSS", "GFL"),
    *("RTMDet", "DETR", "DeformableDETR", "DINO"),
)
_LOADS = "when it loads the first image"


def faults(tree: ConfigDict, split: Split, dataset: Dataset, model: Model) -> Iterator[Fault]:
    if dataset.is_v1 or not dataset.cfg.get("pipeline") or is_carried(dataset.cfg):
        return
    if tree.get("default_scope", "mmdet") != "mmdet":
        return  # mmyolo and its kin have other classes of the same names.
    flow = Flow(dataset.major, dataset.major == 2 and not dataset.trains and _is_batched(split, dataset))
    end = flow.of(dataset)
    for cfg in flow.unknown if dataset.major == 3 and "custom_imports" not in tree else ():
        if cfg.type in ONLY_IN_2X:
            fix = "migrate the 2.x config with `mmmigrate config`; a pipeline of 3.x ends in PackDetInputs"
            effect = stops("when it builds the dataset", f"KeyError: '{cfg.type} is not in the registry'")
            yield Fault(STEP_MISSING, "error", f"3.x has no {cfg.type}", effect, fix, at=cfg.place("type"))
            return
    # What follows a step that fails is never reached.
    stopped = next((fault for visit in flow.visits for fault in _unmet(visit, dataset)), None)
    if stopped := stopped or next(_unfinished(flow, end, dataset), None):
        yield stopped
        return
    yield from _not_collected(flow) if dataset.major == 2 else _not_packed(flow, tree, split, dataset)
    yield from _displaced_in_training(flow, model) if dataset.trains else _displaced_in_tests(flow, split)


def fails(log: Log) -> bool:
    return any(fault.code in (META_KEY_MISSING, STEP_MISSING) for fault in log.faults)


def _is_batched(split: Split, dataset: Dataset) -> bool:
    loader = split.loader.dict_at(f"{split.name}_dataloader") or ConfigDict()
    return any(
        (number(one.get("samples_per_gpu")) or 1) > 1 for one in (dataset.cfg, *dataset.wrappers, loader)
    )


def _unmet(visit: Visit, dataset: Dataset) -> Iterator[Fault]:
    cfg, step, before = visit
    for key in (key for key in step.needs if key in _SOURCES and before.lacks(key)):
        if key == "scale" and "scale_factor" in before.keys:
            continue
        needed, fix = _SOURCES[key]
        what, error = (
            f"{cfg.type} needs {needed}, which no step before it gives",
            "KeyError or AssertionError",
        )
        if before.formatter and (key in ("array", "img") or dataset.major == 3):
            what, fix = (
                f"{cfg.type} stands after {before.formatter.type}",
                f"move it before {before.formatter.type}",
            )
            error = "KeyError, AttributeError, AssertionError or TypeError"
        elif key in TRUTH and dataset.major == 2 and dataset.test_mode:
            fix = "a test pipeline has no truth: take this out"
        elif key == "scale":
            error = "TypeError"
        yield Fault(STEP_MISSING, "error", what, stops(_LOADS, error), fix, at=cfg.place("type"))


def _unfinished(flow: Flow, end: Sample, dataset: Dataset) -> Iterator[Fault]:
    def fault(what: str, fix: str, error: str = "AttributeError or TypeError") -> Fault:
        effect = stops("at the first batch", error)
        return Fault(STEP_MISSING, "error", what, effect, fix, at=dataset.place("pipeline"))

    packer = "Collect" if dataset.major == 2 else "PackDetInputs"
    packing = next((visit for visit in flow.visits if "packed" in visit.step.gives), None)
    if end.lacks("packed"):
        yield fault(
            f"the pipeline has no {packer}", f"end it with {packer}", "KeyError, TypeError or RecursionError"
        )
    elif packing and dataset.major == 3:
        if dataset.trains and all(map(packing.before.lacks, TRUTH)):
            yield fault(
                "training needs the truth, which no step loads",
                "put LoadAnnotations after the image is loaded",
            )
    elif packing and dataset.trains and not end.is_open:
        if "img" in packing.step.needs and "array" in packing.before.keys:
            yield fault("no step makes tensors", "put DefaultFormatBundle before Collect", "RuntimeError")
        elif "views" in end.keys:
            yield fault("this is a test pipeline, with MultiScaleFlipAug", "use the training pipeline here")
        elif set(packing.step.needs).isdisjoint(TRUTH):
            yield fault("Collect takes none of the truth", "add 'gt_bboxes' and 'gt_labels' to its `keys`")
    elif packing and dataset.test_mode and end.lacks("views") and not dataset.loading.boxes:
        fix = "put the steps after LoadImageFromFile inside MultiScaleFlipAug"
        yield fault("a test pipeline has to give a list of views", fix)


def _not_collected(flow: Flow) -> Iterator[Fault]:
    for cfg, _, before in (visit for visit in flow.visits if "packed" in visit.step.gives):
        wanted = cfg.get("meta_keys", tuple(_CURES_2X))
        for key, cure in _CURES_2X.items():
            if isinstance(wanted, (list, tuple)) and key in wanted and before.lacks(key):
                what, effect = f"no step records `{key}`", stops("in Collect", f"KeyError: {key!r}")
                yield Fault(META_KEY_MISSING, "error", what, effect, cure, at=cfg.place("type"))


def _not_packed(flow: Flow, tree: ConfigDict, split: Split, dataset: Dataset) -> Iterator[Fault]:
    model = tree.dict_at("model") or ConfigDict()
    read = ["img_shape", "scale_factor"] if type_of(model) in _RESCALING_DETECTORS else []
    read += ["img_id", "ori_shape"] if any(map(scores_coco, split.evaluators)) else []
    for cfg, _, before in (v for v in flow.visits if "packed" in v.step.gives and not dataset.trains):
        packed = cfg.get("meta_keys")
        for key in read:
            also = ", or an AssertionError that it is not None" * (key == "scale_factor")
            effect = stops("when it predicts", f"KeyError: {key!r}{also}")
            if isinstance(packed, (list, tuple)) and key not in packed:
                what, fix = (
                    f"`meta_keys` leaves out {key!r}",
                    f"add {key!r} to the `meta_keys` of PackDetInputs",
                )
                yield Fault(META_KEY_MISSING, "error", what, effect, fix, at=cfg.place("meta_keys"))
            elif key == "scale_factor" and before.lacks(key):
                what = "no step records `scale_factor`"
                fix = "add a Resize; dict(type='Resize', scale_factor=1.0) keeps each image's size"
                yield Fault(META_KEY_MISSING, "error", what, effect, fix, at=cfg.place("type"))


def _displaced_in_training(flow: Flow, model: Model) -> Iterator[Fault]:
    for cfg, step, before in flow.visits:
        if type_of(cfg) == "LoadAnnotations" and before.changes:
            first = before.changes[0].type
            effect = f"{first} changes the image and not its boxes, so mmdet trains on boxes in wrong places."
            what, fix = f"LoadAnnotations stands after {first}", f"move it before {first}"
            yield Fault(TRUTH_DISPLACED, "error", what, effect, fix, at=cfg.place("type"))
        elif step.spoils_masks and step.geometry and "gt_masks" in before.keys and model.needs_masks:
            effect = "The masks no longer fit their boxes, or mmdet stops: IndexError or NotImplementedError"
            fix = "remove it" + "; CachedMosaic and CachedMixUp do carry masks" * (flow.major == 3)
            yield Fault(
                TRUTH_DISPLACED,
                "error",
                f"{cfg.type} does not carry masks",
                effect,
                fix,
                at=cfg.place("type"),
            )


def _displaced_in_tests(flow: Flow, split: Split) -> Iterator[Fault]:
    metric = next((name for name in map(type_of, split.evaluators) if name in METRICS_ON_LOADED_TRUTH), None)
    is_resized = False
    for cfg, step, before in flow.visits:
        if step.geometry == "moves":
            what, fix = (
                f"{cfg.type} moves the image that is evaluated",
                f"remove {cfg.type} from this pipeline",
            )
            effect = "Detections are not moved back, so even perfect ones can score as wrong."
        elif step.geometry and metric and "gt_bboxes" in before.keys:
            what, fix = f"{cfg.type} resizes the truth", f"move LoadAnnotations after {cfg.type}"
            effect = (
                f"{metric} compares it with detections in the original image, so perfect ones score as wrong."
            )
        elif step.geometry and flow.major == 3 and is_resized and before.changes:
            what, fix = "the image is resized twice", "keep one of the two steps"
            effect = "Detections are scaled back only by the second factor, so perfect ones score as wrong."
        else:
            is_resized |= bool(step.geometry)
            continue
        yield Fault(TRUTH_DISPLACED, "error", what, effect, fix, at=cfg.place("type"))
