"""Decides which module fills which slot: by name, then by kind and shape, and among equals by order.

A state dict lists modules as they were defined, and a prototxt lists layers as they run. The two orders
differ around branches, so order only decides between slots of one shape.
"""

from __future__ import annotations

import re
from collections import defaultdict
from typing import Dict, FrozenSet, Iterable, Iterator, NamedTuple, Sequence, Tuple

from mmmigrate.deploy.caffe.modules import Module, fits
from mmmigrate.deploy.caffe.shapes import Dims
from mmmigrate.deploy.caffe.slots import Slot
from mmmigrate.weights.prefixes import WRAPPERS

BY_NAME, BY_SHAPE, BY_ORDER = "by name", "by kind and shape", "by order alone"
_NUMBER = re.compile(r"\d+")

# Words by which both sides name branches that often have the same shapes.
_ROLES = {
    "shortcut": {"downsample", "shortcut"},
    "upsampling": {"upsample", "upsampled", "deconv"},
    "boxes": {"loc", "reg"},
    "scores": {"conf", "cls"},
}


class Pair(NamedTuple):
    module: Module
    basis: str


Pairs = Dict[Slot, Pair]
_Needs = FrozenSet[Tuple[str, Dims]]


def pair(slots: Sequence[Slot], modules: Sequence[Module], known: Pairs, withheld: Sequence[Module]) -> Pairs:
    """Adds to `known`, without using `withheld`. If no pairing fits, the likeliest has misfits in it."""
    own = [slot for slot in slots if not slot.shares or slot in known]
    needed = [slot for slot in own if not slot.has_filler or slot in known]
    for wanted in (own, needed):
        pairs = _Pairing(modules, known, withheld, forced=False).of(wanted)
        if len(pairs) == len(wanted):
            break
    else:
        pairs = _Pairing(modules, known, withheld, forced=True).of(needed)
    for slot in slots:
        if slot.shares in pairs and slot.shares:
            pairs.setdefault(slot, pairs[slot.shares])
    return pairs


class _Pairing:
    def __init__(
        self, modules: Sequence[Module], known: Pairs, withheld: Sequence[Module], forced: bool
    ) -> None:
        self.modules, self.pairs, self.forced = modules, dict(known), forced
        self.taken = set(withheld)

    def of(self, slots: Sequence[Slot]) -> Pairs:
        for series in _namesakes(slots, self.modules):
            if self.forced or all(fits(module, slot, loosely=True) for slot, module in series):
                for slot, module in series:
                    if slot not in self.pairs and module not in self.taken:
                        self._take(slot, module, BY_NAME)
        self._pair_all([slot for slot in slots if slot.is_main], True)
        self._pair_all(self._in_torch_order(slots), False)
        return self.pairs

    def _take(self, slot: Slot, module: Module, basis: str) -> None:
        self.pairs[slot] = Pair(module, basis)
        self.taken.add(module)

    def _in_torch_order(self, slots: Sequence[Slot]) -> list[Slot]:
        """A norm or PReLU goes wherever the layer before it went."""
        positions: dict[Slot | None, int] = {}
        latest = -1
        for slot in slots:
            if slot in self.pairs:
                latest = self.pairs[slot].module.position
            positions[slot] = (
                latest if slot.is_main or slot in self.pairs else positions.get(slot.after, latest)
            )
        return sorted(slots, key=positions.__getitem__)

    def _pair_all(self, slots: Sequence[Slot], is_main: bool) -> None:
        """Pairs the slots of one of the two sorts. Others among `slots` only mark places."""
        for group, candidates in self._equals(self._open(slots, is_main)):
            basis = BY_SHAPE if len(group) == len(candidates) == 1 else BY_ORDER
            for part, offered in _by_role(group, candidates):
                if len(part) == len(offered):
                    for slot, module in zip(part, offered):
                        self._take(slot, module, basis)
        self._fill_gaps(slots, is_main)
        free = [module for module in self.modules if module.is_main == is_main and module not in self.taken]
        for loosely in (False, True):
            for group, candidates in self._equals(self._open(slots, is_main), loosely):
                for slot, module in zip(group, candidates):
                    self._take(slot, module, BY_ORDER)
        if self.forced:
            for slot, module in zip(
                self._open(slots, is_main), (one for one in free if one not in self.taken)
            ):
                self._take(slot, module, BY_ORDER)

    def _open(self, slots: Iterable[Slot], is_main: bool) -> list[Slot]:
        return [slot for slot in slots if slot.is_main == is_main and slot not in self.pairs]

    def _equals(
        self, slots: Sequence[Slot], loosely: bool = False
    ) -> Iterator[tuple[list[Slot], list[Module]]]:
        """Each set of slots with the same needs, best known first, and the free modules that fit them."""
        groups: dict[_Needs, list[Slot]] = defaultdict(list)
        shelves: dict[_Needs, list[Module]] = defaultdict(list)
        for slot in slots:
            groups[frozenset((tensor, dims) for tensor, (_, dims) in slot.needs.items())].append(slot)
        for module in self.modules:
            shelves[frozenset(module.tensors.items())].append(module)
        for needs in sorted(groups, key=lambda needs: sum(dims.count(None) for _, dims in needs)):
            group = groups[needs]
            if loosely or any(None in dims for _, dims in needs):
                found = [
                    one for shelf in shelves.values() if fits(shelf[0], group[0], loosely) for one in shelf
                ]
            else:
                found = shelves.get(needs, [])
            yield group, sorted(set(found) - self.taken, key=lambda module: module.position)

    def _fill_gaps(self, slots: Sequence[Slot], is_main: bool) -> None:
        """Where the counts differ, a run of open slots takes the free modules after its neighbour's."""
        runs: dict[int, list[Slot]] = defaultdict(list)
        start = 0
        for slot in slots:
            if slot in self.pairs:
                start = self.pairs[slot].module.position + 1
            elif slot.is_main == is_main:
                runs[start].append(slot)
        for start, run in runs.items():
            gap = list(self._free_from(start, is_main))
            used = 0
            for slot in run:
                is_in_step = self.forced and len(gap) == len(run)
                found = next((n for n in range(used, len(gap)) if is_in_step or fits(gap[n], slot)), None)
                if found is None:
                    break
                self._take(slot, gap[found], BY_ORDER)
                used = found + 1

    def _free_from(self, start: int, is_main: bool) -> Iterator[Module]:
        for position in range(start, len(self.modules)):
            module = self.modules[position]
            if module in self.taken and (module.is_main or not is_main):
                return
            if module.is_main == is_main:
                yield module


def _by_role(slots: list[Slot], modules: list[Module]) -> Iterator[tuple[list[Slot], list[Module]]]:
    """Splits off each role that both sides show, if that leaves enough modules for every slot."""
    for role, words in _ROLES.items():
        if len(modules) < 2 or not slots[0].is_main:
            break
        some = [slot for slot in slots if _has_role(slot, role)]
        offered = [module for module in modules if words & _words(module.name)]
        if 0 < len(some) <= len(offered) and 0 < len(slots) - len(some) <= len(modules) - len(offered):
            yield some, offered
            gone = {*some, *offered}
            slots, modules = (
                [one for one in slots if one not in gone],
                [one for one in modules if one not in gone],
            )
    yield slots, modules


def _has_role(slot: Slot, role: str) -> bool:
    if role == "shortcut":
        return slot.is_shortcut
    return slot.type == "Deconvolution" if role == "upsampling" else bool(_ROLES[role] & _words(slot.name))


def _words(name: str) -> set[str]:
    return set(re.findall("[a-z]+", name.lower()))


def _namesakes(slots: Sequence[Slot], modules: Sequence[Module]) -> Iterator[list[tuple[Slot, Module]]]:
    """Names count only for a whole series: conv1 to conv5 on one side may be conv0 to conv4 on the other."""
    by_name: dict[tuple[str, bool], set[Module]] = defaultdict(set)
    firsts: dict[tuple[str, bool], Module] = {}
    for module in modules:
        name = WRAPPERS.sub("", module.name)
        for form in map(_plain, (name, name.partition(".")[2])):
            by_name[form, module.is_main].add(module)
            firsts.setdefault((_NUMBER.sub("0", form), module.is_main), module)
    series = defaultdict(list)
    for slot in slots:
        name = _plain(slot.name)
        series[_NUMBER.sub("0", name), slot.is_main].append((slot, by_name[name, slot.is_main]))
    for pattern, members in series.items():
        pairs = [(slot, module) for slot, found in members if len(found) == 1 for module in found]
        if len(pairs) == len(members) and any(module is firsts[pattern] for _, module in pairs):
            yield pairs


def _plain(name: str) -> str:
    return ".".join(re.findall(r"[^\W\d_]+|\d+", name.lower())) or name + "."
