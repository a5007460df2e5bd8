"""Multi-scale deformable attention."""

from __future__ import annotations

from typing import Any

from torch.nn import functional


def deformable_attention(value: Any, shapes: Any, starts: Any, locations: Any, weights: Any) -> Any:
    """Each head of each query sums points of every level. `locations` run from 0 to 1 across a level."""
    batch, _, heads, channels = value.shape
    queries = locations.shape[1]
    maps = value.permute(0, 2, 3, 1).flatten(0, 1)
    # With the points before the queries, the sum over them adds whole rows.
    grids = (2 * locations - 1).permute(3, 0, 2, 4, 1, 5).flatten(1, 2)
    shares = weights.permute(3, 0, 2, 4, 1).flatten(1, 2)[:, :, None]
    total = value.new_zeros(batch * heads, channels, queries)
    for (height, width), start, grid, share in zip(shapes.tolist(), starts.tolist(), grids, shares):
        level = maps[:, :, start : start + height * width].unflatten(2, (height, width))
        total = total + (functional.grid_sample(level, grid, align_corners=False) * share).sum(dim=2)
    return total.view(batch, heads * channels, queries).transpose(1, 2).contiguous()
