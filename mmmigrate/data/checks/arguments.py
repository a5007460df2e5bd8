"""Dataset settings that mmdet rejects whatever the data."""

from __future__ import annotations

import difflib
from typing import Iterator

from mmmigrate.data.checks.classes import as_tuple, intended, setting
from mmmigrate.data.checks.heads import Model
from mmmigrate.data.faults import BUILD, EVALUATE, LOAD, Fault, stops
from mmmigrate.data.specs import Dataset, Wrapper
from mmmigrate.findings import Code
from mmmigrate.inspect.classes import names_in
from mmmigrate.inspect.misplaced import leftovers
from mmmigrate.knowledge.datasets import ARGUMENTS, KINDS, RELEASES, VOC_ARGUMENTS
from mmmigrate.source.tree import ConfigDict

CLASSES_KEY = Code("classes-wrong-key", "The classes are under a key that this release does not take.")
DATASET_SETTING = Code(
    "dataset-setting", "A dataset or wrapper has a setting that mmdet rejects, or lacks one."
)
NO_SEG_PREFIX = Code("no-seg-prefix", "Semantic maps are needed, but the dataset is not told where they are.")

_CLASS_KEYS = ("classes", "CLASSES", "metainfo", "METAINFO")
_RENAMED = {
    (3, "img_prefix"): "data_prefix=dict(img=...)",
    (3, "seg_prefix"): "data_prefix=dict(seg=...)",
    (3, "filter_empty_gt"): "filter_cfg=dict(filter_empty_gt=...)",
    (3, "min_size"): "filter_cfg=dict(bbox_min_size=...)",
    (2, "data_prefix"): "img_prefix=...",
    (2, "filter_cfg"): "filter_empty_gt=...",
}
# In 0.6 a dataset did the work of a pipeline.
_BEFORE_PIPELINES = (
    "img_scale",
    "img_norm_cfg",
    "size_divisor",
    "flip_ratio",
    "with_mask",
    "with_crowd",
    "with_label",
)
# The runner takes these out of `data.val` and `data.test` before it builds them.
_LOADER_KEYS_2X = ("samples_per_gpu",)


def faults(dataset: Dataset, model: Model) -> Iterator[Fault]:
    yield from misplaced_classes(dataset)
    if not dataset.is_v1:
        yield from _unknown_arguments(dataset)
    if not dataset.unknown_keys:
        yield from _bad_type(dataset)
    if dataset.kind and not dataset.unknown_keys:
        yield from _bad_settings(dataset, model)


def misplaced_classes(dataset: Dataset) -> Iterator[Fault]:
    for key in _CLASS_KEYS if dataset.kind else ():
        if key in dataset.cfg and key not in ARGUMENTS[dataset.major]:
            what = f"mmdet {RELEASES[dataset.major]} takes no `{key}` in a dataset"
            names = names_in(intended(dataset))
            fix = f"write {setting(dataset.major, as_tuple(names) if names else '...')} in its place"
            yield Fault(CLASSES_KEY, "error", what, unexpected(key), fix, at=dataset.place(key))


def _unknown_arguments(dataset: Dataset) -> Iterator[Fault]:
    if dataset.kind is None:
        return
    known = [*ARGUMENTS[dataset.major], *(VOC_ARGUMENTS[dataset.major] * (dataset.kind.format == "voc"))]
    tolerated: tuple[str, ...] = _LOADER_KEYS_2X if dataset.major == 2 and not dataset.trains else ()
    old = [key for key in _BEFORE_PIPELINES if key in dataset.cfg and "pipeline" not in dataset.cfg]
    if old:
        what = f"{dataset.type} is written for mmdet 0.6, with `{old[0]}` and no `pipeline`"
        fix = "migrate the config with `mmmigrate config`, which writes the pipeline"
        yield bad_setting(dataset, old[0], what, unexpected(old[0]), fix)
        tolerated = (*tolerated, *old)
    unset = [key for key in known if key not in dataset.cfg]
    extra = [key for key in dataset.cfg if key not in (*known, *tolerated, *_CLASS_KEYS)]
    if left := leftovers(dataset.cfg, extra):
        yield bad_setting(dataset, "type", left.cause, unexpected(left.keys[0]), left.fix)
    for key in extra:
        if not left or key not in left.keys:
            near = _RENAMED.get((dataset.major, key)) or "".join(
                difflib.get_close_matches(str(key), unset, 1, 0.75)
            )
            fix = f"write {near} in its place" if near else "remove it"
            yield bad_setting(dataset, key, f"{dataset.type} takes no `{key}`", unexpected(key), fix)


def _bad_type(dataset: Dataset) -> Iterator[Fault]:
    if dataset.type is None:
        effect = stops(BUILD, "KeyError: 'type'")
        yield bad_setting(
            dataset, "type", "there is no `type`", effect, "add one, such as type='CocoDataset'"
        )
    for name in KINDS:
        if name != dataset.type and name.lower() == (dataset.type or "").lower():
            effect = stops(BUILD, f"KeyError: '{dataset.type} is not in the ... registry'")
            what = f"mmdet spells {dataset.type} as {name}"
            fix = f"write type={name!r}, unless a module of yours registers this name"
            yield Fault(DATASET_SETTING, "warning", what, effect, fix, at=dataset.place("type"))
    if dataset.kind and dataset.major not in dataset.kind.majors:
        other = "BaseDetDataset" if dataset.major == 3 else "CustomDataset"
        what = f"mmdet {RELEASES[dataset.major]} has no {dataset.type}"
        effect = stops(BUILD, f"KeyError: '{dataset.type} is not in the ... registry'")
        yield bad_setting(
            dataset, "type", what, effect, f"convert the annotations for CocoDataset or {other}"
        )


def _bad_settings(dataset: Dataset, model: Model) -> Iterator[Fault]:
    cfg = dataset.cfg
    if dataset.ann_file is None:
        fix = "name one file" + (", and join several with ConcatDataset" if dataset.major == 3 else "")
        yield bad_setting(dataset, "ann_file", "`ann_file` is not a path", stops(BUILD, "TypeError"), fix)
    if dataset.trains and dataset.test_mode and dataset.major == 2:
        effect = stops("in GroupSampler", "AssertionError")
        yield bad_setting(
            dataset, "test_mode", "training data is in `test_mode`", effect, "remove `test_mode`"
        )
    elif dataset.test_mode and dataset.major == 2 and dataset.loading.boxes:
        what, effect = "LoadAnnotations is in a test pipeline", stops(LOAD, "KeyError: 'ann_info'")
        yield bad_setting(dataset, "pipeline", what, effect, "use the test pipeline here")
    if dataset.format == "voc" and dataset.test_mode and dataset.box_min_size:
        key, when = ("min_size", EVALUATE) if dataset.major == 2 else ("filter_cfg", BUILD)
        what = "a smallest box size is set in `test_mode`"
        yield bad_setting(dataset, key, what, stops(when, "AssertionError"), f"remove `{key}` here")
    if dataset.classes is not None and not isinstance(dataset.classes, (str, list, tuple)):
        effect = stops(BUILD, "ValueError: Unsupported type ... of classes.") if dataset.major == 2 else ""
        what = "`classes` is not a tuple, a list or a path"
        yield bad_setting(dataset, "classes", what, effect, "write a tuple of names")
    if dataset.major == 3 and cfg.get("metainfo") is not None and cfg.dict_at("metainfo") is None:
        effect = stops(BUILD, "TypeError: metainfo should be a Mapping or Config")
        yield bad_setting(
            dataset, "metainfo", "`metainfo` is not a dict", effect, f"write {setting(3, '...')}"
        )
    yield from _bad_prefixes(dataset)
    yield from _no_semantic_maps(dataset, model)
    yield from _no_masks(dataset, model)
    if dataset.major == 3 and cfg.get("file_client_args") is not None:
        effect = stops(BUILD, "RuntimeError: The `file_client_args` is deprecated")
        yield bad_setting(
            dataset, "file_client_args", "3.x takes no `file_client_args`", effect, "use `backend_args`"
        )


def _bad_prefixes(dataset: Dataset) -> Iterator[Fault]:
    key = dataset.prefix_key
    value = dataset.cfg.get(key)
    if dataset.major == 2 and isinstance(value, (list, tuple)):
        what = "`img_prefix` is a list that does not have one entry for each `ann_file`"
        yield bad_setting(dataset, key, what, stops(BUILD, "IndexError or TypeError"), "make the lists match")
    elif dataset.major == 2 and dataset.type == "VOCDataset":
        if "VOC2007" not in dataset.img_prefix and "VOC2012" not in dataset.img_prefix:
            what = "`img_prefix` holds neither 'VOC2007' nor 'VOC2012'"
            effect = stops(BUILD, "ValueError: Cannot infer dataset year from img_prefix")
            yield bad_setting(
                dataset, key, what, effect, "use type='XMLDataset' with `classes`, or rename the folder"
            )
    elif dataset.major == 3 and isinstance(value, str):
        effect = stops(BUILD, "AttributeError: 'str' object has no attribute 'items'")
        fix = f"write data_prefix=dict({dataset.prefix_entry}={value!r})"
        yield bad_setting(dataset, key, "`data_prefix` is a string, not a dict", effect, fix)
    elif dataset.major == 3 and dataset.prefix_entry == "img" and "img_prefix" not in dataset.cfg:
        has_prefix = isinstance(dataset.cfg.find("data_prefix.img"), str)
        if not has_prefix:
            what, effect = "`data_prefix` has no `img`", stops(BUILD, "KeyError: 'img'")
            yield bad_setting(
                dataset, key, what, effect, "write data_prefix=dict(img='folder of the images/')"
            )


def _no_semantic_maps(dataset: Dataset, model: Model) -> Iterator[Fault]:
    needed = dataset.trains and model.has_semantic_head
    if dataset.seg_prefix is not None or not (needed or (dataset.major == 2 and dataset.loading.semantic)):
        return
    key = "seg_prefix" if dataset.major == 2 else "data_prefix['seg']"
    error = "TypeError: expected str, bytes or os.PathLike object, not NoneType"
    effect = stops("at the first batch", error if dataset.major == 2 else "AttributeError: ... '_gt_sem_seg'")
    what = f"{'the semantic head' if needed else 'with_seg=True'} needs semantic maps, but there is no {key}"
    fix = f"set {key} to the folder of the maps, or remove the semantic head and with_seg=True"
    yield Fault(NO_SEG_PREFIX, "error", what, effect, fix, at=dataset.place())


def _no_masks(dataset: Dataset, model: Model) -> Iterator[Fault]:
    loading, is_voc = dataset.loading, dataset.format == "voc"
    if is_voc and loading.masks and loading.is_known:
        effect = stops(LOAD, "KeyError: 'masks'" if dataset.major == 2 else "KeyError: 'mask'")
        what, fix = "with_mask=True, but VOC's XML has no masks", "set with_mask=False, with no mask head"
        yield bad_setting(dataset, "pipeline", what, effect, fix)
    elif dataset.trains and model.needs_masks and loading.is_known and not loading.masks:
        effect = stops("at the first batch", "AttributeError or TypeError, in the mask head")
        what, fix = (
            "the model has a mask head, but no masks are loaded",
            "set with_mask=True in LoadAnnotations",
        )
        yield bad_setting(dataset, "pipeline", what, effect, fix)


def absent_splits(tree: ConfigDict) -> Iterator[Fault]:
    """2.28 looks at all three before it trains, even with --no-validate."""
    data = tree.dict_at("data")
    if data is not None and all(key in tree for key in ("model", "optimizer")) and "train" in data:
        for name in ("val", "test"):
            if name not in data:
                effect = stops(
                    "before it trains", f"AttributeError: 'ConfigDict' object has no attribute '{name}'"
                )
                fix = f"add data.{name}; it may be the same as another split"
                yield Fault(DATASET_SETTING, "error", f"`data` has no `{name}`", effect, fix, at=data.place())


def bad_setting(node: Dataset | Wrapper, key: str, what: str, effect: str, fix: str) -> Fault:
    return Fault(DATASET_SETTING, "error", what, effect, fix, at=node.cfg.place(key))


def unexpected(key: str) -> str:
    return stops(BUILD, f"TypeError: __init__() got an unexpected keyword argument {key!r}")
