"""Installs a plan into a Python."""

from __future__ import annotations

import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Callable, Iterable

from packaging.requirements import Requirement
from packaging.version import Version

from mmmigrate.env import wheels
from mmmigrate.env.interpreter import Interpreter, Survey
from mmmigrate.env.own_wheels import OWN_REQUIREMENTS, mmmigrate_wheel, starter_wheel
from mmmigrate.env.plan import Plan
from mmmigrate.env.requirements import BAD_REQUIREMENT, LEFT_OUT, Wanted
from mmmigrate.findings import Code, Finding
from mmmigrate.knowledge.environments import (
    DISTRIBUTIONS,
    FORK_AUGMENTER,
    FORK_LIBRARIES,
    LIBRARIES,
    NOT_NEEDED,
    OPENCV,
    distribution,
)
from mmmigrate.knowledge.requirements import FORKED, within

CANNOT_INSTALL = Code("cannot-install", "pip could not fetch or install what an environment needs.")

_KEPT = ("torch", "torchvision", "numpy")


def _names(requirements: Iterable[str]) -> list[str]:
    return [Requirement(one).name.lower() for one in requirements]


def _is_local(survey: Survey, name: str) -> bool:
    return name in survey.packages and Path(survey.packages[name].site) == Path(survey.site)


@dataclass
class Installation:
    plan: Plan
    python: Interpreter
    before: Survey
    keeps_mmcv: bool
    """A compiled mmcv is there, and suits."""
    step: Callable[[str], None]
    findings: list[Finding] = field(default_factory=list)

    def run(self, with_mmmigrate: bool) -> Survey:
        """All that needs the network comes before anything is replaced."""
        self.step("Fetching mmdet and mmcv")
        fetched = self._fetch()
        self.step("Installing the libraries" if "torch" in self.before.packages else "Installing torch")
        has_opencv = any(name in self.before.packages for name in OPENCV)
        libraries = [*LIBRARIES, *[OPENCV[not self.before.has_screen_libraries]] * (not has_opencv)]
        libraries += FORK_LIBRARIES * within(self.plan.mmdet, FORKED)
        libraries += OWN_REQUIREMENTS * with_mmmigrate
        self._must(self._install(self._frozen(self.before, _KEPT), "--prefer-binary", *libraries))
        self.step("Installing mmdet and mmcv")
        self._replace(fetched)
        shares_torch = self.before.packages.get("torch") and not _is_local(self.before, "torch")
        own = [
            starter_wheel(
                self.python.scratch, self.plan.settings(self.before.site), LIBRARIES, bool(shares_torch)
            )
        ]
        own += [mmmigrate_wheel(self.python.scratch)] if with_mmmigrate else []
        self._must(self.python.pip("install", "--no-deps", "--no-index", "--force-reinstall", *own))
        self.step("Installing the project's requirements")
        if self.plan.wanted:
            ours = self.python.survey()
            self._install_wanted(ours, [*_names(libraries), *OPENCV])
            self._keep_opencv(ours)
        return self.python.survey()

    def _must(self, complaint: str | None) -> None:
        if complaint:
            fix = "check the network and pip's settings, and run the same command again"
            raise CANNOT_INSTALL.refusal(f"cannot install the packages: {complaint}", fix=fix)

    def _versions(self) -> dict[str, str]:
        """Those of mmdet, mmcv and mmengine that are to be installed."""
        plan, mmengine = self.plan, self.plan.companions.mmengine
        return {
            **({"mmdet": str(plan.mmdet)} if plan.installs_mmdet else {}),
            **({} if self.keeps_mmcv else {"mmcv": plan.companions.mmcv}),
            **({"mmengine": mmengine} if mmengine else {}),
        }

    def _fetch(self) -> list[str]:
        backend, folder = Path(self.python.scratch, "backend"), Path(self.python.scratch, "fetched")
        (backend / "setuptools").mkdir(parents=True)
        (backend / "setuptools/__init__.py").touch()
        shutil.copy(wheels.__file__, backend / "setuptools/build_meta.py")
        wanted = [f"{distribution(name, self.plan.mmdet)}=={one}" for name, one in self._versions().items()]
        wanted += [FORK_AUGMENTER] * within(self.plan.mmdet, FORKED)
        # With its cache, pip would give our wheel of mmcv to whoever asks for the real one later.
        options = ["--no-deps", "--use-pep517", "--no-build-isolation", "--no-cache-dir", "-w", str(folder)]
        sources = ["--no-binary", ",".join(DISTRIBUTIONS["mmcv"])]
        if wanted:
            self._must(
                self.python.pip("wheel", *options, *sources, *wanted, variables={"PYTHONPATH": str(backend)})
            )
        return sorted(map(str, folder.glob("*.whl")))

    def _replace(self, fetched: list[str]) -> None:
        """The distributions of one package overwrite each other's files, and pip does not know it."""
        old = [
            name
            for package in self._versions()
            for name in DISTRIBUTIONS[package]
            if name in self.before.packages
        ]
        if old:
            self._must(self.python.pip("uninstall", "--yes", *old))
        if fetched:
            options = ["--no-deps", "--no-index", "--no-compile", "--ignore-installed"]
            self._must(self.python.pip("install", *options, *fetched))

    def _frozen(self, survey: Survey, names: Iterable[str]) -> str:
        """A file of constraints that holds these packages at the versions that are there."""
        versions = {name: survey.packages[name].version for name in names if name in survey.packages}
        if "torch" in versions and "torchvision" not in versions and Version(versions["torch"]).major == 2:
            versions["torchvision"] = f"0.{Version(versions['torch']).minor + 15}.*"
        file = Path(self.python.scratch, "constraints.txt")
        file.write_text(
            "".join(f"{name}=={version}\n" for name, version in versions.items()), encoding="utf-8"
        )
        return str(file)

    def _install(self, constraints: str, *words: str) -> str | None:
        return self.python.pip("install", "--no-compile", "--no-warn-conflicts", "-c", constraints, *words)

    def _install_wanted(self, survey: Survey, libraries: list[str]) -> None:
        ours = survey.needed_by(libraries).union(*DISTRIBUTIONS.values(), OPENCV)
        constraints = self._frozen(survey, sorted(ours))
        wanted = [one for one in self.plan.wanted if one.name not in ours | NOT_NEEDED]
        replaced = [one for one in self.plan.wanted if one not in wanted and one.text.lower() != one.name]
        self._say("replaced by what runs on this Python and torch", replaced)
        if not wanted or not self._install(
            constraints, "--only-binary", ":all:", *(one.text for one in wanted)
        ):
            return
        pinned = [one for one in wanted if one.text != one.unpinned]
        unfit = [one for one in pinned if self._install(constraints, "--only-binary", ":all:", one.text)]
        unfit = self._install_from_source(constraints, unfit)
        # These come last, so that they can raise what an old pin holds too low for them.
        for one in [*unfit, *(one for one in wanted if one not in pinned)]:
            if complaint := self._install(constraints, "--prefer-binary", one.unpinned):
                message = f"cannot install `{one.text}` with no compiler: {complaint}"
                self.findings.append(
                    BAD_REQUIREMENT.error(message, one.at, "install it by hand, if it is used")
                )
                unfit = [other for other in unfit if other != one]
        self._say("installed in another version, as theirs does not install here", unfit)

    def _keep_opencv(self, ours: Survey) -> None:
        """A requirement may bring another build, which overwrites the files of the one that suits."""
        now = self.python.survey().packages
        if others := [name for name in OPENCV if name in now and name not in ours.packages]:
            self._must(self.python.pip("uninstall", "--yes", *others))
            for name in (name for name in OPENCV if _is_local(ours, name)):
                pinned = f"{name}=={ours.packages[name].version}"
                self._must(self.python.pip("install", "--no-deps", "--force-reinstall", pinned))

    def _install_from_source(self, constraints: str, wanted: list[Wanted]) -> list[Wanted]:
        """Many old releases are plain Python, and never had a wheel. Returns the others."""
        folder, only_wheels = str(Path(self.python.scratch, "built")), ("--only-binary", ":all:")
        build = ("wheel", "--no-deps", "-w", folder, *only_wheels, "--no-binary")
        built = [one for one in wanted if not self.python.pip(*build, one.name, one.text)]
        done = [one for one in built if not self._install(constraints, "-f", folder, *only_wheels, one.text)]
        return [one for one in wanted if one not in done]

    def _say(self, what: str, requirements: list[Wanted]) -> None:
        if requirements:
            message = f"these requirements are {what}\n{', '.join(one.text for one in requirements)}"
            self.findings.append(LEFT_OUT.note(message, requirements[0].at))
