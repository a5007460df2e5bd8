"""The last batch of an epoch, which 2.x filled up with repeated images."""

from __future__ import annotations

from mmmigrate.inspect.exact import EXACT_TYPE, wrapped
from mmmigrate.inspect.stand_ins import HIDDEN
from mmmigrate.knowledge.components import is_stock
from mmmigrate.knowledge.heads import BATCH_NORMS, ONE_CELL_BACKBONES
from mmmigrate.rules.rule import Migration, as_ours, rule
from mmmigrate.source.tree import ConfigDict, walk

_STOPS = "3.x does not fill up an epoch's last batch, and batch norm in {} can stop at a batch of one image"


@rule("full-batches", since="3.0")
def fill_last_batch(config: ConfigDict, migration: Migration) -> None:
    """The last batch of an epoch can now be one image, at which batch norm on a single cell stops."""
    loader = config.dict_at("train_dataloader") or ConfigDict()
    sampler, batches = loader.find("sampler.type"), loader.dict_at("batch_sampler")
    if loader.get("batch_size") == 1 or "data" not in migration.original:
        return
    part = _needs_two_images(config.dict_at("model") or ConfigDict())
    if sampler == "ClassAwareSampler" and part:
        loader["drop_last"] = True  # It draws its images at random, so none is left out for good.
    if sampler != "DefaultSampler" or batches is None:
        return
    if batches.get("drop_last"):
        message = "with `drop_last`, 3.x leaves out the last batch of an epoch, which 2.x filled up"
        if migration.mend(batches, message, batches.place("drop_last")):
            del batches["drop_last"]
    elif part:
        if not migration.mend(batches, _STOPS.format(part.type), part.place("type")):
            batches["drop_last"] = True
    elif migration.has_our_parts or wrapped(config):
        as_ours(batches, migration)  # The config needs mmmigrate anyway.


def _needs_two_images(model: ConfigDict) -> ConfigDict | None:
    """A part that may compute statistics of a batch on a feature map of one cell."""
    parts = [part for key in ("backbone", "neck", "bbox_head", "rpn_head") for part in model.dicts_at(key)]
    for part in parts:
        if part.type in (None, EXACT_TYPE) or part.get("norm_eval"):
            continue
        if part is model.get("backbone") and is_stock(part.type):
            is_at_risk = part.type in ONE_CELL_BACKBONES and not part.get(
                "norm_eval", ONE_CELL_BACKBONES[part["type"]]
            )
        else:
            # `project` reads the code of the types that it hides.
            is_unknown = not is_stock(part.type) and part.type != HIDDEN
            is_at_risk = is_unknown or any(one.type in BATCH_NORMS for one in walk(part))
        if is_at_risk:
            return part
    return None
