"""Finds the prefixes that may set one list of keys apart from another."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from typing import Iterable, Iterator, Mapping, NamedTuple

from mmmigrate.weights.state import Shape, agree

# DataParallel, torch.compile and FSDP add these, at any depth.
WRAPPERS = re.compile(r"(?<![^.])(?:module|_orig_mod|_fsdp_wrapped_module|_checkpoint_wrapped_module)\.")
_CUSTOMARY = re.compile(r"(?:(?:backbone|model|encoder_q)\.)*")
# A moving average of the model, the further backbones in DetectoRS's neck, or the first part of a
# self-supervised encoder, which mmselfsup also saves as `backbone.`.
_COPY = re.compile(
    r"(?<![^._])(?:ema|momentum|encoder_k|rfp_modules|(?:encoder_q|online_net|target_net)\.0)(?![^._])"
)
_FUSED_LEVELS = re.compile(r"(?:\.0){1,3}(?=\.\w+$)")
_MAX_DEPTH = 6
_MAX_HOMES = 12
_MAX_CANDIDATES = 8


class Prefix(NamedTuple):
    strip: str = ""
    add: str = ""

    @property
    def is_customary(self) -> bool:
        return all(map(_CUSTOMARY.fullmatch, self))

    @property
    def is_copy(self) -> bool:
        return any(map(_COPY.search, self))

    def __str__(self) -> str:
        if self.strip and self.add:
            return f"replace `{self.strip}` with `{self.add}`"
        return f"strip `{self.strip}`" if self.strip else f"add `{self.add}`"


def unwrapped(keys: Iterable[str]) -> dict[str, str]:
    """Each key without its wrappers, unless that would make it another key's name."""
    bare = {key: WRAPPERS.sub("", key) for key in keys}
    uses = Counter(bare.values())
    return {key: name if uses[name] == 1 else key for key, name in bare.items()}


def candidates(source: Iterable[tuple[str, Shape]], target: Mapping[str, Shape]) -> list[Prefix]:
    """The likeliest prefixes: each pair of keys with the same ending and shape votes for its own."""
    homes: dict[str, list[tuple[str, Shape]]] = defaultdict(list)
    for key, shape in target.items():
        for add, ending in _splits(key):
            homes[ending].append((add, shape))
    votes: Counter[Prefix] = Counter()
    for key, shape in source:
        for strip, ending in _splits(key):
            found = homes.get(ending, ())
            # An ending as common as `weight` says nothing, and would take quadratic time.
            if len(found) <= _MAX_HOMES:
                for add, wanted in found:
                    if _last_part(strip) != _last_part(add) and agree(shape, wanted):
                        votes[Prefix(strip, add)] += 1
    ranked = sorted(votes, key=lambda prefix: (-votes[prefix], not prefix.is_customary, prefix))
    return [prefix for prefix in ranked[:_MAX_CANDIDATES] if 2 * votes[prefix] >= votes[ranked[0]]]


def _splits(key: str) -> Iterator[tuple[str, str]]:
    key = _FUSED_LEVELS.sub("", key)
    if key.startswith("ema_"):
        yield "ema_", key[4:]
    cut = 0
    for _ in range(_MAX_DEPTH + 1):
        yield key[:cut], key[cut:]
        cut = key.find(".", cut) + 1
        if not cut:
            return


def _last_part(prefix: str) -> str:
    return prefix[prefix.rfind(".", 0, -1) + 1 :]
