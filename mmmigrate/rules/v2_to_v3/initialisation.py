"""The weights that a model starts to train from."""

from __future__ import annotations

from mmmigrate.rules.rule import Migration, rule
from mmmigrate.rules.v2_to_v3.reports import HAD_NO_EFFECT
from mmmigrate.source.tree import ConfigDict, walk


@rule("nested-init-cfg", since="3.0")
def skip_inner_checkpoints(config: ConfigDict, migration: Migration) -> None:
    """Under a `Pretrained` init_cfg, 2.x initialised no part. 3.x first loads the parts' own checkpoints."""
    for whole in walk(config.get("model")):
        if whole.find("init_cfg.type") != "Pretrained":
            continue
        for part in walk(whole)[1:]:
            if any(one.type == "Pretrained" for one in part.dicts_at("init_cfg")):
                message = "this `init_cfg` is dropped: 2.x never read one inside a `Pretrained` part"
                migration.report(HAD_NO_EFFECT.note(message, part.place("init_cfg")))
                del part["init_cfg"]


@rule("detr-biases", since="3.0", types={"DETR"})
def zero_detr_biases(model: ConfigDict, migration: Migration) -> None:
    """The linear layers of DETR's transformer started with biases of 0. 3.x leaves them random."""
    for stack in model.dicts_at("bbox_head.transformer.encoder") + model.dicts_at(
        "bbox_head.transformer.decoder"
    ):
        stack.setdefault("init_cfg", dict(type="Xavier", layer="Linear", distribution="uniform"))
