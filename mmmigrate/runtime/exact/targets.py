"""Training targets for which 1.x measured an object, alike in 2.x and 3.x."""

from __future__ import annotations

from typing import Any

from mmmigrate.runtime.subclassing import twin


class MeasuredBoxes:
    """Boxes whose right and bottom edges, where they are read as columns, lie one pixel further out.

    mmdet reads columns only to compute sizes. So those are the sizes of 1.x, and no position changes.
    """

    def __init__(self, boxes: Any) -> None:
        self._boxes = boxes

    def __getitem__(self, index: Any) -> Any:
        is_far_edge = index in ((slice(None), 2), (slice(None), 3))
        return self._boxes[index] + 1 if is_far_edge else self._boxes[index]

    def __len__(self) -> int:
        return len(self._boxes)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._boxes, name)


def counting_images(head: Any, images: int) -> Any:
    """A twin of an FCOS head that divides its classification loss by the positives plus the images."""

    def loss_cls(scores: Any, labels: Any, avg_factor: Any) -> Any:
        return head.loss_cls(scores, labels, avg_factor=int((labels < head.num_classes).sum()) + images)

    return twin(head, loss_cls=loss_cls)
