"""Follows a sample through a pipeline, by the table of what each step needs and gives."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from mmmigrate.data.specs import Dataset
from mmmigrate.knowledge.transforms import STEPS, SWITCHES, Step
from mmmigrate.source.tree import ConfigDict, as_list, is_number, type_of


@dataclass(frozen=True)
class Sample:
    keys: frozenset[str] = frozenset()
    is_open: bool = False
    """A step that is not in the table has run, so the sample may have any key."""
    changes: tuple[ConfigDict, ...] = ()
    """The steps that have resized or moved the image."""
    formatter: ConfigDict | None = None
    """The first step that has taken the image away from numpy."""

    def lacks(self, key: str) -> bool:
        return key not in self.keys and not self.is_open


class Visit(NamedTuple):
    cfg: ConfigDict
    step: Step
    """With what its arguments decide filled in."""
    before: Sample


@dataclass
class Flow:
    major: int
    is_batched: bool = False
    """2.x then puts DefaultFormatBundle in the place of ImageToTensor."""
    visits: list[Visit] = field(default_factory=list)
    unknown: list[ConfigDict] = field(default_factory=list)

    def of(self, dataset: Dataset) -> Sample:
        """The sample as the dataset's outermost wrapper gives it."""
        sample = self._through(dataset.cfg.get("pipeline"), Sample(is_open=dataset.kind is None))
        for wrapper in reversed(dataset.wrappers):
            for cfg in as_list(wrapper.get("pipeline")):
                # The wrapper fetches other images for its own steps, and not for those inside them.
                is_direct = isinstance(cfg, ConfigDict) and not (self._step(cfg) or Step()).holds
                sample = self._one(
                    cfg, replace(sample, keys=sample.keys | {"mix_results"}) if is_direct else sample
                )
                sample = replace(sample, keys=sample.keys - {"mix_results"})
        return sample

    def _through(self, steps: Any, sample: Sample) -> Sample:
        for cfg in as_list(steps):
            sample = self._one(cfg, sample)
        return sample

    def _one(self, cfg: Any, sample: Sample) -> Sample:
        step = self._step(cfg) if isinstance(cfg, ConfigDict) else None
        if step is None:
            self.unknown += [cfg] if isinstance(cfg, ConfigDict) else []
            return replace(sample, is_open=True)
        if type_of(cfg) == "RandomFlip" and "flip" in sample.keys and self.major == 2:
            step = step._replace(geometry=None)  # It obeys MultiScaleFlipAug, whose flips are undone.
        self.visits.append(Visit(cfg, step, sample))
        sample = Sample(
            sample.keys.difference(step.takes).union(step.gives),
            sample.is_open,
            (*sample.changes, cfg) if step.geometry else sample.changes,
            sample.formatter or (cfg if step.takes else None),
        )
        inner = as_list(cfg.get(step.holds)) if step.holds else []
        if type_of(cfg) != "RandomChoice" and not any(isinstance(one, (list, tuple)) for one in inner):
            return self._through(inner, sample)
        ends = [self._through(choice, sample) for choice in inner] or [sample]
        return Sample(
            frozenset().union(*(end.keys for end in ends)),
            any(end.is_open for end in ends),
            max((end.changes for end in ends), key=len),
            ends[0].formatter,
        )

    def _step(self, cfg: ConfigDict) -> Step | None:
        name = (type_of(cfg) or "").replace("mmcv.", "", 1)
        step = STEPS[self.major].get(
            "DefaultFormatBundle" if self.is_batched and name == "ImageToTensor" else name
        )
        if step is None:
            return None
        if name == "LoadAnnotations":
            return Step(
                gives=tuple(key for switch, (key, usual) in SWITCHES.items() if cfg.get(switch, usual))
            )
        if name == "FilterAnnotations" and cfg.get("by_mask"):
            return Step((*step.needs, "gt_masks"))
        if name == "Collect":
            return step._replace(needs=tuple(key for key in as_list(cfg.get("keys")) if isinstance(key, str)))
        if name == "MultiScaleFlipAug" and cfg.get("scale_factor") is not None:
            return step._replace(gives=(*step.gives, "scale_factor"))
        if name == "Resize" and self.major == 2 and cfg.get("img_scale") is not None:
            step = step._replace(needs=("array",))
        return step._replace(geometry=None) if _changes_nothing(name, cfg) else step


def _changes_nothing(name: str, cfg: ConfigDict) -> bool:
    if name == "Resize":
        return cfg.get("scale") is None and cfg.get("scale_factor") in (1, (1, 1))
    chances = as_list(cfg.get("prob", cfg.get("flip_ratio", None if name == "RandomFlip" else 1)))
    return bool(cfg.get("test_mode")) or all(is_number(one) and one == 0 for one in chances)
