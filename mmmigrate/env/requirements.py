"""What a project needs besides mmdet: its requirements files, and the well-known packages that it imports."""

from __future__ import annotations

import re
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Callable, Iterator, NamedTuple

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from mmmigrate.env.project import Project
from mmmigrate.files import read_bytes
from mmmigrate.findings import Code, Finding, MigrateError, Place
from mmmigrate.knowledge.environments import (
    IMPORTS_OF_TYPES,
    KNOWN_IMPORTS,
    RENAMED,
    REQUIREMENTS_FOR_DEVELOPERS,
    fitting_versions,
)
from mmmigrate.source.text import MAX_FILE_BYTES, decode

BAD_REQUIREMENT = Code("bad-requirement", "A line of a project's requirements cannot be read or installed.")
LEFT_OUT = Code(
    "requirement-left-out", "A requirement of the project is replaced, or is not needed to run it."
)

_INCLUDE = re.compile(r"(?:-r|--requirement)[ =]*(.+)")
_FROM_URL = re.compile(r"(?:-e +)?((?:git\+|https?:)\S+)")
_NAME_IN_URL = re.compile(r"[#&](?:egg|subdirectory)=([\w.-]+)|/([\w-]+?)(?:\.git)?(?:@[^/#]*)?/?$")
_NAMES_OF_FOLDERS = {"pythonapi": "pycocotools", "cocoapi": "pycocotools", "mmdetection": "mmdet"}
_IMPORTED = re.compile(rb"^(?:from|import) (\w+)", re.MULTILINE)
_TYPES = re.compile(
    rf"""^[^#\n]*type *= *['"]({"|".join(IMPORTS_OF_TYPES)}|mm\w+(?=\.))""".encode(), re.MULTILINE
)
_INHERITS_LVIS = re.compile(rb"/lvis[\w./-]*\.py")
# What training does not import, and the stock configs that come with each fork.
_ASIDE = re.compile(
    r"(.*/)?(tests?|docs?|demo|tools/(?!train|test)"
    r"|configs/(albu_example|convnext|timm_example|lvis|seesaw_loss|_base_/datasets/lvis))"
)


class Wanted(NamedTuple):
    name: str
    text: str
    """As pip takes it."""
    unpinned: str
    """What to take if that has no wheel for this Python."""
    at: Place | None = None
    """Its line. None if it is only imported."""


def wanted_by(project: Project, mmdet: Version) -> tuple[list[Wanted], list[Finding]]:
    fitting = partial(fitting_versions, mmdet=mmdet, has_moved_code=project.has_moved_code)
    wanted: dict[str, Wanted] = {}
    findings: list[Finding] = []
    folders = [project.folder, *([project.mmdet.parent] if project.mmdet else [])] * project.path.is_dir()
    seen: set[Path] = set()
    for file in filter(Path.is_file, (folder / "requirements.txt" for folder in folders)):
        for line, at in _lines(file, seen, findings):
            try:
                one = _parse(line, at, fitting)
                wanted.setdefault(one.name, one)
            except InvalidRequirement:
                fix = "write it as in `name==1.2`, and run this again"
                findings.append(
                    BAD_REQUIREMENT.error(f"`{line}` is not a requirement, and is left out", at, fix)
                )
    for name in sorted(_imported(project)):
        wanted.setdefault(name, Wanted(name, fitting(name), fitting(name)))
    return list(wanted.values()), findings


def _lines(file: Path, seen: set[Path], findings: list[Finding]) -> Iterator[tuple[str, Place]]:
    if file.resolve() in seen:
        return
    seen.add(file.resolve())
    try:
        text = decode(read_bytes(file, MAX_FILE_BYTES), str(file))
    except MigrateError as error:
        findings.append(error.finding)
        return
    for number, whole in enumerate(text.splitlines(), 1):
        line, at = re.sub(r"(^|\s)(#|--hash\b|\\$).*", "", whole).strip(), Place(str(file), number)
        if included := _INCLUDE.fullmatch(line):
            inner = PurePosixPath(included[1].replace("\\", "/"))
            if inner.parent.name == "requirements" and inner.stem in REQUIREMENTS_FOR_DEVELOPERS:
                findings.append(LEFT_OUT.note(f"{inner} is left out, as it was when mmdet was installed", at))
            else:
                yield from _lines(file.parent / inner, seen, findings)
        elif line.startswith(("-", ".", "/")) and not _FROM_URL.match(line):
            findings.append(
                LEFT_OUT.note(f"`{line}` is left out: only packages of pip's index are installed", at)
            )
        elif line:
            yield line, at


def _parse(line: str, at: Place, fitting: Callable[[str], str]) -> Wanted:
    if url := _FROM_URL.fullmatch(line):
        named = _NAME_IN_URL.search(url[1])
        name: str = canonicalize_name(named[1] or named[2] if named else url[1])
        return Wanted(_NAMES_OF_FOLDERS.get(name, name), url[1], url[1], at)
    # conda lists `name=1.2=build`, and `pip freeze` names the folders in which conda built its packages.
    requirement = Requirement(
        re.sub(r"^([\w.-]+)=([^=]+)(=.*)?$", r"\1==\2", re.sub(r" *@ *file:.*", "", line))
    )
    name = canonicalize_name(requirement.name)
    if name in RENAMED:
        return Wanted(RENAMED[name], RENAMED[name], RENAMED[name], at)
    marker = f"; {requirement.marker}" if requirement.marker else ""
    unpinned = str(requirement) if requirement.url else fitting(name) + marker
    return Wanted(
        name, str(requirement) if requirement.specifier or requirement.extras else unpinned, unpinned, at
    )


def _imported(project: Project) -> set[str]:
    names: set[str] = set()
    own = {PurePosixPath(file.partition("/")[0]).stem for file in project.python}
    for file, content in project.python.items():
        if not _ASIDE.match(file):
            names.update(name.decode() for name in _IMPORTED.findall(content) if name.decode() not in own)
            names.update(IMPORTS_OF_TYPES.get(one.decode(), one.decode()) for one in _TYPES.findall(content))
            names.update(["lvis"] * bool(b"_base_" in content and _INHERITS_LVIS.search(content)))
    return {canonicalize_name(KNOWN_IMPORTS[name]) for name in names if name in KNOWN_IMPORTS}
