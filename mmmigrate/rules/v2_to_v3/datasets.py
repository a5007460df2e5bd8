"""Datasets and their wrappers."""

from __future__ import annotations

from typing import Any

from mmmigrate.inspect.datasets import datasets, is_wrapper, leaf_datasets, leaves, nested, one_per_file
from mmmigrate.knowledge.compat import PROPOSAL_DATASETS
from mmmigrate.knowledge.datasets import DATASETS, OPEN_IMAGES, SPLITS, WRAPPERS, XML_DATASETS
from mmmigrate.rules.edits import is_off
from mmmigrate.rules.rule import BEHAVIOUR_DIFFERS, NO_EQUIVALENT, Migration, rule
from mmmigrate.rules.v2_to_v3.pipelines import steps
from mmmigrate.rules.v2_to_v3.reports import HAD_NO_EFFECT, drop_setting
from mmmigrate.source.tree import ConfigDict, as_list, replacing


@rule("dataset-wrappers", since="3.0")
def spell_out_wrappers(config: ConfigDict, migration: Migration) -> None:
    """Only `ConcatDataset` joins datasets, and a wrapper rejects arguments that are not its own."""
    data = config.dict_at("data")
    if data is None:
        return
    for split in SPLITS:
        _spell_out(data, split, migration)
    for dataset in datasets(config):
        migration.is_static(dataset, "type", "dataset", "datasets", "pipeline")
        if isinstance(dataset.get("pipeline"), tuple):
            dataset["pipeline"] = replacing(dataset["pipeline"], list(dataset["pipeline"]))
    if data.find("test.type") == "ConcatDataset":
        message = "DetInferencer cannot take its pipeline from a test set that is made of several datasets"
        fix = "for inference, use a config with one test dataset"
        migration.report(BEHAVIOUR_DIFFERS.note(message, data.place("test"), fix))
    for step in steps(config):
        if step.type is None and step.holder:
            for item in step.holder:
                if not isinstance(item, ConfigDict) or item.type is None:
                    origin = getattr(item, "origin", None)
                    migration.report_opaque("a transform", origin and origin.place)


def _spell_out(holder: Any, key: Any, migration: Migration) -> None:
    value = holder.get(key) if isinstance(holder, ConfigDict) else holder[key]
    if isinstance(value, (list, tuple)):
        holder[key] = value[0] if len(value) == 1 else dict(type="ConcatDataset", datasets=value)
    elif not isinstance(value, ConfigDict):
        return
    elif not is_wrapper(value) and isinstance(value.get("ann_file"), (list, tuple)):
        holder[key] = _concatenated(value)
    dataset = holder[key]
    if not isinstance(dataset, ConfigDict) or not is_wrapper(dataset):
        return
    _remove_ignored(dataset, migration)
    _spell_out(dataset, "dataset", migration)
    if isinstance(dataset.get("datasets"), tuple):
        dataset["datasets"] = replacing(dataset["datasets"], list(dataset["datasets"]))
    if isinstance(dataset.get("datasets"), list):
        for index in range(len(dataset["datasets"])):
            _spell_out(dataset["datasets"], index, migration)


def _concatenated(dataset: ConfigDict) -> ConfigDict:
    joined = ConfigDict(type="ConcatDataset", datasets=[])
    dataset.move("separate_eval", joined)
    dataset.move("samples_per_gpu", joined)
    for part in one_per_file(dataset):
        part.origin = None
        joined["datasets"].append(part)
    return joined["datasets"][0] if len(joined["datasets"]) == 1 else joined


def _remove_ignored(wrapper: ConfigDict, migration: Migration) -> None:
    if wrapper.type not in WRAPPERS:
        return
    drop_setting(migration, wrapper, "dynamic_scale", "3.x scales with a `Resize` in the pipeline")
    if wrapper.type == "ClassBalancedDataset":
        _balance_as_before(wrapper, migration)
    ignored = [key for key in wrapper if key not in ("type", "samples_per_gpu", *WRAPPERS[wrapper.type])]
    if ignored:
        names = ", ".join(f"`{key}`" for key in ignored)
        message = f"2.x's {wrapper.type} ignored {names}, which 3.x's would reject"
        fix = "if they were meant to count, set them on the dataset inside"
        migration.report(HAD_NO_EFFECT.note(message, wrapper.place("type"), fix))
        wrapper.discard(*ignored)


def _balance_as_before(wrapper: ConfigDict, migration: Migration) -> None:
    """A file in COCO's format may have more categories than the config has classes."""
    members = [
        one for one in leaves(wrapper) if one.type not in (*XML_DATASETS, *OPEN_IMAGES, "CustomDataset")
    ]
    if any(one.get("classes") is not None or one.type not in DATASETS for one in members):
        migration.mend(
            wrapper, "3.x balances the dataset's classes alone; 2.x also counted the file's other categories"
        )


@rule("backend-args", since="3.0")
def rename_file_client_args(config: ConfigDict, migration: Migration) -> None:
    """`file_client_args` is now `backend_args`, and the local disk needs none."""
    for cfg in leaf_datasets(config) + [step.transform for step in steps(config)]:
        if not (cfg.type or "Load").startswith("Load") and "ann_file" not in cfg:
            continue
        if cfg.get("file_client_args") in (None, {"backend": "disk"}):
            cfg.discard("file_client_args")
        cfg.rename("file_client_args", "backend_args")


@rule("voc-class-names", since="3.0")
def name_own_voc_classes(config: ConfigDict, migration: Migration) -> None:
    """For a VOCDataset of 2012, the metric now prints VOC's 20 names, and stops at a 21st class."""
    for dataset in leaf_datasets(config, "val", "test"):
        is_2012 = "VOC2012" in f"{dataset.get('data_root')} {dataset.get('img_prefix')}"
        if (
            dataset.type == "VOCDataset"
            and is_2012
            and _class_names(dataset) != _class_names(ConfigDict(type=dataset.type))
        ):
            dataset["type"] = replacing(dataset["type"], "XMLDataset")


def _class_names(dataset: ConfigDict) -> list[Any]:
    stock = DATASETS.get(dataset.type or "")
    return as_list(dataset.get("classes") or (stock and stock.classes) or dataset.type)


@rule("concat-metainfo", since="3.0")
def share_metainfo(config: ConfigDict, migration: Migration) -> None:
    """A `ConcatDataset` had the classes of its first member. It now has none if the members differ at all."""
    for split in SPLITS:
        for wrapper in datasets(config, split):
            if wrapper.type == "ConcatDataset" and (keys := _unshared(wrapper, split == "train")):
                wrapper.put("ignore_keys", keys, at="datasets")


def _unshared(wrapper: ConfigDict, is_training: bool) -> list[str]:
    """The keys of the metainfo in which the members of a ConcatDataset may differ."""
    members = leaves(wrapper)
    keys = ["dataset_type"] * any(member.type == "VOCDataset" for member in members)
    differ = any(member.get(key) != members[0].get(key) for member in members for key in ("type", "classes"))
    # To evaluate, each metric needs the classes of its own member.
    if differ and (is_training or all(_class_names(one) == _class_names(members[0]) for one in members)):
        keys += ["classes", "palette"]
    return keys + ["cumulative_sizes"] * any(inner.type == "ConcatDataset" for inner in nested(wrapper)[1:])


@rule("dataset-arguments", since="3.0")
def rename_dataset_arguments(config: ConfigDict, migration: Migration) -> None:
    """`classes` goes into `metainfo`, and the folders of images and label maps go into `data_prefix`."""
    for wrapper in datasets(config):
        if wrapper.type == "ConcatDataset":
            wrapper.discard("separate_eval")
    for dataset in leaf_datasets(config):
        _move_classes(dataset)
        _move_prefixes(dataset)
        for key in ("data_root", "proposal_file", "separate_eval"):
            if dataset.get(key) is None or key == "separate_eval":
                dataset.discard(key)
        dataset.rename("seg_suffix", "seg_map_suffix")
        if dataset.type in OPEN_IMAGES:
            _adapt_open_images(dataset, migration)
    _read_old_formats(leaf_datasets(config), migration)


def _read_old_formats(every: list[ConfigDict], migration: Migration) -> None:
    old_proposals = "3.x cannot read a proposal file of 2.x, which is a list of arrays"
    for dataset in every:
        at = dataset.place("proposal_file")
        if dataset.type == "CustomDataset":
            migration.mend(dataset, "3.x has no CustomDataset, and reads no annotations in its format")
        elif "proposal_file" in dataset and dataset.type in PROPOSAL_DATASETS:
            migration.mend(dataset, old_proposals, at)
        elif "proposal_file" in dataset:
            fix = "test the RPN again on 3.x for each split, with DumpProposals as its evaluator"
            migration.report(BEHAVIOUR_DIFFERS.error(old_proposals, at, fix))


def _move_classes(dataset: ConfigDict) -> None:
    classes = dataset.get("classes")
    if classes is None:
        dataset.discard("classes")
        return
    dataset.put("metainfo", {}, at="classes")
    dataset.move("classes", dataset["metainfo"])
    stock = DATASETS.get(dataset.type or "")
    if isinstance(classes, (list, tuple)) and stock and 0 < len(stock.classes) < len(classes):
        # The visualizer stops at a label that its palette has no colour for. With none, it picks its own.
        dataset["metainfo"]["palette"] = None


def _move_prefixes(dataset: ConfigDict) -> None:
    if not dataset.keys() & {"ann_file", "img_prefix", "seg_prefix"}:
        return
    images = "sub_data_root" if dataset.type in XML_DATASETS else "img"
    dataset.put("data_prefix", {images: ""}, at="img_prefix" if "img_prefix" in dataset else "pipeline")
    for old, new in (("img_prefix", images), ("seg_prefix", "seg")):
        if dataset.get(old) is not None:
            dataset.move(old, dataset["data_prefix"], new)
        dataset.discard(old)


def _adapt_open_images(dataset: ConfigDict, migration: Migration) -> None:
    if is_off(dataset.pop("load_image_level_labels", True)):
        dataset.discard("image_level_ann_file")
    dataset.discard("get_metas", "load_from_file")
    missing = [key for key in ("meta_file", "hierarchy_file") if not dataset.get(key)]
    if missing:
        message = f"3.x's {dataset.type} needs {' and '.join(f'`{key}`' for key in missing)} for every split"
        fix = "name the file; mmdet's tools/misc/get_image_metas.py writes a meta file"
        migration.report(NO_EQUIVALENT.error(message, dataset.place("ann_file"), fix))
    if dataset.get("data_root"):
        message = (
            "3.x also looks for `label_file`, `hierarchy_file` and `image_level_ann_file` in `data_root`"
        )
        names = ("label_file", "hierarchy_file", "image_level_ann_file")
        if not all(str(dataset.get(name) or "/").startswith("/") for name in names):
            fix = "make those paths relative to `data_root`, or absolute"
            migration.report(BEHAVIOUR_DIFFERS.error(message, dataset.place("data_root"), fix))


@rule("filter-cfg", since="3.0")
def make_filter_cfg(config: ConfigDict, migration: Migration) -> None:
    """3.x trains on empty images and those under 32 pixels unless `filter_cfg` leaves them out.

    It also needs `test_mode` on the datasets that it evaluates.
    """
    # tools/train.py of 2.x left a validation set's own `test_mode` alone.
    like_training = [dataset for dataset in leaf_datasets(config, "val") if is_off(dataset.get("test_mode"))]
    for dataset in leaf_datasets(config, "train") + like_training:
        if "ann_file" not in dataset:
            continue
        if dataset.type in OPEN_IMAGES:
            # 2.x did not filter these.
            dataset.discard("filter_empty_gt")
            continue
        filters = ConfigDict(filter_empty_gt=True, min_size=32)
        dataset.put(
            "filter_cfg", filters, at="filter_empty_gt" if "filter_empty_gt" in dataset else "pipeline"
        )
        dataset.move("filter_empty_gt", filters)
        if dataset.type in (*XML_DATASETS, "WIDERFaceDataset"):
            if dataset.get("min_size"):
                dataset.move("min_size", filters, "bbox_min_size")
            dataset.discard("min_size")
    for dataset in leaf_datasets(config, "val", "test"):
        dataset.discard("filter_empty_gt")
        if dataset.type in (*XML_DATASETS, "WIDERFaceDataset") and not dataset.get("min_size"):
            dataset.discard("min_size")
        if "ann_file" in dataset and "filter_cfg" not in dataset:
            dataset.put("test_mode", True, at="pipeline")
