"""What a recording holds about training. docs/reference/file-formats.md says what each key means."""

from typing import Dict, List, Optional, Tuple, TypedDict

Figures = Dict[str, Optional[float]]
Parameters = Dict[str, Tuple[int, float]]
Steps = List[Tuple[str, Tuple[float, float, float, float]]]


class Dataset(TypedDict):
    length: int
    classes: List[str]


class Draw(TypedDict):
    next: int
    measures: Optional[Dict[str, float]]
    steps: Steps


class Sample(TypedDict):
    index: int
    draws: List[Draw]


class Optimizer(TypedDict):
    settings: Figures
    parameters: Parameters
    values: Dict[str, Dict[str, float]]


class Point(TypedDict):
    iteration: int
    values: List[float]
    low: List[float]
    high: List[float]


class Schedule(TypedDict):
    epoch_length: int
    points: List[Point]


class Step(TypedDict):
    losses: Figures
    gradients: Figures


class Losses(TypedDict):
    parameters: Parameters
    size: Tuple[int, int, int]
    measures: List[Dict[str, float]]
    pipeline: Optional[Step]
    drawn: Optional[Step]


class Metrics(TypedDict):
    kinds: List[str]
    detections: List[List[Tuple[float, float, float, float, float, int]]]
    scores: Figures


class Training(TypedDict, total=False):
    datasets: Dict[str, Dataset]
    samples: List[Sample]
    optimizer: Optimizer
    schedule: Schedule
    losses: Losses
    metrics: Metrics


def check_training(training: Training) -> None:
    """Raises a ValueError where a part has the right types, and yet nothing could be compared with it."""
    needed = {name: bool(part) for name, part in training.items()}
    needed["draws"] = all(sample["draws"] for sample in training.get("samples", ()))
    if "optimizer" in training:
        needed["values"] = (
            training["optimizer"]["values"].keys() <= training["optimizer"]["parameters"].keys()
        )
    if "schedule" in training:
        points = training["schedule"]["points"]
        needed["epoch_length"] = 0 < training["schedule"]["epoch_length"] < 10**7
        needed["points"] = bool(points) and all(point["iteration"] >= 0 for point in points)
    if "losses" in training:
        needed["size"] = all(0 < side < 2**14 for side in training["losses"]["size"])
    for name, is_usable in needed.items():
        if not is_usable:
            raise ValueError(f"`{name}` is empty or out of range")
