"""Whether each split gives the model its images on one scale, and on the one that its backbone knows."""

from __future__ import annotations

from typing import Any, Iterator, NamedTuple, Sequence

from mmmigrate.data.faults import Fault, error_if, listing
from mmmigrate.data.specs import Dataset
from mmmigrate.findings import Code
from mmmigrate.knowledge.transforms import STEPS
from mmmigrate.source.tree import ConfigDict, as_list, is_number, opaque_values, type_of, walk

NORMALISATION = Code(
    "normalisation", "Images are not normalised, or twice, or otherwise in one split than in another."
)

_STOCK_PREPROCESSORS = ("DetDataPreprocessor", "ImgDataPreprocessor")
_WRAPPERS = ("carried.Pipeline", "MultiScaleFlipAug")


class _Scale(NamedTuple):
    mean: tuple[float, ...]
    std: tuple[float, ...]
    is_rgb: bool

    def __str__(self) -> str:
        return f"mean={list(self.mean)}, std={list(self.std)}, to_rgb={self.is_rgb}"


def faults(tree: ConfigDict, datasets: Sequence[Dataset]) -> Iterator[Fault]:
    model = tree.dict_at("model") or ConfigDict()
    given = model.get("data_preprocessor", tree.get("data_preprocessor")) or ConfigDict()
    is_stock = isinstance(given, ConfigDict) and type_of(given) in (None, *_STOCK_PREPROCESSORS)
    if "backbone" not in model or not is_stock or any(opaque_values([given.get("mean"), given.get("std")])):
        return
    in_model = _scale(given, False)
    known = [(dataset, steps) for dataset in datasets if (steps := _normalisers(dataset)) is not None]
    for dataset, steps in known:
        if len(steps) + bool(in_model) > 1:
            other = "the model's `data_preprocessor`" if in_model else "another Normalize"
            what = f"{dataset.key}: images are normalised by Normalize and by {other}"
            effect, fix = "The model gets values that are all near one number.", "remove this Normalize"
            yield Fault(NORMALISATION, "error", what, effect, fix, at=steps[-1][0].place("type"))
            return
    scales = [(dataset, steps[0][1] if steps else in_model) for dataset, steps in known]
    usual = next(((dataset, scale) for dataset, scale in scales if scale), None)
    for dataset, scale in scales if usual else ():
        assert usual is not None
        if not _agree(scale, usual[1]):
            how = f"normalises them with {scale}" if scale else "does not normalise them"
            what = f"{usual[0].key} normalises images with {usual[1]}, and {dataset.key} {how}"
            effect = (
                "The model is given values of another range than it was trained on, or will be tested on."
            )
            fix = f"before the image is packed, add the step dict(type='Normalize', {usual[1]})"
            yield Fault(NORMALISATION, "error", what, effect, fix, at=dataset.place("pipeline"))
            return
    backbone = model.dict_at("backbone") or ConfigDict()
    # YOLOX is made for values from 0 to 255.
    if scales and len(scales) == len(datasets) and not usual and type_of(backbone) != "CSPDarknet":
        starts = [one.type for one in walk(backbone.get("init_cfg"))]
        is_pretrained = "Pretrained" in starts or model.get("pretrained") or backbone.get("pretrained")
        keys = listing([dataset.key for dataset in datasets])
        values = "mean=[123.675, 116.28, 103.53], std=[58.395, 57.12, 57.375]"
        fix = (
            f"add dict(type='Normalize', {values}, to_rgb=True) to each pipeline"
            if datasets[0].major == 2
            else f"give the model's DetDataPreprocessor {values}, bgr_to_rgb=True"
        )
        what = f"{keys}: nothing normalises the images"
        effect = (
            "The model gets values from 0 to 255, which weights that were trained on normalised ones misread."
        )
        at = model.place("data_preprocessor")
        yield Fault(
            NORMALISATION, error_if(is_pretrained), what, effect, f"for ImageNet's weights, {fix}", at=at
        )


def _normalisers(dataset: Dataset) -> list[tuple[ConfigDict, _Scale]] | None:
    """None if a step that is not known may do it."""
    pipelines = [holder.get("pipeline") for holder in (dataset.cfg, *dataset.wrappers)]
    steps = [step for step in walk(pipelines) if "type" in step]
    names = {type_of(step) for step in steps}
    if not steps or any(opaque_values(pipelines)) or "Albu" in names:
        return None
    found = [(step, _scale(step, True)) for step in steps if type_of(step) == "Normalize"]
    if not found and not names <= {*STEPS[2], *STEPS[3], *_WRAPPERS}:
        return None
    return [(step, scale) for step, scale in found if scale]


def _scale(cfg: ConfigDict, to_rgb: bool) -> _Scale | None:
    """None for what changes no value."""
    mean, std = _numbers(cfg.get("mean")), _numbers(cfg.get("std"))
    is_rgb = bool(cfg.get("to_rgb", cfg.get("bgr_to_rgb", to_rgb)))
    return _Scale(mean, std, is_rgb) if any(mean) or set(std) - {1} else None


def _numbers(value: Any) -> tuple[float, ...]:
    return tuple(float(one) for one in as_list(value) if is_number(one))


def _agree(one: _Scale | None, other: _Scale | None) -> bool:
    """People round the usual figures."""
    if one is None or other is None:
        return False
    pairs = [*zip(one.mean, other.mean), *zip(one.std, other.std)]
    return one.is_rgb == other.is_rgb and all(abs(a - b) <= 0.01 * max(abs(a), abs(b)) for a, b in pairs)
