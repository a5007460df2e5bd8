"""Takes a config through the rules with the project's own parts out of their sight."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any, Callable, Sequence

from mmmigrate.config.options import Options
from mmmigrate.inspect.datasets import is_wrapper, leaves, nested
from mmmigrate.inspect.own_types import named_types
from mmmigrate.inspect.stand_ins import HIDDEN, StandIns
from mmmigrate.knowledge.datasets import SPLITS
from mmmigrate.knowledge.porting import FIRST_WITH_TORCH_DDP
from mmmigrate.knowledge.releases import BACKGROUND_LAST, V1
from mmmigrate.project.plan import Plan, Planner
from mmmigrate.rules.rule import Migration, apply_rules, as_ours
from mmmigrate.rules.v2_to_v3.evaluators import BEST_KEYS, LOOP_KEYS
from mmmigrate.source.merge import DELETE
from mmmigrate.source.tree import ConfigDict, as_list, clone, replacing, walk

_POOLS = re.compile(r"(?i)adaptive_?(avg|max)_?pool")
_NORMS = re.compile(r"BatchNorm|\bBN\b|norm_cfg")
_FOR_AN_IMAGE = ("img_scale", "img_norm_cfg", "size_divisor", "resize_keep_ratio")
_FOR_THE_HOOK = ("type", "tmpdir", "gpu_collect", "broadcast_bn_buffer")


def migrate_with_plan(
    planner: Planner, plan: Plan, options: Options, imports: Sequence[str] | None
) -> Migration:
    """`imports` takes the place of the list in `custom_imports`, if it is given."""
    config, tree, scope = planner.config, clone(planner.tree), planner.install.package.name
    for cfg in walk(tree):
        cfg.discard(DELETE)
    if imports:
        tree.setdefault("custom_imports", dict(imports=[], allow_failed_imports=False))
        tree["custom_imports"]["imports"] = replacing(tree["custom_imports"].get("imports"), list(imports))
    elif imports is not None and "custom_imports" in tree:
        tree["custom_imports"]["imports"] = []
    restorers = [_hide_types(tree, plan, scope, planner.install.is_early)]
    if planner.install.is_early and any(plan.carried):
        # The rules see only its schedule and its hooks, and must not look for heads to convert.
        options = replace(options, source=BACKGROUND_LAST, geometry=None)
        if plan.carried.model and planner.needs_early_optimizer:
            restorers.append(_hide_optimizer(tree["optimizer"], scope))
    if plan.carried.model and tree.dict_at("model") is not None:
        restorers.append(_hide_model(tree, scope))
        # Its checkpoints fit it as they are.
        skipped = () if tree.get("resume_from") else ("old-checkpoint",)
        options = replace(options, skip={*options.skip, *skipped})
    if plan.carried.data and tree.dict_at("data") is not None:
        restorers.append(_hide_data(tree, scope))
    migration = options.apply_rules(replace(config, tree=tree))
    for restore in reversed(restorers):
        restore(migration.config)
    has_hook = any(kind == "hook" for kind, _ in plan.carried_types)
    if has_hook and planner.tree.get("optimizer_config", {}) is None:
        migration.config["hooks_take_the_step"] = True  # 2.x then had no hook of its own for that.
    batches = migration.config.dict_at("train_dataloader.batch_sampler")
    if (
        batches
        and batches.type == "AspectRatioBatchSampler"
        and not options.stock
        and _needs_two_images(planner, plan)
    ):
        as_ours(batches, migration)
        apply_rules([], migration)
    migration.original = config.tree
    if planner.install.is_early and any(plan.carried):
        migration.model_is_v1 = True  # Its `num_classes` still counts the background.
        if plan.carried.model and (planner.install.release or V1) < FIRST_WITH_TORCH_DDP:
            migration.config["find_unused_parameters"] = True
    return migration


def _needs_two_images(planner: Planner, plan: Plan) -> bool:
    """3.x does not fill up an epoch's last batch, and batch norm after global pooling stops at one image."""
    parts = [one for (kind, _), one in {**plan.ported, **plan.carried_types}.items() if kind == "model"]
    texts = (planner.install.codebase.file(one.module).text for one in parts)
    return any(_POOLS.search(text) and _NORMS.search(text) for text in texts)


def _scoped(cfg: ConfigDict, scope: str, key: str = "type") -> None:
    if isinstance(cfg.get(key), str):
        cfg[key] = replacing(cfg[key], f"{scope}.{cfg[key].replace('mmdet.', '', 1)}")


def _hide_types(tree: ConfigDict, plan: Plan, scope: str, is_early: bool) -> Callable[[ConfigDict], None]:
    """For the ported types, and for carried hooks and optimizers."""
    stand_ins = StandIns()
    for one in named_types(tree):
        key = one.kind, one.name
        if key in plan.ported:
            # A list of classes gets CocoDataset's arguments and evaluator.
            stand_ins.hide(one, "CocoDataset" if one.kind == "data" else HIDDEN)
            if one.path == ("model", "backbone") and tree["model"].get("pretrained"):
                tree["model"].move("pretrained", one.cfg)  # 2.x's detectors did this.
        elif key in plan.carried_types and one.kind in ("hook", "optimizer") and len(one.path) == 1:
            stand_ins.hide(one, afterwards=None if is_early else f"{scope}.{one.name}")
    return stand_ins.restore


def _hide_optimizer(optimizer: ConfigDict, scope: str) -> Callable[[ConfigDict], None]:
    options = optimizer.pop("paramwise_options", None)

    def restore(config: ConfigDict) -> None:
        if wrapper := config.dict_at("optim_wrapper"):
            wrapper["constructor"] = f"{scope}.OptimizerBuilder"
            wrapper.update(dict(paramwise_cfg=options) if options else {})

    return restore


def _hide_model(tree: ConfigDict, scope: str) -> Callable[[ConfigDict], None]:
    model = tree["model"]
    for key in ("train_cfg", "test_cfg"):
        if tree.get(key) is not None and model.get(key) is None:
            tree.move(key, model)
        tree.discard(key)
    tree["model"] = dict(type=HIDDEN) if "type" in model else {}

    def restore(config: ConfigDict) -> None:
        _scoped(model, scope)
        if "data_preprocessor" in config["model"]:
            after_type = next((key for key in model if key != "type"), None)
            model.put("data_preprocessor", config["model"]["data_preprocessor"], at=after_type)
        config["model"] = model

    return restore


def _hide_data(tree: ConfigDict, scope: str) -> Callable[[ConfigDict], None]:
    """Stock datasets stand in, from which the rules make the loaders, the loops and the hooks."""
    data, evaluation, options = tree["data"], tree.dict_at("evaluation") or ConfigDict(), ConfigDict()
    collects_on_gpu = evaluation.get("gpu_collect") is True
    evaluation.discard(*_FOR_THE_HOOK)
    for key in [key for key in evaluation if key not in (*LOOP_KEYS, *BEST_KEYS)]:
        evaluation.move(key, options)
    if collects_on_gpu:
        options["collect_device"] = "gpu"
    is_voc = "mAP" in as_list(options.get("metric"))
    hidden = {split: data[split] for split in SPLITS if nested(data.get(split))}
    for split, dataset in hidden.items():
        keys = [key for step in walk(dataset) if step.type == "Collect" for key in as_list(step.get("keys"))]
        collect = dict(type="Collect", keys=["img", *(["gt_masks"] if "gt_masks" in keys else [])])
        data[split] = dict(type="VOCDataset" if is_voc else "CocoDataset", ann_file="", pipeline=[collect])
        for inner in nested(dataset):
            inner.move("samples_per_gpu", data[split])

    # These name transforms, which keep their names.
    skipped = [hook["skip_type_keys"] for hook in tree.dicts_at("custom_hooks") if "skip_type_keys" in hook]

    def restore(config: ConfigDict) -> None:
        for hook, names in zip(
            (h for h in config.dicts_at("custom_hooks") if "skip_type_keys" in h), skipped
        ):
            hook["skip_type_keys"] = names
        for split, dataset in hidden.items():
            if not isinstance(dataset, ConfigDict):
                dataset = ConfigDict(type="ConcatDataset", datasets=dataset)
            _scoped(dataset, scope)
            config[f"{split}_dataloader"]["dataset"] = dataset
            if split != "train":
                dataset["test_mode"] = True
                metric = ConfigDict(type=f"{scope}.Metric", prefix="pascal_voc" if is_voc else "coco")
                metric.update(clone(options))
                config[f"{split}_evaluator"] = metric
            if split == "test":
                _offer_pipeline(config, dataset, scope)

    return restore


def _offer_pipeline(config: ConfigDict, dataset: ConfigDict, scope: str) -> None:
    """mmdet's inference functions take the test set's pipeline, and swap its first step for their own."""
    old = next((one["pipeline"] for one in leaves(dataset) if "pipeline" in one), None)
    early = next((one for one in leaves(dataset) if {"img_scale", "img_norm_cfg"} <= one.keys()), None)
    if old is None and early:
        settings = {key: clone(early[key]) for key in _FOR_AN_IMAGE if key in early}
        dataset["pipeline"] = [
            dict(type="LoadImageFromFile"),
            dict(type=f"{scope}.ImageTransform", **settings),
        ]
    if old is None or (is_wrapper(dataset) and "pipeline" in dataset):
        return

    def wrapped(**options: Any) -> list[Any]:
        return [
            dict(type="LoadImageFromFile"),
            dict(type=f"{scope}.Pipeline", transforms=clone(old), **options),
        ]

    dataset.origins.pop("pipeline", None)
    dataset["pipeline"] = wrapped()
    # Without these, `tools/test.py --tta` would put stock transforms in place of the whole pipeline.
    has_views = any(step.get("flip") for step in walk(old))
    merging = dict(nms=dict(type="nms", iou_threshold=0.5), max_per_img=100)
    config["tta_model"] = dict(type=f"{scope}.TTAModel", tta_cfg=merging)
    config["tta_pipeline"] = wrapped() if has_views else wrapped(flip=True)
