"""A change along a tensor's first axis, which is where heads keep their classes."""

from __future__ import annotations

from typing import Any, NamedTuple

from mmmigrate.weights.state import Shape


class Rows(NamedTuple):
    """One of these is set."""

    drop: int = 0
    """This many leading rows go, or if negative, trailing ones."""
    group: int = 0
    """In each run of this many rows, the first becomes the last."""
    rotate: int = 0
    """This many leading rows become the last."""
    append: tuple[Any, ...] = ()
    """These rows follow the others. A number stands for a whole row of it."""

    @property
    def reason(self) -> str:
        if self.append:
            return "background box restored"
        return "background dropped" if self.drop else "background moved last"

    def shape(self, shape: Shape) -> Shape:
        return (shape[0] - abs(self.drop) + len(self.append), *shape[1:]) if shape else shape

    def apply(self, tensor: Any) -> Any:
        """A new tensor, changed so."""
        if self.drop:
            return (tensor[self.drop :] if self.drop > 0 else tensor[: self.drop]).clone()
        if self.append:
            longer = tensor.new_empty(self.shape(tuple(tensor.shape)))
            longer[: len(tensor)] = tensor
            for index, row in enumerate(self.append, len(tensor)):
                longer[index] = tensor.new_tensor(row)
            return longer
        if not tensor.dim() or not tensor.numel():
            return tensor
        if self.rotate:
            return tensor.roll(-self.rotate, 0)
        return tensor.reshape(-1, self.group, *tensor.shape[1:]).roll(-1, 1).reshape(tensor.shape)
