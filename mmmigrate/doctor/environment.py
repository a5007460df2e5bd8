"""What an interpreter has installed, read from its files. None of it is imported."""

from __future__ import annotations

import glob
import os
import re
import shlex
import sys
from dataclasses import dataclass, field
from typing import Iterator, Mapping, NamedTuple, Sequence

from packaging.version import Version

from mmmigrate.doctor.interpreter import ask
from mmmigrate.env import interpreter
from mmmigrate.env.wheels import STARTER
from mmmigrate.findings import PathLike
from mmmigrate.knowledge.requirements import FORK_NAMES, parse_version

MODULES = {
    name: {"pillow": "PIL", "openmim": "mim"}.get(name, name)
    for name in (
        *("mmdet", "mmcv", "mmengine", "torch", "torchvision", "numpy", "yapf", "setuptools", "pillow"),
        *("albumentations", "transformers", "openmim"),
    )
}
_OTHER_NAMES = {"mmcv-full": "mmcv", "mmcv-lite": "mmcv", "pillow-simd": "pillow", "onedl-mim": "openmim"}
_OTHER_NAMES.update((published, module) for module, published in FORK_NAMES.items())
SURVEY_SECONDS = 20

_RECORD = re.compile(r"([a-z_]+(?:-[a-z]+)?)(?:-(\d[^-]*).*)?\.(?:dist-info|egg-info|egg)")
_ASSIGNED = re.compile(
    r"""^(?:__version__|version)\b[^=\n]{0,20}= *['"](\d[^'"\n]{0,80})['"]""", re.MULTILINE
)
_IN_SETUP = re.compile(r"^MAJOR = (\d+)\nMINOR = (\d+)\nPATCH = (\d*).*\nSUFFIX = '(\w*)'", re.MULTILINE)


class Record(NamedTuple):
    """What pip knows of one installation."""

    name: str
    version: str
    site: str
    """The entry of `sys.path` that holds it."""


@dataclass(frozen=True)
class Package:
    label: str
    """Its name and version, as in `mmcv-full 1.7.2`."""
    version: Version | None
    folder: str | None = None

    def read(self, file: str) -> str | None:
        return _read(os.path.join(self.folder, file)) if self.folder else None

    def compiled(self, pattern: str) -> list[str]:
        """The names of the compiled modules that match."""
        paths = glob.glob(os.path.join(glob.escape(self.folder), pattern)) if self.folder else []
        return sorted(os.path.basename(path) for path in paths if path.endswith((".so", ".pyd")))


@dataclass(frozen=True)
class Environment:
    packages: Mapping[str, Package]
    """What `import` finds from the current folder, by the keys of MODULES."""
    python: str = sys.executable
    python_version: str = ""
    hidden: Mapping[str, Package] = field(default_factory=dict)
    """Installed copies that another one stands in front of."""
    local: Sequence[str] = ()
    """The packages that were found only because they are in the current folder."""
    records: Mapping[str, Sequence[Record]] = field(default_factory=dict)
    suffixes: Sequence[str] = ()
    """The endings of the compiled modules that this Python loads."""
    is_mended: bool = False
    """`mmmigrate env` made it, so it has our operators and mends."""

    def version(self, name: str) -> Version | None:
        return self.packages[name].version if name in self.packages else None

    def is_forked(self, name: str) -> bool:
        return name in self.packages and self.packages[name].label.startswith(f"{FORK_NAMES[name]} ")

    @property
    def checkout(self) -> str | None:
        """The folder of an mmdet that pip did not put there, and that may therefore have been edited."""
        folder = self.packages["mmdet"].folder if "mmdet" in self.packages else None
        is_pips = folder is None or os.path.basename(os.path.dirname(folder)).endswith("-packages")
        return None if is_pips or folder is None else os.path.dirname(folder)

    def tool(self, name: str) -> str:
        """How to call pip or mim so that it acts on this environment."""
        return name if self.python == sys.executable else f"{shlex.quote(self.python)} -m {name}"


def read_environment(python: PathLike | None = None) -> Environment:
    executable = interpreter.executable(os.fspath(python)) if python is not None else sys.executable
    reply = ask(executable, ["survey", *MODULES.values()], SURVEY_SECONDS)
    if not reply.answers:
        cause = reply.last_line if reply.exit_code is not None else f"no answer in {SURVEY_SECONDS} seconds"
        message = f"this is not a working Python 3.6 or later: {cause or 'it gave no answer'}"
        raise interpreter.BAD_INTERPRETER.refusal(message, executable)
    survey = reply.answers[-1]
    records: dict[str, list[Record]] = {name: [] for name in MODULES}
    for site in dict.fromkeys(survey["path"]):
        for record in _records(site):
            records[_OTHER_NAMES.get(record.name, record.name)].append(record)
    hidden: dict[str, Package] = {}
    packages, local = {}, []
    for name, module in MODULES.items():
        folder, installed = survey["imported"][module], survey["installed"][module]
        if folder is None:
            continue
        packages[name] = _package(name, folder, records[name])
        if folder != installed:
            local.append(name)
        copies = [installed, *(os.path.join(record.site, module) for record in records[name])]
        for copy in (os.path.realpath(copy) for copy in copies if copy):
            if copy != folder and os.path.isfile(os.path.join(copy, "__init__.py")):
                hidden.setdefault(name, _package(name, copy, records[name]))
    return Environment(
        packages,
        executable,
        survey["python"],
        hidden,
        local,
        records,
        survey["suffixes"],
        STARTER in survey["started"],
    )


def _records(site: str) -> Iterator[Record]:
    try:
        entries = sorted(os.listdir(site))
    except OSError:
        return
    # An egg is itself the entry of sys.path; the eggs that only lie in a folder are not in use.
    entries = [entry for entry in entries if not entry.endswith(".egg")]
    for entry in [*entries, os.path.basename(site)]:
        match = _RECORD.fullmatch(entry.lower())
        name = match[1].replace("_", "-") if match else ""
        if match and (name in MODULES or name in _OTHER_NAMES):
            version = match[2]
            if not version:
                line = re.search(
                    r"^Version: *(\S+)", _read(os.path.join(site, entry, "PKG-INFO")) or "", re.M
                )
                version = line[1] if line else ""
            yield Record(name, version, site)


def _package(name: str, folder: str, records: Sequence[Record]) -> Package:
    """The package's own files count before pip's records, which outlive a `git checkout` or an overwrite."""
    beside = [record for record in records if record.site == os.path.dirname(folder)]
    written = _written_version(folder) or next((record.version for record in beside), "")
    if not written:
        # The fork asks pip for its version, also where it is installed as a link to a checkout.
        believed = (one for one in records if name not in FORK_NAMES or one.name == FORK_NAMES[name])
        written = next((record.version for record in believed), "")
    version = parse_version(written)
    names = [record.name for record in beside or records if parse_version(record.version) == version]
    return Package(f"{names[-1] if names else name} {written or '(no version)'}", version, folder)


def _written_version(folder: str) -> str:
    for file in ("version.py", "_version.py", "__init__.py"):
        if match := _ASSIGNED.search(_read(os.path.join(folder, file)) or ""):
            return match[1]
    # Before 2.3, only installing a checkout of mmdet writes its version.py.
    if match := _IN_SETUP.search(_read(os.path.join(folder, "..", "setup.py")) or ""):
        return f"{match[1]}.{match[2]}.{match[3] or 0}{match[4]}"
    return (_read(os.path.join(folder, "VERSION")) or "").strip()[:80]


def _read(path: str) -> str | None:
    try:
        if os.path.isfile(path):
            with open(path, encoding="utf-8-sig", errors="replace") as file:
                return file.read(2**20)
    except OSError:
        pass
    return None
