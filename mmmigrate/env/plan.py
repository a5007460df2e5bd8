"""What an environment is to hold. Nothing is installed here."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from packaging.version import Version

from mmmigrate.env.extensions import extensions_of
from mmmigrate.env.project import Project, is_whole, reader
from mmmigrate.env.release import least_mmcv, pinned_version, stated_version
from mmmigrate.env.requirements import Wanted, wanted_by
from mmmigrate.findings import Code, Finding
from mmmigrate.knowledge.environments import Companions, checkout_command, companions_of
from mmmigrate.knowledge.releases import V3, Release, last_version
from mmmigrate.knowledge.requirements import OPERATORS_IN_MMCV, within

UNKNOWN_RELEASE = Code("release-not-named", "Nothing in a project says which release of mmdet it is for.")
NEEDS_CHECKOUT = Code("needs-checkout", "A project is for an mmdet that was never published as a package.")

# Where this stands in a list of folders, the installed package does.
INSTALLED = ""


@dataclass(frozen=True)
class Plan:
    mmdet: Version
    companions: Companions
    project: str | None = None
    packages: dict[str, list[str]] = field(default_factory=dict)
    """The folders of the packages that the project has itself. The first lies on top of the others."""
    folders: list[str] = field(default_factory=list)
    """Where its other modules are imported from."""
    extensions: dict[str, bool] = field(default_factory=dict)
    wanted: list[Wanted] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)

    @property
    def installs_mmdet(self) -> bool:
        return INSTALLED in self.packages.get("mmdet", [INSTALLED])

    def settings(self, site: str) -> dict[str, Any]:
        """What the mends are started with, in an environment that keeps its packages in `site`."""
        packages = {
            name: [one or str(Path(site, name)) for one in layers] for name, layers in self.packages.items()
        }
        return dict(
            mmdet=str(self.mmdet), packages=packages, folders=self.folders, extensions=self.extensions
        )


def _last(release: Release) -> Version:
    return Version(last_version(release))


def make_plan(path: Path | None, target: Release | None, named: Release | None, base: Path | None) -> Plan:
    """`named` is the release that the user gave, and `base` the checkout that it was written on."""
    if path is None:
        return _published(Plan(_last(target or V3), companions_of(_last(target or V3))), None)
    project = Project(path)
    target = target or project.moved_to
    layers = [] if target else _layers(project, base)
    whole = next((one for one in layers if is_whole(one.folder / "mmdet")), None)
    stated = stated_version(whole.read) if whole else None
    chosen = target or (None if stated else named)
    known = _last(chosen) if chosen else stated or pinned_version(project.names, project.read)
    mmdet = known or project.version_of_configs()
    if mmdet is None:
        fix = "add --from RELEASE, as in `--from 2.28`"
        raise UNKNOWN_RELEASE.refusal(
            "nothing here names a release of mmdet, and there is no config", path, fix
        )
    wanted, findings = wanted_by(project, mmdet)
    if not known:
        message = f"nothing here names its release, so this is mmdet {mmdet}, the last that reads its configs"
        findings.append(UNKNOWN_RELEASE.note(message, path, "if it is for another, add --from RELEASE"))
    extensions: dict[str, bool] = {}
    for one in [project, *layers[1:]] if project.mmdet else [project, *layers]:
        found, warnings = extensions_of(one)
        extensions, findings = {**found, **extensions}, findings + warnings
        if one is not project:
            wanted += [more for more in wanted_by(one, mmdet)[0] if more.name not in {w.name for w in wanted}]
    roots = [one.folder.resolve() for one in layers]
    packages = _packages(roots, is_complete=whole is not None)
    if project.mmcv and not target:
        packages["mmcv"] = [str(project.mmcv.resolve())]
    folders = [str(one) for one in dict.fromkeys([*roots, *[project.folder.resolve()] * path.is_dir()])]
    companions = companions_of(mmdet, least_mmcv(whole.read) if whole else None)
    plan = Plan(mmdet, companions, str(path.resolve()), packages, folders, extensions, wanted, findings)
    return _published(plan, path)


def _layers(project: Project, base: Path | None) -> list[Project]:
    """The folders that hold an mmdet, the project's on top."""
    layers = [Project(project.mmdet.parent)] if project.mmdet else []
    if base is None or (project.mmdet and is_whole(project.mmdet)):
        return layers
    if not is_whole(base / "mmdet") or not stated_version(reader(base)):
        raise NEEDS_CHECKOUT.refusal(
            "this is no checkout of mmdet", base, "name the folder that holds `mmdet/`"
        )
    return [*layers, Project(base)]


def _packages(roots: list[Path], is_complete: bool) -> dict[str, list[str]]:
    """mmdet, and any other package of which an overlay replaces some files, such as `mmcv_custom`."""
    if not roots:
        return {}
    packages = {"mmdet": [*(str(root / "mmdet") for root in roots), *[INSTALLED] * (not is_complete)]}
    for init in roots[1].glob("*/__init__.py") if roots[1:] else ():
        if (roots[0] / init.parent.name).is_dir():
            packages[init.parent.name] = [str(root / init.parent.name) for root in roots]
    return packages


def _published(plan: Plan, path: Path | None) -> Plan:
    if plan.installs_mmdet and not within(plan.mmdet, OPERATORS_IN_MMCV):
        message = f"this needs mmdet {plan.mmdet}, and pip has no release before 2.3"
        raise NEEDS_CHECKOUT.refusal(
            message, path, f"{checkout_command(plan.mmdet)}\nthen add --mmdet mmdetection"
        )
    return plan
