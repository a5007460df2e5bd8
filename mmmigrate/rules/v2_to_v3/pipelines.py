"""Where the transforms of a 2.x config stand.

Everything here starts from `data`, which the `dataloaders` rule removes. So the rules that come before
it find nothing to do on a second run. Transforms are found by position and never by type alone,
because albumentations has a `Resize`, a `RandomCrop` and a `Rotate` of its own.
"""

from __future__ import annotations

from typing import Any, Iterator, NamedTuple

from mmmigrate.inspect.datasets import datasets, is_wrapper, members, outermost
from mmmigrate.source.tree import ConfigDict, as_list

FORMATTERS = frozenset(
    {"DefaultFormatBundle", "ImageToTensor", "ToTensor", "Transpose", "ToDataContainer", "WrapFieldsToLists"}
)
_NESTED = {"AutoAugment": "policies", "RandomChoice": "transforms"}


class Step(NamedTuple):
    """One transform of a pipeline. One that could not be evaluated is an empty dict."""

    transform: ConfigDict
    holder: list[Any]
    test_aug: ConfigDict | None = None
    """The `MultiScaleFlipAug` that it stands in."""

    @property
    def type(self) -> str | None:
        return self.transform.type

    @property
    def position(self) -> int | None:
        return next((index for index, item in enumerate(self.holder) if item is self.transform), None)

    def replace(self, *transforms: Any) -> None:
        """Put these transforms, or none, in its place."""
        index = self.position
        if index is not None:
            self.holder[index : index + 1] = transforms


def flatten(pipeline: Any, test_aug: ConfigDict | None = None) -> list[Step]:
    """The transforms of a pipeline in order, with `MultiScaleFlipAug` and `Compose` opened."""
    if not isinstance(pipeline, list):
        return [] if pipeline is None else [Step(ConfigDict(), [])]
    found = []
    for item in pipeline:
        if not isinstance(item, ConfigDict):
            found.append(Step(ConfigDict(), pipeline, test_aug))
        elif item.type == "MultiScaleFlipAug":
            found += flatten(item.get("transforms"), item)
        elif item.type == "Compose":
            found += flatten(item.get("transforms"), test_aug)
        else:
            found.append(Step(item, pipeline, test_aug))
    return found


def full_pipelines(config: ConfigDict, *splits: str) -> list[list[Step]]:
    """For each reader, the transforms that its samples pass: its own, then those of its wrappers."""

    def follow(dataset: ConfigDict, later: list[Step]) -> Iterator[list[Step]]:
        pipeline_steps = flatten(dataset.get("pipeline")) + later
        if not is_wrapper(dataset) and pipeline_steps:
            yield pipeline_steps
        for member in members(dataset):
            yield from follow(member, pipeline_steps)

    return [
        pipeline_steps for dataset in outermost(config, *splits) for pipeline_steps in follow(dataset, [])
    ]


def steps(config: ConfigDict, *types: str) -> list[Step]:
    """Every transform of these types, or of any, once; those of augmentation policies included."""
    found = with_policies([step for dataset in datasets(config) for step in flatten(dataset.get("pipeline"))])
    return [step for step in found if step.type in types] if types else found


def with_policies(pipeline_steps: list[Step]) -> list[Step]:
    """These steps, and after them those of their augmentation policies."""
    found = list(pipeline_steps)
    for step in found:
        if step.type in _NESTED:
            for policy in as_list(step.transform.get(_NESTED[step.type])):
                found += flatten(policy, step.test_aug)
    return found
