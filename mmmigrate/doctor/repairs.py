"""The commands that mend an environment in place."""

from __future__ import annotations

from packaging.version import Version

from mmmigrate.doctor.environment import Environment
from mmmigrate.knowledge.releases import FORK, last_version
from mmmigrate.knowledge.requirements import (
    FORK_NAMES,
    FORK_PYTHON,
    FORKED,
    OPERATORS_IN_MMCV,
    PAST_UPSTREAM,
    needs_of,
    parse_version,
    published_name,
    recipe_for,
    within,
)

NEWEST_FORK = Version(last_version(FORK))


def past_upstream(environment: Environment) -> str | None:
    """The Python or torch for which upstream has no mmcv, as in `torch 2.8.0`."""
    found = {"python": parse_version(environment.python_version), "torch": environment.version("torch")}
    for name, version in found.items():
        if version and within(version, PAST_UPSTREAM[name]):
            return f"{name.replace('python', 'Python')} {version}"
    return None


def install_fix(environment: Environment, mmdet: Version, name: str) -> str:
    """The command that installs an mmcv, mmengine or torch that this mmdet takes."""
    recipe, pip = recipe_for(mmdet), environment.tool("pip")
    if name == "torch":
        return (
            f"{pip} install torch=={recipe.torch} torchvision=={recipe.torchvision}, then mmcv again for it"
        )
    if name == "mmengine":
        return f"{_removal(environment, name)}{pip} install {published_name(name, mmdet)}=={recipe.mmengine}"
    if within(mmdet, FORKED):
        return _with_forks_mim(environment, ["mmcv"], [f"{FORK_NAMES['mmcv']}=={recipe.mmcv}"])
    if past_upstream(environment) or environment.is_forked("mmcv"):
        return move_to_fork(environment)
    installer = (
        f"{pip} install openmim && {environment.tool('mim')}" if within(mmdet, OPERATORS_IN_MMCV) else pip
    )
    return f"{_removal(environment, name)}{installer} install {published_name(name, mmdet)}=={recipe.mmcv}"


def move_to_fork(environment: Environment) -> str:
    """For a Python or torch that upstream does not serve. Only 3.x can be replaced in place."""
    mmdet, torch = environment.version("mmdet"), environment.version("torch")
    python, needs = parse_version(environment.python_version), needs_of(NEWEST_FORK)
    suits = python and within(python, FORK_PYTHON) and torch and needs and within(torch, needs.torch)
    if not suits or not mmdet or mmdet.major < 3 or environment.checkout:
        return "use a new environment: no mmcv that this mmdet takes is built for this Python and torch"
    recipe = recipe_for(NEWEST_FORK)
    versions = {"mmdet": str(NEWEST_FORK), "mmcv": recipe.mmcv, "mmengine": recipe.mmengine}
    names = [name for name in FORK_NAMES if not environment.is_forked(name)]
    return _with_forks_mim(environment, names, [f"{FORK_NAMES[name]}=={versions[name]}" for name in names])


def _with_forks_mim(environment: Environment, replaced: list[str], wanted: list[str]) -> str:
    """openmim has the same module as the fork's mim, and pins a setuptools that 3.12 cannot import."""
    pip, mim = environment.tool("pip"), environment.tool("mim")
    removal = _removal(environment, *replaced, "openmim")
    return f'{removal}{pip} install "setuptools>=80" onedl-mim && {mim} install {" ".join(wanted)}'


def _removal(environment: Environment, *names: str) -> str:
    present = dict.fromkeys(record.name for name in names for record in environment.records.get(name, ()))
    return f"{environment.tool('pip')} uninstall -y {' '.join(present)} && " if present else ""
