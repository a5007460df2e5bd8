"""Makes an environment from a plan, tries it, and records what it holds."""

from __future__ import annotations

import contextlib
import itertools
import os
import re
import shutil
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable, Mapping

from packaging.utils import canonicalize_name
from packaging.version import Version

from mmmigrate.env.folder import RECORD, is_made, new_environment, write_record
from mmmigrate.env.install import Installation
from mmmigrate.env.interpreter import BAD_INTERPRETER, Interpreter, Survey, executable, last_line
from mmmigrate.env.plan import Plan
from mmmigrate.env.wheels import STARTER
from mmmigrate.findings import Code, Finding, Place, Progress
from mmmigrate.knowledge.requirements import FORK_PYTHON, FORKED, needs_of, parse_version, within

MMCV_IN_THE_WAY = Code("mmcv-in-the-way", "`--here` would have to replace a compiled mmcv that works.")
DOES_NOT_RUN = Code("does-not-run", "An environment is made, but a detector does not run in it.")

_STEPS = 6
_LEAST_TORCH = ">=2.0"
_FRAME = re.compile(r'^  File "([^<"][^"]*)", line (\d+)', re.MULTILINE)


@dataclass(frozen=True)
class MadeEnvironment:
    python: str
    """Its interpreter."""
    mmdet: str
    own_mmdet: str | None
    """The project's own `mmdet` folder, if that is the one in use."""
    operators: str
    """`compiled` where a compiled mmcv was kept, else `pytorch`."""
    shares_torch: bool
    packages: Mapping[str, str]
    """The version of each package that it can import."""
    record: str
    """The file that holds all this."""
    ran_on: str | None
    """`cpu` or `cuda`, where a detector ran. None if it failed."""
    findings: tuple[Finding, ...]


def make(plan: Plan, folder: Path | None, python: str | None, progress: Progress | None) -> MadeEnvironment:
    """In the new venv `folder`, or with none in `python` itself."""
    counter = itertools.count()

    def step(label: str) -> None:
        if progress:
            progress(label, next(counter), _STEPS)

    step("Looking at this Python")
    with tempfile.TemporaryDirectory(prefix="mmmigrate-") as scratch, contextlib.ExitStack() as stack:
        path = executable(python or sys.executable)
        base = Interpreter(os.path.abspath(shutil.which(path) or path), scratch)
        survey = base.survey(try_mmcv=folder is None)
        _require_recent(plan, base, survey, folder is None)
        identity = {"project": plan.project, "mmdet": str(plan.mmdet), "python": survey.python}
        inner = base
        if folder is not None:
            folder = Path(os.path.abspath(folder))
            if is_made(folder, identity):
                inner = Interpreter(executable(str(folder)), scratch)
            else:
                shared = survey.sites if _has_recent_torch(plan, survey) else []
                inner = stack.enter_context(new_environment(folder, base, shared))
            survey = inner.survey(try_mmcv=True)
        installation = Installation(plan, inner, survey, _keeps_mmcv(plan, survey, folder is None), step)
        after = installation.run(
            with_mmmigrate=folder is not None or base.path != os.path.abspath(sys.executable)
        )
        step("Running a detector")
        home = folder or Path(after.packages[canonicalize_name(STARTER)].site, STARTER)
        return _finish(installation, after, home, identity)


def _require_recent(plan: Plan, python: Interpreter, survey: Survey, is_here: bool) -> None:
    if within(plan.mmdet, FORKED) and not within(Version(survey.python), FORK_PYTHON):
        message = f"mmdet {plan.mmdet} needs Python {FORK_PYTHON}, and this is {survey.python}"
        raise BAD_INTERPRETER.refusal(message, python.path, "name another with --python")
    if is_here and "torch" in survey.packages and not _has_recent_torch(plan, survey):
        message = (
            f"torch {survey.packages['torch'].version} is too old for this, and `--here` never replaces it"
        )
        raise BAD_INTERPRETER.refusal(message, python.path, "make a new environment with -o DIR")


def _has_recent_torch(plan: Plan, survey: Survey) -> bool:
    needs = needs_of(plan.mmdet)
    torch = parse_version(survey.packages["torch"].version) if "torch" in survey.packages else None
    return bool(
        torch and within(torch, needs.torch if needs and within(plan.mmdet, FORKED) else _LEAST_TORCH)
    )


def _keeps_mmcv(plan: Plan, survey: Survey, is_here: bool) -> bool:
    """A new environment takes a compiled mmcv that its mmdet accepts. `--here` also takes a later one."""
    compiled, ours = parse_version(survey.compiled_mmcv or ""), Version(plan.companions.mmcv)
    needs = needs_of(plan.mmdet)
    if compiled is None or "mmcv" in plan.packages:
        return False
    if (needs and within(compiled, needs.mmcv)) or (
        is_here and compiled.major == ours.major and compiled > ours
    ):
        return True
    if is_here:
        message = (
            f"this Python has a compiled mmcv {compiled} that works, and mmdet {plan.mmdet} needs mmcv {ours}"
        )
        raise MMCV_IN_THE_WAY.refusal(message, fix="make a new environment with -o DIR")
    return False


def _finish(
    installation: Installation, survey: Survey, home: Path, identity: dict[str, Any]
) -> MadeEnvironment:
    plan, python = installation.plan, installation.python
    ran_on, failures = _try(python.run_script, plan)
    packages = {name: one.version for name, one in sorted(survey.packages.items())}
    operators = "compiled" if installation.keeps_mmcv else "pytorch"
    write_record(
        home, {"format": 1, **identity, "operators": operators, "ran_on": ran_on, "packages": packages}
    )
    return MadeEnvironment(
        python=python.path,
        mmdet=str(plan.mmdet),
        own_mmdet=plan.packages["mmdet"][0] if "mmdet" in plan.packages else None,
        operators=operators,
        shares_torch=Path(survey.packages["torch"].site) != Path(survey.site),
        packages=packages,
        record=str(home / RECORD),
        ran_on=ran_on,
        findings=(*plan.findings, *installation.findings, *failures),
    )


def _try(run_script: Callable[[str], Any], plan: Plan) -> tuple[str | None, list[Finding]]:
    output = run_script("trial.py").stdout
    if ran := re.search(r"^detected [1-9]\d* on (\w+)$", output, re.MULTILINE):
        return ran[1], []
    frames = [Place(file, int(line)) for file, line in _FRAME.findall(output)]
    own = [one for one in frames if any(one.file.startswith(folder) for folder in plan.folders)]
    cause = last_line(output)
    missing = re.search(r"No module named '([\w.]+)'", cause)
    fix = None
    if missing and missing[1].startswith("mmdet.") and plan.installs_mmdet:
        fix = "if these files are meant for another fork, add --mmdet with that fork's folder"
    elif missing and "." not in missing[1]:
        fix = f"add the package that provides `{missing[1]}` to requirements.txt, and run this again"
    elif "torchvision::" in cause:
        fix = "install the torchvision that was built for this torch, from where torch came"
    place = (own or frames)[-1] if frames else None
    return None, [DOES_NOT_RUN.error(f"a small detector does not run: {cause}", place, fix)]
