"""Which tensor goes into which blob, and what is wrong or doubtful about that."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Iterator, Mapping, Sequence

from mmmigrate.deploy.caffe.modules import Module, agrees, fits, has_lost_order, modules_of, written
from mmmigrate.deploy.caffe.pairing import BY_ORDER, Pair, pair
from mmmigrate.deploy.caffe.shapes import Dims
from mmmigrate.deploy.caffe.slots import Blob, Slot, read_slots
from mmmigrate.deploy.caffe.table import read_table
from mmmigrate.findings import Code, Finding, PathLike
from mmmigrate.weights.match import COUNTER
from mmmigrate.weights.releases import saved_config
from mmmigrate.weights.report import modules as summarised
from mmmigrate.weights.state import StateInfo

LAYER_DOES_NOT_FIT = Code("layer-does-not-fit", "A Caffe layer has no tensors of its kind and shape.")
LEFT_TO_FILLER = Code("left-to-filler", "A Caffe layer gets no weights, and keeps those of its filler.")
UNUSED_TENSORS = Code("unused-tensors", "Tensors of the checkpoint have no place in the Caffe network.")
ORDER_ALONE = Code("paired-by-order", "Layers of the same shape are paired by their order alone.")
NORM_DIFFERS = Code("norm-differs", "A Caffe BatchNorm does not normalise as torch did.")

BY_TABLE = "by the table"
TORCH_EPS = 1e-5
_CONFIG_EPS = re.compile(r"BN(?:2d)?['\"][^(){}]{0,200}?eps['\"]?\s*[=:]\s*(\d+(?:\.\d+)?(?:e-?\d+)?)")


@dataclass
class CaffePlan:
    info: StateInfo
    slots: list[Slot]
    keys: dict[Blob, str] = field(default_factory=dict)
    """The tensor that fills each blob."""
    misfits: dict[Blob, str] = field(default_factory=dict)
    bases: dict[Slot, str] = field(default_factory=dict)
    """What each pairing rests on."""
    findings: list[Finding] = field(default_factory=list)

    @property
    def unused(self) -> list[str]:
        used = {*self.keys.values(), *self.misfits.values()}
        return [key for key in self.info.shapes if key not in used and not key.endswith(COUNTER)]

    def keys_of(self, slot: Slot) -> list[str]:
        return [self.keys[blob] for blob, _ in slot.needs.values() if blob in self.keys]


def plan_export(info: StateInfo, prototxt: PathLike, table: PathLike | None, eps: float | None) -> CaffePlan:
    plan = CaffePlan(info, read_slots(prototxt))
    blobs = {blob for slot in plan.slots for blob, _ in slot.needs.values()}
    listed = read_table(table, info.shapes, blobs) if table is not None else {}
    given = {blob: key for key, places in listed.items() for blob in places}
    known, pairs = _pair(plan, listed, given)
    faults = []
    for slot in plan.slots:
        if slot not in pairs:
            faults.append(_unpaired(slot))
            continue
        module, plan.bases[slot] = pairs[slot]
        is_listed = plan.bases[slot] == BY_TABLE
        source = slot if slot in known or not is_listed else slot.shares or slot
        faults += _fill_from_table(plan, slot, source, given) if is_listed else _fill(plan, slot, module)
    errors = [fault for fault in faults if fault.severity == "error"]
    plan.findings = [*_first_errors(errors), *(fault for fault in faults if fault.severity != "error")]
    if not errors:
        plan.findings += [*_unused(plan, listed), *_norms(plan, eps), *_by_order(plan)]
    return plan


def _pair(
    plan: CaffePlan, listed: Mapping[str, object], given: Mapping[Blob, str]
) -> tuple[dict[Slot, Pair], ...]:
    """The pairs that the table fixes, and those together with the derived ones."""
    modules = {module.name: module for module in modules_of(plan.info)}
    known = {}
    for slot in plan.slots:
        if keys := [given[blob] for blob, _ in slot.needs.values() if blob in given]:
            known[slot] = Pair(modules.get(keys[0].rpartition(".")[0], Module(keys[0], -1)), BY_TABLE)
    withheld = [modules[name] for name in {key.rpartition(".")[0] for key in listed} & modules.keys()]
    return known, pair(plan.slots, list(modules.values()), known, withheld)


def _fill(plan: CaffePlan, slot: Slot, module: Module) -> list[Finding]:
    is_fit = fits(module, slot, loosely=True)
    shared = [tensor for tensor in slot.needs if tensor in module.tensors]
    (plan.keys if is_fit else plan.misfits).update((slot.needs[name][0], module.key(name)) for name in shared)
    if is_fit:
        return []
    needs = {tensor: dims for tensor, (_, dims) in slot.needs.items()}
    message = f"{slot.title} does not fit `{module.name}`\n"
    message += f"The layer needs {_listed(needs)}.\nThe checkpoint has {_listed(module.tensors)}."
    fix = "correct the prototxt; if these two do not belong together, pair them in a table (--save-table)"
    if needs.keys() ^ module.tensors.keys() == {"bias"}:
        fix = f"set bias_term: {'false' if 'bias' in needs else 'true'}"
    return [LAYER_DOES_NOT_FIT.error(message, slot.layers[0].at, fix)]


def _fill_from_table(
    plan: CaffePlan, slot: Slot, source: Slot, given: Mapping[Blob, str]
) -> Iterator[Finding]:
    """`source` is the slot whose rows count: this one, or the one that it shares its weights with."""
    for tensor, (blob, dims) in slot.needs.items():
        key = given.get(source.needs[tensor][0]) if tensor in source.needs else None
        shape = plan.info.shapes[key] if key else None
        if key and shape is not None and agrees(shape or (1,), dims, loosely=True):
            plan.keys[blob] = key
            continue
        message = f"the table gives {slot.title} no {tensor} for {blob}"
        if key:
            plan.misfits[blob] = key
            message = f"{slot.title} does not fit `{key}`\n"
            message += f"{blob} needs {written(dims)}, and the checkpoint has {written(shape or ())}."
        yield LAYER_DOES_NOT_FIT.error(message, slot.layers[0].at, "correct the table")


def _listed(shapes: Mapping[str, Dims]) -> str:
    return ", ".join(f"{tensor} {written(dims)}" for tensor, dims in shapes.items())


def _unpaired(slot: Slot) -> Finding:
    if slot.has_filler:
        message = f"{slot.title} gets no weights: Caffe then uses its filler, and other readers may not"
        return LEFT_TO_FILLER.warning(message, slot.layers[0].at)
    needs = _listed({tensor: dims for tensor, (_, dims) in slot.needs.items()})
    fix = "if two layers share a module, give both the same `param { name }`, or list both in a table"
    return LAYER_DOES_NOT_FIT.error(
        f"no module is left for {slot.title}, which needs {needs}", slot.layers[0].at, fix
    )


def _first_errors(errors: Sequence[Finding]) -> Sequence[Finding]:
    """One wrong size spoils the layers after it too."""
    if len(errors) <= 4:
        return errors
    return [
        *errors[:3],
        LAYER_DOES_NOT_FIT.error(f"{len(errors) - 3} more layers do not fit", errors[3].file),
    ]


def _unused(plan: CaffePlan, listed: Mapping[str, object]) -> Iterator[Finding]:
    if unused := [key for key in plan.unused if key not in listed]:
        message = f"no layer takes {len(unused)} of the checkpoint's tensors: {summarised(unused)}"
        yield UNUSED_TENSORS.warning(message, plan.info.name, "if that is meant, give them null in a table")


def _norms(plan: CaffePlan, eps: float | None) -> Iterator[Finding]:
    """A checkpoint does not hold eps, but mmdet's may hold the config."""
    saved = sorted({float(value) for value in _CONFIG_EPS.findall(saved_config(plan.info.meta))})
    trained, origin = ([eps], "--eps says") if eps else (saved, "the checkpoint's config has")
    if not trained:
        trained, origin = [TORCH_EPS], "torch's default is"
    faults = defaultdict(list)
    for slot in (slot for slot in plan.slots if slot.type == "BatchNorm"):
        settings = slot.layers[0].message.batch_norm_param
        if not any(math.isclose(settings.eps, value, rel_tol=1e-4) for value in trained):
            fix = f"set eps: {trained[0]:g} in batch_norm_param, or name the eps of training with --eps"
            faults[f"eps is {settings.eps:g}, and {origin} {trained[0]:g}", fix].append(slot)
        if not settings.use_global_stats:
            faults["the exported mean and variance are not used", "set use_global_stats: true"].append(slot)
    for (fault, fix), slots in faults.items():
        others = f" and {len(slots) - 1} more" if len(slots) > 1 else ""
        yield NORM_DIFFERS.warning(f"in `{slots[0].name}`{others}, {fault}", slots[0].layers[0].at, fix)


def _by_order(plan: CaffePlan) -> Iterator[Finding]:
    slots = [slot for slot, basis in plan.bases.items() if basis == BY_ORDER]
    if not slots:
        return
    names = ", ".join(slot.name for slot in slots[:6]) + (
        f" and {len(slots) - 6} more" if len(slots) > 6 else ""
    )
    message = f"{len(slots)} of {len(plan.slots)} pairings rest on order alone: {names}\n"
    fix = "write them out with --save-table, check them, and confirm or correct them with --table"
    if has_lost_order(plan.info):
        message += (
            "This file has its keys sorted, as safetensors does, so the order is guessed from their numbers."
        )
        yield ORDER_ALONE.warning(message, plan.info.name, fix)
    else:
        message += "They are right if the model defines modules of one shape in the order in which they run."
        yield ORDER_ALONE.note(message, slots[0].layers[0].at.file, fix)
