"""Where the parts of a 0.6, 1.x or 2.x config stand, also inside a config for 3.x."""

from __future__ import annotations

from mmmigrate.knowledge.porting import CARRIED_SCOPE
from mmmigrate.source.tree import ConfigDict, walk

TWO_STAGE_ROI_PARTS = ("shared_head", "bbox_roi_extractor", "bbox_head", "mask_roi_extractor", "mask_head")


def head_settings(config: ConfigDict, name: str, path: str = "") -> list[ConfigDict]:
    """The dicts at `path` in `train_cfg` or `test_cfg`, be that in the model or beside it."""
    path = f"{name}.{path}" if path else name
    return config.dicts_at(f"model.{path}") + config.dicts_at(path)


def proposal_settings(config: ConfigDict) -> list[ConfigDict]:
    """The dicts that tell an RPN how many proposals to keep."""
    return head_settings(config, "train_cfg", "rpn_proposal") + head_settings(config, "test_cfg", "rpn")


def dense_heads(config: ConfigDict) -> list[tuple[ConfigDict, list[ConfigDict]]]:
    """Each head that works on whole feature maps, with its training settings."""
    heads = [(head, head_settings(config, "train_cfg", "rpn")) for head in config.dicts_at("model.rpn_head")]
    return heads + [(head, head_settings(config, "train_cfg")) for head in config.dicts_at("model.bbox_head")]


def is_iteration_based(config: ConfigDict) -> bool:
    runner = config.dict_at("runner") or ConfigDict()
    if runner.type is None or runner.type not in ("EpochBasedRunner", "IterBasedRunner"):
        return runner.get("max_iters") is not None
    return runner.type == "IterBasedRunner"


def is_carried(part: ConfigDict) -> bool:
    """Whether code of 2.x reads this dict, and all that is inside it."""
    return (part.type or "").startswith(f"{CARRIED_SCOPE}.")


def stock_parts(value: object) -> list[ConfigDict]:
    """The dicts that 3.x itself reads."""
    parts = walk(value)
    carried = {id(inner) for part in parts if is_carried(part) for inner in walk(part)}
    return [part for part in parts if id(part) not in carried]
