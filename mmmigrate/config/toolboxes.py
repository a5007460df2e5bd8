"""The configs of other OpenMMLab toolboxes, which the rules would turn into detectors' configs."""

from __future__ import annotations

from pathlib import Path
from typing import Collection

from mmmigrate.findings import Code, Finding
from mmmigrate.inspect.own_types import is_for_other_toolbox
from mmmigrate.source.read.config import Config

OTHER_TOOLBOX = Code("other-toolbox", "A config is for another OpenMMLab toolbox, and is left as it is.")


def foreign_configs(configs: Collection[Config]) -> list[Config]:
    """A fragment goes with its children, or else with the nearest configs that have a model."""
    verdicts = {one: _has_foreign_model(one) for one in configs if "model" in one.tree}
    verdicts = {one: verdict for one, verdict in verdicts.items() if verdict or one.tree.find("model.type")}
    if not any(verdicts.values()):
        return []
    by_folder: dict[Path, set[bool]] = {}
    for config, verdict in verdicts.items():
        for folder in Path(config.path).absolute().parents:
            by_folder.setdefault(folder, set()).add(verdict)
    needed = {base for config, is_foreign in verdicts.items() if not is_foreign for base in config.chain}
    inherited = {base for config, is_foreign in verdicts.items() if is_foreign for base in config.chain}

    def is_foreign(config: Config) -> bool:
        folders = Path(config.path).absolute().parents
        around = next((by_folder[folder] for folder in folders if folder in by_folder), None)
        return config not in needed and (config in inherited or around == {True})

    return list(filter(is_foreign, configs))


def _has_foreign_model(config: Config) -> bool:
    # 3.x took over the trackers and some classifiers.
    return config.tree.get("default_scope") != "mmdet" and is_for_other_toolbox(config.tree)


def left_alone(config: Config, changed_base: Config | None = None) -> Finding:
    model = config.tree.dict_at("model")
    cause = f"{model.type} is a model of" if model and model.type else "this config belongs with those of"
    message = f"{cause} another OpenMMLab toolbox, so the file is left as it is"
    if changed_base is None:
        return OTHER_TOOLBOX.note(message, config.path)
    message += f"\nIts base {changed_base.path} is migrated for the detectors, and no longer fits it."
    return OTHER_TOOLBOX.error(message, config.path, "give it a copy of the old base")
