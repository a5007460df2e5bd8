"""The rules as users see them, and what they make of a key."""

from __future__ import annotations

import contextlib
import json
import pkgutil
import re
from dataclasses import dataclass
from typing import Iterator

from mmmigrate.config import keys
from mmmigrate.config.options import Options
from mmmigrate.findings import MigrateError
from mmmigrate.knowledge.api import GONE_MODULES, gone_module, row_of
from mmmigrate.knowledge.releases import V2, V3
from mmmigrate.knowledge.scripts import RARER_SETTINGS, USUAL_CONFIG
from mmmigrate.rules.run import RULES, require_rules, settings_of
from mmmigrate.source.read.config import Config, read_text
from mmmigrate.source.tree import ConfigDict

_MOVED_IMPORTS = {
    "before": "from mmdet.core import bbox2roi, eval_map\nfrom mmdet.models.builder import BACKBONES\n",
    "after": "from mmdet.evaluation import eval_map\nfrom mmdet.registry import MODELS\n"
    "from mmdet.structures.bbox import bbox2roi\n",
}


@dataclass(frozen=True)
class RuleInfo:
    id: str
    """The name that `--skip` takes."""
    since: str
    """The rule runs when the target is this release or a later one."""
    reason: str


def list_rules() -> list[RuleInfo]:
    """Every rule, in the order in which they run."""
    return [RuleInfo(rule.id, str(rule.since), rule.reason) for rule in RULES]


@dataclass(frozen=True)
class Explanation:
    key: str
    became: dict[str, list[str]]
    """For each place where the key or name stood, what stands for it in 3.x."""
    rules: tuple[RuleInfo, ...]
    """Those that change it, the most telling first."""
    example: dict[str, str]
    """`before` and `after`, and any `findings`."""


def explain_key(key: str) -> Explanation:
    """What became of a key of a config, a type, or a Python name of mmdet or mmcv. It may be a rule's id."""
    # Generated from configs_fixtures/rules, which an installed package does not have.
    examples = json.loads(pkgutil.get_data("mmmigrate.rules", "examples.json") or b"{}")
    sample = read_text(USUAL_CONFIG + RARER_SETTINGS, "before.py")
    if own := [rule for rule in list_rules() if rule.id == key]:
        return Explanation(key, dict(_traced(sample, (key,))), tuple(own), examples.get(key, {}))
    if python := _python_name(key):
        return python
    path = keys.undotted(re.sub(r"\[(\d+)\]", r".\1", re.sub(r"^cfg\.", "", key)))
    word = re.compile(rf"\b{re.escape(str(path[-1]))}(?= *=|')")
    rules = [rule for rule in list_rules() if _changes(examples.get(rule.id), word)]
    usual = dict(_traced(sample, path))

    def rank(rule: RuleInfo) -> tuple[bool, bool, int]:
        is_needless = usual == dict(_traced(sample, path, skip=(rule.id,)))
        return is_needless, str(path[-1]) not in rule.reason, len(examples[rule.id]["before"])

    rules.sort(key=rank)
    configs = [
        sample,
        keys.usual_config(),
        *(read_text(examples[rule.id]["before"], "before.py") for rule in rules),
    ]
    found = (dict(_traced(config, end)) for end in (path, path[-1:]) for config in configs)
    became = next((one for one in found if any(one.values())), usual)
    if not became and not rules:
        require_rules([key])
    return Explanation(key, became, tuple(rules), examples[rules[0].id] if rules else {})


def _changes(example: dict[str, str] | None, word: re.Pattern[str]) -> bool:
    return bool(example and word.search(example["before"]) and not word.search(example["after"]))


def _traced(config: Config, ending: keys.Path, skip: tuple[str, ...] = ()) -> Iterator[tuple[str, list[str]]]:
    settings, options = settings_of(config.tree), Options(V3, V2, skip=skip)
    for path, _ in keys.entries(settings):
        if path[-len(ending) :] != ending:
            continue
        with contextlib.suppress(MigrateError):
            new = [at for at, _ in keys.successors(config, settings, path, options)]
            if not new and len(path) == 1:  # A setting that was taken apart shows in what it changes.
                others = ConfigDict({key: value for key, value in settings.items() if key != path[0]})
                trees = [keys.migrated(config, tree, options).config for tree in (others, settings)]
                new = [change.path[:1] for change in keys.changes(trees[0], trees[1], frozenset())]
            if new or len(path) == 1:
                yield keys.dotted(path), list(dict.fromkeys(map(keys.dotted, new)))


def _python_name(key: str) -> Explanation | None:
    module, _, name = key.rpartition(".")
    rows = [row_of(key)] if module else [row_of(f"{package}.{name}") for package in ("mmdet", "mmcv")]
    if new := next((row.successor for row in rows if row), None):
        old = f"from {module} import {name}\n" if module else f"{name}\n"
        after = "from {} import {}\n".format(*new.rsplit(".", 1))
        return Explanation(key, {key: [new]}, (), {"before": old, "after": after})
    home = gone_module(key)
    while home and not GONE_MODULES[home].successors:
        home = gone_module(home.rpartition(".")[0])
    if home is None:
        return None
    return Explanation(key, {home: GONE_MODULES[home].successors.split()}, (), _MOVED_IMPORTS)
