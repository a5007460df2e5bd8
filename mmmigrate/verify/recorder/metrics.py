"""The metrics of fixed detections."""

import itertools
import numbers
import random
from typing import Any, Dict, List, Optional

import numpy as np

from mmmigrate.verify.recorder.losses import finite_or_none

_DETECTED_IMAGES, _DETECTED_OBJECTS = 1000, 5


def record_metrics(mmdet: Any, earlier: Any) -> Dict[str, Any]:
    chance = random.Random(0)
    given = earlier or dict(
        kinds=mmdet.result_kinds(),
        detections=[_near_misses(boxes, labels, chance) for boxes, labels in mmdet.objects(_DETECTED_IMAGES)],
    )
    each: Any = itertools.chain(given["detections"], itertools.repeat([]))
    scores = mmdet.evaluate((np.array(rows, np.float32).reshape(-1, 6) for rows in each), given["kinds"])
    return dict(given, scores=figures_of(scores))


def figures_of(scores: Dict[str, Any]) -> Dict[str, Optional[float]]:
    return {name: finite_or_none(value) for name, value in scores.items() if isinstance(value, numbers.Real)}


def _near_misses(boxes: Any, labels: Any, chance: Any) -> List[List[float]]:
    """Rows of box, score and label, which overlap their objects by anything from a third to all."""
    rows = []
    for (x1, y1, x2, y2), label in list(zip(boxes, labels))[:_DETECTED_OBJECTS]:
        across, down = (side * 0.45 * chance.random() ** 2 for side in (x2 - x1, y2 - y1))
        corners = [round(float(value), 1) for value in (x1 + across, y1 + down, x2, y2)]
        rows.append([*corners, round(chance.uniform(0.1, 1), 6), int(label)])
    return [*rows, [1, 1, 9, 9, round(chance.uniform(0.1, 1), 6), 0]]
