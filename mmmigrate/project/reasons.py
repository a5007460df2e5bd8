"""Why a config's parts are carried, and so what would make them stock."""

from __future__ import annotations

from typing import Iterator

from mmmigrate.code.modules.types import Provider
from mmmigrate.knowledge.porting import FIRST_DETECTING_AS_V3, Kind
from mmmigrate.project.plan import Plan, Planner

_PORTABLE = {
    "model": "only a backbone, neck, loss or layer that needs nothing else of 2.x is ported",
    "data": "transforms are never ported, nor datasets that do more than name their classes",
}


def why_carried(planner: Planner, plan: Plan) -> tuple[str, ...]:
    """Nothing for a config that uses no carried code."""
    found = [
        f"{kind}: {reason}"
        for kind in ("model", "data")
        if getattr(plan.carried, kind)
        for reason in list(_own_causes(planner, kind)) or [_other_cause(planner, plan, kind)]
    ]
    found += [
        f"{kind}: {name} is written for the runner of 2.x"
        for (kind, name), one in plan.carried_types.items()
        if kind in ("hook", "optimizer") and planner.is_own(one)
    ]
    if plan.seeds and not found:
        found.append("imports: `custom_imports` loads a module that needs the code of 2.x")
    return tuple(dict.fromkeys(found))


def _own_causes(planner: Planner, kind: Kind) -> Iterator[str]:
    install, codebase = planner.install, planner.install.codebase
    if install.kind == "fork" and not codebase.has_stock:
        yield "the fork was not compared with stock mmdet, so every file counts as edited"
        return
    yield from (f"{codebase.file_name(one)} may change mmdet from outside" for one in planner.patching)
    if at := planner.reached.get(kind):
        yield f"the hook at {install.inventory.name(at.file)}:{at.line} may reach into it"
    for one in planner.unportable(kind):
        yield _of_type(planner, one)


def _of_type(planner: Planner, provider: Provider) -> str:
    install, codebase = planner.install, planner.install.codebase
    name, kind, *_ = provider.registration
    if install.porter.is_own(provider.module) and install.is_early:
        return f"{name} is the project's own, and code of 0.6 and 1.x is never ported"
    if install.porter.is_own(provider.module):
        return f"{name} is the project's own, and {_PORTABLE[kind]}"
    module = install.edits.run_by(provider) or provider.module
    return f"it runs {codebase.file_name(module)}, which differs from stock mmdet"


def _other_cause(planner: Planner, plan: Plan, kind: Kind) -> str:
    release = planner.install.release
    if getattr(planner.needed, kind):
        if kind == "model" and release and release < FIRST_DETECTING_AS_V3:
            return f"its stock parts have changed since {release}"
        return "the project changes how its types are registered or built"
    if getattr(planner.widened(planner.needed), kind):
        return "the other side is carried, and the two pass more than plain images and boxes"
    return "stock 3.x has no equal of one of its settings, or a carried model builds it"
