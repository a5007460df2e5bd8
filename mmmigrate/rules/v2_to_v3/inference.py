"""What 2.x let a config for inference leave out."""

from __future__ import annotations

from mmmigrate.inspect.datasets import leaf_datasets
from mmmigrate.knowledge.components import is_stock, signature
from mmmigrate.rules.rule import Migration, rule
from mmmigrate.rules.v2_to_v3.pipelines import full_pipelines
from mmmigrate.source.tree import ConfigDict


@rule("inference-only", since="3.0")
def complete_for_inference(config: ConfigDict, migration: Migration) -> None:
    """`init_detector` now builds the test set, and gives the detector no `train_cfg` of its own."""
    model, tested = config.dict_at("model") or ConfigDict(), leaf_datasets(config, "test")
    stock = signature(model.type or "", migration.target)
    if stock and "train_cfg" in stock.needs and "train_cfg" not in model and "test_cfg" in model:
        model.put("train_cfg", None, at="test_cfg")
    for dataset in tested:
        if model.type and "type" not in dataset and "pipeline" in dataset:
            dataset.put("type", "CocoDataset", at=next(iter(dataset)))


@rule("test-scale-factor", since="3.0")
def resize_by_one(config: ConfigDict, migration: Migration) -> None:
    """Heads need a `scale_factor` to predict, and only `Resize` now sets one."""
    for pipeline_steps in full_pipelines(config, "val", "test"):
        kinds = [step.type for step in pipeline_steps]
        after_loading = [step for step in pipeline_steps if not (step.type or "").startswith("Load")]
        if "Resize" not in kinds and "Collect" in kinds and all(map(is_stock, kinds)):
            first = after_loading[0]
            first.replace(ConfigDict(type="Resize", scale_factor=1.0, keep_ratio=True), first.transform)
