"""Finds what is missing, installed twice, or hidden behind a checkout."""

from __future__ import annotations

import os
import shlex
from typing import Iterator

from mmmigrate.doctor.codes import NO_OPERATORS, NOT_INSTALLED, OPERATORS_DO_NOT_FIT
from mmmigrate.doctor.environment import Environment
from mmmigrate.doctor.repairs import env_command
from mmmigrate.findings import Code, Finding
from mmmigrate.knowledge.requirements import FORK_NAMES, OPERATORS_IN_MMCV, OWN_OPERATORS, within

TWO_MMCVS = Code("two-mmcvs", "mmcv, mmcv-full and mmcv-lite write into one folder, and two are installed.")
FORK_AND_UPSTREAM = Code("fork-and-upstream", "The fork's mmdet or mmengine is installed over upstream's.")
SHADOWED = Code("shadowed", "A checkout stands in front of the installed mmdet, mmcv or mmengine.")


def check_installation(environment: Environment) -> Iterator[Finding]:
    yield from _missing(environment)
    yield from _shadows(environment)
    for name in FORK_NAMES:
        yield from _installed_twice(environment, name)
    if not environment.is_mended:
        yield from _operators(environment)


def _installed_twice(environment: Environment, module: str) -> Iterator[Finding]:
    records = environment.records[module]
    for site in dict.fromkeys(record.site for record in records):
        together = {record.name: record.version for record in records if record.site == site}
        if len(together) > 1:
            names = " and ".join(f"{name} {version}" for name, version in together.items())
            message = f"{names} are both installed\n"
            message += "They share one folder, so each has overwritten files of the other."
            if module == "mmcv":
                yield TWO_MMCVS.error(message, site, env_command(environment))
            elif FORK_NAMES[module] in together:
                pip, kept = environment.tool("pip"), f"{FORK_NAMES[module]}=={together[FORK_NAMES[module]]}"
                fix = f"{pip} uninstall -y {' '.join(together)} && {pip} install {kept}"
                yield FORK_AND_UPSTREAM.error(message, site, fix)


def operators_home(environment: Environment) -> str:
    """The package that holds the compiled operators."""
    mmdet = environment.version("mmdet")
    return "mmdet" if mmdet and not within(mmdet, OPERATORS_IN_MMCV) else "mmcv"


def _missing(environment: Environment) -> Iterator[Finding]:
    mmdet = environment.version("mmdet")
    names = ["mmdet"]
    if "mmdet" in environment.packages:
        names += ["torch", "mmcv", *(["mmengine"] if mmdet and mmdet.major >= 3 else [])]
    for name in names:
        if name in environment.packages:
            continue
        message = f"{name} is not installed for {environment.python}"
        for record in environment.records[name][:1]:
            message += (
                f"\npip lists {record.name} {record.version}, but its files are gone from {record.site}."
            )
        fix = env_command(environment) if mmdet else None
        yield NOT_INSTALLED.error(
            message, fix=fix or "if it is in another environment, name that with --python"
        )


def _shadows(environment: Environment) -> Iterator[Finding]:
    for name in ("mmdet", "mmcv", "mmengine"):
        # There, the packages of the Python that lends its torch are hidden on purpose.
        if name not in environment.hidden or (environment.is_mended and name not in environment.local):
            continue
        seen, hidden = environment.packages[name], environment.hidden[name]
        message = f"`import {name}` finds this {seen.label}, not the installed {hidden.label}\n"
        message += f"The installed one is {hidden.folder}.\n"
        if name in environment.local:
            message += (
                "A notebook or `python -m` started here takes this one; `python tools/train.py` does not."
            )
            otherwise = "work from another folder"
        else:
            message += "This one comes earlier in sys.path, through PYTHONPATH or another installation."
            otherwise = "take it off the path"
        install = f"{environment.tool('pip')} install -e {shlex.quote(os.path.dirname(seen.folder or ''))}"
        install = env_command(environment) if name == "mmdet" else install
        fix = f"if your project is written for this copy, run `{install}`; if not, {otherwise}"
        yield SHADOWED.finding(
            "warning" if seen.version == hidden.version else "error", message, seen.folder, fix
        )


def _operators(environment: Environment) -> Iterator[Finding]:
    home = operators_home(environment)
    package = environment.packages.get(home)
    if package is None or "mmdet" not in environment.packages:
        return
    if home == "mmcv" and package.version and package.version.major < 1:
        return  # No mmcv had operators yet, and its version is the finding.
    built = package.compiled("_ext.*" if home == "mmcv" else OWN_OPERATORS)
    if home == "mmcv" and package.read("_ext.py") is not None:
        return  # A stand-in, as for building docs: only the probe can tell what it does.
    fix = env_command(environment)
    if not built:
        message = f"{package.label} has no compiled operators\n"
        if environment.is_forked(home):
            message += "The fork imports without them, and stops with a RuntimeError at the first NMS. "
            message += "They are in its wheel for your torch and CUDA, or are compiled from its source."
        elif home == "mmcv":
            message += "mmdet stops with `No module named 'mmcv._ext'`. "
            message += "They are in mmcv-full before 2.0, and in mmcv, not mmcv-lite, from then on."
        else:
            message += (
                "Before 2.3, mmdet builds its own, and stops with `cannot import name 'deform_conv_cuda'`."
            )
        yield NO_OPERATORS.error(message, package.folder, fix)
    elif not any(file[file.index(".") :] in environment.suffixes for file in built):
        message = f"the operators of {package.label} were built for another Python or machine\n"
        message += f"Python {environment.python_version} does not load {built[0]}."
        yield OPERATORS_DO_NOT_FIT.error(message, package.folder, fix)
