"""The datasets, and what the train pipeline makes of a few images."""

import contextlib
from typing import Any, Dict, Iterator, List, Optional

import numpy as np

from mmmigrate.verify.recorder.chance import next_random_number, seed_all

DRAWS, TRACED_DRAWS = 64, 8


def record_datasets(mmdet: Any, earlier: Any) -> Dict[str, Any]:
    found = {}
    for split in earlier or filter(mmdet.has, ("train", "val", "test")):
        try:
            found[split] = dict(length=len(mmdet.dataset(split)), classes=list(mmdet.classes(split)))
        except OSError:
            if earlier or split != "test":  # Few people have the annotations of the test set.
                raise
    return found


def record_samples(mmdet: Any, earlier: Any) -> List[Dict[str, Any]]:
    """The first, middle and last sample, each drawn from many seeds."""
    dataset = mmdet.dataset("train")
    steps: List[Any] = []
    indices = [one["index"] for one in earlier or ()] or sorted({0, len(dataset) // 2, len(dataset) - 1})
    seed_all(0)
    untouched, samples = next_random_number(), []
    with watching_transforms(dataset, steps):
        for index in indices:
            draws = [_draw(mmdet, index % len(dataset), 0, steps)]
            if draws[0]["next"] != untouched:
                before = len(earlier[0]["draws"]) if earlier else 1
                count = before if before > 1 else DRAWS
                draws += [_draw(mmdet, index % len(dataset), seed, steps) for seed in range(1, count)]
            samples.append(dict(index=index, draws=draws))
    return samples


def _draw(mmdet: Any, index: int, seed: int, steps: List[Any]) -> Dict[str, Any]:
    del steps[:]
    seed_all(seed)
    sample = mmdet.dataset("train")[index]
    if None in steps:  # A transform gave up, and each release has its own way to pick another image.
        return dict(next=-1, measures=None, steps=[])
    draw = dict(next=next_random_number(), steps=steps[:] if seed < TRACED_DRAWS else [])
    return dict(draw, measures=measure_sample(*mmdet.contents(mmdet.batch([sample]))[0]))


def measure_sample(image: Any, boxes: Any, labels: Any, masks: Any, label_map: Any) -> Dict[str, float]:
    """Figures that change with nearly any change to what the network gets."""
    pixels = image.float().cpu().numpy()
    grey, (height, width) = pixels.mean(0), pixels.shape[1:]
    corners = np.zeros((0, 4)) if boxes is None else getattr(boxes, "tensor", boxes).cpu().numpy()
    measures = dict(height=height, width=width, boxes=len(corners))
    measures.update(zip(("x1", "y1", "x2", "y2"), corners.sum(0) / max(len(corners), 1)))
    measures.update(
        spread=pixels.std(),
        first_channel=pixels[0].mean(),
        last_channel=pixels[-1].mean(),
        brightness=grey.mean(),
        left_to_right=grey.mean(0).dot(np.linspace(-2, 2, width)) / width,
        top_to_bottom=grey.mean(1).dot(np.linspace(-2, 2, height)) / height,
        sharpness=np.abs(np.diff(grey)).mean(),
    )
    if labels is not None:
        measures["labels"] = labels.sum()
    if masks is not None:
        measures["mask_area"] = np.sum(getattr(masks, "areas", masks))  # Before 2.0 they are an array.
    if label_map is not None and label_map.shape[-2:] == grey.shape:  # 3.x leaves any shrinking to the head.
        measures["label_map"] = label_map.float().mean()
    return {name: round(float(value), 5) for name, value in measures.items()}


class _WatchedTransform:
    """Notes what a transform returns, so that `verify` can tell at which one two pipelines part."""

    def __init__(self, transform: Any, steps: List[Any]) -> None:
        self.transform, self.steps = transform, steps

    def __getattr__(self, name: str) -> Any:
        return getattr(self.transform, name)

    def __call__(self, results: Any) -> Any:
        results = self.transform(results)
        if results is None:
            self.steps.append(None)
        elif isinstance(results, dict) and isinstance(results.get("img"), np.ndarray):
            image = results["img"]
            figures = [image.shape[0], image.shape[1], _sum_of_boxes(results), image[::4, ::4].mean()]
            self.steps.append([type(self.transform).__name__, [round(float(one), 3) for one in figures]])
        return results


def _sum_of_boxes(results: Dict[str, Any]) -> Any:
    boxes = results.get("gt_bboxes", ())
    boxes = np.asarray(getattr(boxes, "tensor", boxes))
    ignored: Optional[Any] = results.get("gt_ignore_flags")
    return (boxes if ignored is None or len(ignored) != len(boxes) else boxes[np.asarray(ignored) == 0]).sum()


def pipelines_of(dataset: Any) -> Iterator[List[Any]]:
    pipeline = vars(dataset).get("pipeline")
    transforms = getattr(pipeline, "transforms", pipeline)
    if isinstance(transforms, list):
        yield transforms
    for inner in [
        vars(dataset).get("dataset"),
        vars(dataset).get("carried"),
        *vars(dataset).get("datasets", ()),
    ]:
        if inner is not None:
            yield from pipelines_of(inner)


@contextlib.contextmanager
def watching_transforms(dataset: Any, steps: List[Any]) -> Iterator[None]:
    before = [(pipeline, pipeline[:]) for pipeline in pipelines_of(dataset)]
    for pipeline, transforms in before:
        pipeline[:] = [_WatchedTransform(transform, steps) for transform in transforms]
    try:
        yield
    finally:
        for pipeline, transforms in before:
            pipeline[:] = transforms
