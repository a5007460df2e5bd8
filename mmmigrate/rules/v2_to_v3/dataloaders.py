"""From `data` to three dataloaders."""

from __future__ import annotations

from mmmigrate.inspect.datasets import nested
from mmmigrate.inspect.parts import is_iteration_based
from mmmigrate.knowledge.datasets import SPLITS
from mmmigrate.rules.edits import is_off
from mmmigrate.rules.rule import Migration, rule
from mmmigrate.rules.v2_to_v3.reports import HAD_NO_EFFECT, quote
from mmmigrate.source.tree import ConfigDict, clone, is_number


@rule("dataloaders", since="3.0")
def make_dataloaders(config: ConfigDict, migration: Migration) -> None:
    """Each split of `data` becomes a dataloader that names its own batch size and samplers."""
    data = config.dict_at("data")
    if not migration.is_static(config, "data") or data is None:
        return
    data.rename("imgs_per_gpu", "samples_per_gpu")
    for split in SPLITS:
        name = f"{split}_dataloader"
        migration.is_static(data, split, name)
        options = data.dict_at(name) or ConfigDict()
        data.discard(name)
        if data.get(split) is not None:
            loader = _loader(data, split, options, is_iteration_based(config))
            config.put(name, loader, at="data")
    data.discard(*SPLITS, "samples_per_gpu", "workers_per_gpu", "persistent_workers")
    for key in data:
        message = f"{quote(data, key)[:80].rstrip('`')}` is dropped: 2.x did not read it from `data`"
        migration.report(HAD_NO_EFFECT.warning(message, data.place(key)))
    del config["data"]


def _loader(data: ConfigDict, split: str, options: ConfigDict, endless: bool) -> ConfigDict:
    training = split == "train"
    loader = ConfigDict(batch_size=2 if training else 1, num_workers=2)
    options.move("samples_per_gpu", loader, "batch_size")
    options.move("workers_per_gpu", loader, "num_workers")
    if "workers_per_gpu" in data:
        loader["num_workers"] = clone(data["workers_per_gpu"])
    if training:
        data.move("samples_per_gpu", loader, "batch_size")
        data.move("persistent_workers", loader)
    else:
        _take_batch_size(data.dict_at(split) or ConfigDict(), loader)

    sampler = ConfigDict(
        type="InfiniteSampler" if training and endless else "DefaultSampler", shuffle=training
    )
    options.move("shuffle", sampler)
    by_class = options.pop("class_aware_sampler", None)
    for key in list(options):
        options.move(key, loader)
    if isinstance(by_class, ConfigDict) and not endless:
        loader["sampler"] = dict(type="ClassAwareSampler")
        by_class.move("num_sample_class", loader["sampler"])
    else:
        loader["sampler"] = sampler
        if training and not is_off(sampler["shuffle"]):
            # 2.x's samplers kept wide and tall images in separate batches.
            loader["batch_sampler"] = dict(type="AspectRatioBatchSampler")
            loader.move("drop_last", loader["batch_sampler"])
    data.move(split, loader, "dataset")
    return loader


def _take_batch_size(dataset: ConfigDict, loader: ConfigDict) -> None:
    """2.x read the batch size for evaluation from the datasets, and took the largest."""
    holders = [inner for inner in nested(dataset) if "samples_per_gpu" in inner]
    for holder in sorted(
        holders, key=lambda h: h["samples_per_gpu"] if is_number(h["samples_per_gpu"]) else 0
    ):
        holder.move("samples_per_gpu", loader, "batch_size")
