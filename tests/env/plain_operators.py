"""The operators that mmcv has no CPU kernel for, one value at a time. autograd gives their gradients."""

import itertools
import math

import torch


def _grid(*counts):
    return itertools.product(*map(range, counts))


def _between(maps, y, x):
    """Bilinear, for a point inside the maps."""
    top, left = int(y), int(x)
    bottom, right = math.ceil(y), math.ceil(x)
    upper = maps[..., top, left] * (1 - (x - left)) + maps[..., top, right] * (x - left)
    lower = maps[..., bottom, left] * (1 - (x - left)) + maps[..., bottom, right] * (x - left)
    return upper * (1 - (y - top)) + lower * (y - top)


def _inside(at, length):
    return min(max(at, 0), length - 1)


def _as_roi_align(maps, y, x):
    height, width = maps.shape[-2:]
    is_near = -1 <= y <= height and -1 <= x <= width
    return _between(maps, _inside(y, height), _inside(x, width)) * is_near


def roi_pool(features, rois, size, scale):
    pooled = features.new_zeros(len(rois), features.shape[1], *size)
    for index, row, column in _grid(len(rois), *size):
        image, x1, y1, x2, y2 = rois[index].tolist()
        width, height = (x2 + 1 - x1) * scale, (y2 + 1 - y1) * scale
        top, bottom = (y1 * scale + height * edge / size[0] for edge in (row, row + 1))
        left, right = (x1 * scale + width * edge / size[1] for edge in (column, column + 1))
        rows, columns = (
            slice(max(math.floor(a), 0), max(math.ceil(b), 0)) for a, b in ((top, bottom), (left, right))
        )
        cells = features[int(image), :, rows, columns].flatten(1)
        if cells.numel() and width > 0 and height > 0:
            pooled[index, :, row, column] = cells.max(dim=1).values
    return pooled


def roi_align_1x(features, rois, size, scale, samples):
    pooled = features.new_zeros(len(rois), features.shape[1], *size)
    for index, row, column, down, across in _grid(len(rois), *size, samples, samples):
        image, x1, y1, x2, y2 = rois[index].tolist()
        y = (y1 + max(y2 + 1 - y1, 0) * (row + (down + 0.5) / samples) / size[0]) * scale
        x = (x1 + max(x2 + 1 - x1, 0) * (column + (across + 0.5) / samples) / size[1]) * scale
        pooled[index, :, row, column] += _as_roi_align(features[int(image)], y, x) / samples**2
    return pooled


def deform_roi_pool(features, rois, offset, size, scale, samples, gamma):
    pooled = features.new_zeros(len(rois), features.shape[1], *size)
    for index, row, column in _grid(len(rois), *size):
        image, x1, y1, x2, y2 = rois[index].tolist()
        width, height = (x2 - x1) * scale, (y2 - y1) * scale
        counts = [samples or math.ceil(extent / bins) for extent, bins in zip((height, width), size)]
        shift_x, shift_y = (0, 0) if offset is None else offset[index, :, row, column] * gamma
        for down, across in _grid(*counts):
            y = y1 * scale - 0.5 + height * ((row + (down + 0.5) / counts[0]) / size[0] + shift_y)
            x = x1 * scale - 0.5 + width * ((column + (across + 0.5) / counts[1]) / size[1] + shift_x)
            pooled[index, :, row, column] += _as_roi_align(features[int(image)], y, x) / math.prod(counts)
    return pooled


def deform_psroi_pool(features, rois, offset, size, scale, groups, samples, spread):
    channels, classes = features.shape[1] // groups**2, offset.shape[1] // 2
    pooled = features.new_zeros(len(rois), channels, size, size)
    for index, channel, row, column in _grid(len(rois), channels, size, size):
        image, x1, y1, x2, y2 = map(round, rois[index].tolist())
        width, height = max((x2 + 1 - x1) * scale, 0.1), max((y2 + 1 - y1) * scale, 0.1)
        part = offset[index, :, row * offset.shape[2] // size, column * offset.shape[2] // size]
        shift_x, shift_y = part.view(classes, 2)[channel * classes // channels] * spread
        source = features[image, (channel * groups + row * groups // size) * groups + column * groups // size]
        values = []
        for down, across in _grid(samples, samples):
            y = y1 * scale - 0.5 + height * ((row + down / samples) / size + shift_y)
            x = x1 * scale - 0.5 + width * ((column + across / samples) / size + shift_x)
            if -0.5 <= y <= source.shape[0] - 0.5 and -0.5 <= x <= source.shape[1] - 0.5:
                values.append(_between(source, _inside(y, source.shape[0]), _inside(x, source.shape[1])))
        pooled[index, channel, row, column] = sum(values) / max(len(values), 1)
    return pooled


def focal_loss(logits, labels, gamma, alpha):
    losses = torch.zeros_like(logits)
    for row, column in _grid(*logits.shape):
        chance = logits[row, column].sigmoid()
        right, share = (chance, alpha) if labels[row] == column else (1 - chance, 1 - alpha)
        losses[row, column] = -share * (1 - right) ** gamma * right.log()
    return losses


def carafe(features, masks, size, groups, scale):
    batch, channels, height, width = features.shape
    result = features.new_zeros(batch, channels, height * scale, width * scale)
    for y, x, down, across in _grid(height * scale, width * scale, size, size):
        row, column = y // scale + down - size // 2, x // scale + across - size // 2
        if 0 <= row < height and 0 <= column < width:
            weights = masks[:, down * size + across :: size * size, y, x]
            result[:, :, y, x] += features[:, :, row, column] * weights.repeat_interleave(
                channels // groups, 1
            )
    return result


def deformable_attention(value, shapes, starts, locations, weights):
    batch, queries, heads = weights.shape[:3]
    result = value.new_zeros(batch, queries, heads, value.shape[3])
    for at in _grid(*weights.shape):
        image, query, head, level, _ = at
        (height, width), start = shapes[level].tolist(), int(starts[level])
        x, y = locations[at][0] * width - 0.5, locations[at][1] * height - 0.5
        for row, column in itertools.product(*((math.floor(one), math.floor(one) + 1) for one in (y, x))):
            if 0 <= row < height and 0 <= column < width:
                share = (1 - abs(y - row)) * (1 - abs(x - column)) * weights[at]
                result[image, query, head] += share * value[image, start + row * width + column, head]
    return result.flatten(2)
