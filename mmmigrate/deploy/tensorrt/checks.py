"""What is wrong with a calibration cache, on its own or beside a model."""

from __future__ import annotations

import math
import os
import statistics
from collections import defaultdict
from dataclasses import dataclass
from typing import Iterator, Mapping, Sequence

from mmmigrate.deploy.tensorrt.cache_file import BAD_CACHE, Cache, Entry, looks_like_cache, read_cache
from mmmigrate.deploy.tensorrt.cache_names import match_names
from mmmigrate.deploy.tensorrt.onnx_names import MAX_ONNX, tensor_names
from mmmigrate.files import read_bytes
from mmmigrate.findings import BAD_OPTION, Code, Finding, PathLike, Place, Severity

BAD_SCALE = Code("bad-scale", "A scale in a calibration cache is zero, negative, infinite or NaN.")
SCALE_TWICE = Code("scale-twice", "A calibration cache names a tensor more than once.")
OUTLYING_SCALE = Code("outlying-scale", "A scale is a thousand times above or below the cache's median.")
NO_SCALE = Code("no-scale", "Tensors of the model have no scale in the calibration cache.")
SCALES_DIFFER = Code("scales-differ", "Two caches give a tensor scales that are more than twofold apart.")
NUMBERED_TENSORS = Code("numbered-tensors", "Tensors are named by number, which changes with each export.")

INT8_MAX = 127
_OUTLYING = 1000


@dataclass(frozen=True)
class Comparison:
    names: dict[str, str]
    """The cache's name -> the other side's, where it has one."""
    missing: tuple[str, ...] = ()
    unexpected: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()


def compare(cache: Cache, names: dict[str, str], against: PathLike) -> Comparison:
    """Hold a cache, under these names, against an ONNX model or another cache."""
    wanted, scales = _read_other(against)
    found, findings = match_names(dict.fromkeys(names.values()), wanted, cache.path)
    unexpected = tuple(old for old, name in names.items() if name not in found)
    names = {old: found.get(name, name) for old, name in names.items()}
    require_distinct(names)
    filled = set(found.values())
    missing = tuple(name for name, needs_scale in wanted.items() if needs_scale and name not in filled)
    findings += _gaps(cache, os.fspath(against), len(filled), missing, unexpected)
    findings += _differences(cache, {names[entry.name]: entry for entry in cache.entries}, scales)
    return Comparison(names, missing, unexpected, tuple(findings))


def _read_other(path: PathLike) -> tuple[dict[str, bool], dict[str, float]]:
    """Whether each tensor needs a scale, and the scales of a cache."""
    content = read_bytes(path, MAX_ONNX)
    if not looks_like_cache(content):
        return tensor_names(content, path), {}
    scales = {entry.name: entry.scale for entry in read_cache(path).entries}
    return dict.fromkeys(scales, True), scales


def require_distinct(names: Mapping[str, str]) -> None:
    owners: dict[str, str] = {}
    for old, new in names.items():
        if not new or "\n" in new or "\r" in new:
            raise BAD_OPTION.refusal(f"{old} would get the name {new!r}, which a cache cannot hold")
        if owners.setdefault(new, old) != old:
            raise BAD_OPTION.refusal(f"both {owners[new]} and {old} would get the name {new}")


def faults(cache: Cache, is_rewritten: bool) -> Iterator[Finding]:
    if cache.encoding != "utf-8":
        message = "the file starts with a byte order mark, which hides the header from TensorRT"
        severity: Severity = "warning" if is_rewritten else "error"
        yield BAD_CACHE.finding(severity, message, Place(cache.path, 1), "-o writes it without one")
    bad = [entry for entry in cache.entries if not 0 < entry.scale < math.inf]
    fix = "calibrate again, with images that are normalised as in training and a model that gives no NaN"
    zero, unreal = [one for one in bad if one.scale == 0], [one for one in bad if one.scale != 0]
    for what, some in (("zero", zero), ("negative, infinite or NaN", unreal)):
        if some:
            yield BAD_SCALE.error(
                f"the scale is {what} for {_some(some)}", Place(cache.path, some[0].line), fix
            )
    first: dict[str, Entry] = {}
    again = [entry for entry in cache.entries if first.setdefault(entry.name, entry) is not entry]
    other = [entry for entry in again if int(entry.bits, 16) != int(first[entry.name].bits, 16)]
    if repeats := other or again:
        message = f"named twice, with {'different scales' if other else 'the same scale'}: {_some(repeats)}"
        at, fix = (
            Place(cache.path, repeats[0].line),
            f"remove this line or line {first[repeats[0].name].line}",
        )
        yield SCALE_TWICE.finding("error" if other else "warning", message, at, fix)
    yield from _outliers(cache.path, [entry for entry in cache.entries if 0 < entry.scale < math.inf])


def _outliers(path: str, entries: Sequence[Entry]) -> Iterator[Finding]:
    median = statistics.median_low(entry.scale for entry in entries) if entries else 1
    groups: dict[tuple[Severity, str, str], list[Entry]] = defaultdict(list)
    for entry in entries:
        if entry.scale > median * _OUTLYING:
            groups["warning", "above", "Ordinary values there are rounded to zero."].append(entry)
        elif entry.scale < median / _OUTLYING and entry.name.endswith("_output"):
            groups["note", "below", "TensorRT names its constants so, and for those it is harmless."].append(
                entry
            )
        elif entry.scale < median / _OUTLYING:
            groups["warning", "below", "Ordinary values there are clipped."].append(entry)
    for (severity, side, effect), some in groups.items():
        message = f"far {side} the median range of {median * INT8_MAX:.3g}: {_some(some)}\n{effect}"
        yield OUTLYING_SCALE.finding(severity, message, Place(path, some[0].line))


def _gaps(
    cache: Cache, other: str, filled: int, missing: Sequence[str], unexpected: Sequence[str]
) -> Iterator[Finding]:
    if missing:
        message = f"{len(missing)} tensors of {other} get no scale, and {filled} do: {_first(missing)}\n"
        message += "TensorRT does not run the layers around those in INT8."
        fix = "map the names with --rename, or calibrate this model"
        yield NO_SCALE.finding("error" if filled * 4 < len(missing) else "warning", message, cache.path, fix)
    numbered = [name for name in missing if name.rpartition("_")[2].isdigit() and "/" not in name]
    if numbered and any(name.rpartition("_")[2].isdigit() and "/" not in name for name in unexpected):
        message = "the tensors are named by number, and the two sides do not have the same numbers\n"
        message += "A number that both have may then stand for different tensors."
        yield NUMBERED_TENSORS.error(message, cache.path, "calibrate this model")


def _differences(
    cache: Cache, entries: Mapping[str, Entry], scales: Mapping[str, float]
) -> Iterator[Finding]:
    shared = [(entry, scales[name]) for name, entry in entries.items() if name in scales]
    if apart := [entry for entry, other in shared if entry.scale > 2 * other or other > 2 * entry.scale]:
        message = f"more than twice or under half the other cache's range: {_some(apart)}"
        yield SCALES_DIFFER.warning(message, Place(cache.path, apart[0].line))


def _some(entries: Sequence[Entry]) -> str:
    return _first([f"{entry.name} ({entry.scale * INT8_MAX:.3g})" for entry in entries])


def _first(names: Sequence[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")
