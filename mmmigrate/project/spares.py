"""The project's types that no config names. They move too, so that a new config can name them."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Sequence

from mmmigrate.code.modules.obstacles import NOT_PORTED
from mmmigrate.code.modules.types import Provider
from mmmigrate.findings import Finding
from mmmigrate.knowledge.components import is_stock
from mmmigrate.knowledge.porting import FIRST_WITH_INIT_CFG
from mmmigrate.project.install import Install
from mmmigrate.project.plan import Plan

_AROUND_A_SIDE = {
    "model": ("models/builder", "core/mask/structures"),
    "data": ("datasets/pipelines/compose",),
}


@dataclass
class Spares:
    ported: set[str] = field(default_factory=set)
    seeds: set[str] = field(default_factory=set)
    findings: list[Finding] = field(default_factory=list)


def find_spares(install: Install, plans: Sequence[Plan]) -> Spares:
    codebase, spares = install.codebase, Spares()
    every = [one for providers in install.types.providers.values() for one in providers]
    moved = set(install.reach.of(seed for plan in plans for seed in plan.seeds))
    moved.update(install.porter.closure(one for plan in plans for one in plan.ported_modules) or ())
    sides = {kind for plan in plans for kind, is_carried in plan.carried._asdict().items() if is_carried}
    is_recent = (install.release or FIRST_WITH_INIT_CFG) >= FIRST_WITH_INIT_CFG
    for one in (one for one in every if one.module not in moved and _is_spare(install, one)):
        kind = one.registration.kind
        can_carry = codebase.has_mmdet or (kind not in _AROUND_A_SIDE and not install.needs_mmdet(one.module))
        if kind not in sides and is_recent and install.porter.closure([one.module]) is not None:
            spares.ported.add(one.module)
        elif can_carry:
            spares.seeds.add(one.module)
            if kind in _AROUND_A_SIDE and kind not in sides:  # It needs the stock parts around it.
                stock = (p for p in every if p.registration.kind == kind and codebase.in_mmdet(p.module))
                spares.seeds.update(p.module for p in stock if p.module in install.types.loaded)
                spares.seeds.update(filter(codebase.exists, map(install.in_mmdet, _AROUND_A_SIDE[kind])))
                spares.seeds.update([install.dataset_builder] * (kind == "data"))
        else:
            message = "no config names this type, and it cannot be carried without stock mmdet"
            spares.findings.append(NOT_PORTED.note(message, one.place, "to use it, move again with --fetch"))
    return spares


def _is_spare(install: Install, provider: Provider) -> bool:
    """A type that nothing imported must not take the place of a stock one now."""
    module, one, types = provider.module, provider.registration, install.types
    is_program = module in types.scripts or f"{module}.py" in install.inventory.scripts
    is_safe = module in types.loaded or not (one.is_forced or is_stock(one.name))
    is_own = install.codebase.is_edited(module) and "tests" not in module.split("/")
    return is_own and is_safe and not is_program and one.kind != "runner" and types.is_general(provider)


def of_spare(finding: Finding) -> Finding:
    """What is wrong with such a module fails no config."""
    message = f"{finding.message}\nNo config uses this module."
    return replace(finding, severity="warning" if finding.severity == "error" else "note", message=message)
