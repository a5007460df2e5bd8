"""What lets `pip install .` install the moved code, with the requirements that it now has."""

from __future__ import annotations

import json
import os
import posixpath
import re
from typing import Iterable

from packaging.version import Version

from mmmigrate.code.modules.carry import MARK
from mmmigrate.env.extensions import declared_extensions
from mmmigrate.files import read_bytes
from mmmigrate.knowledge.environments import KNOWN_IMPORTS, distribution, fitting_versions
from mmmigrate.knowledge.releases import Target
from mmmigrate.project.inventory import Inventory
from mmmigrate.project.ports import Modules
from mmmigrate.python.module import MAX_MODULE_BYTES

_REQUIREMENTS = re.compile(r"requirements(/?[^/]*)\.txt")
_OLD_PIN = re.compile(
    rb"(?:^|(?<=\xef\xbb\xbf))(mmdet|mmcv)(?:[-_]full)?(?![\w-])[^\r\n#]*?(?= *(?:#|\r|$))", re.MULTILINE
)
_PYPROJECT = """# {mark} Install this into an environment from `mmmigrate env`, which has mmcv.
[build-system]
requires = ["setuptools>=62.3"]
build-backend = "setuptools.build_meta"

[project]
name = {name}
version = "0"
{unknown}dependencies = {dependencies}

[tool.setuptools]
py-modules = {modules}

[tool.setuptools.packages.find]
include = {packages}

[tool.setuptools.package-data]
"*" = {data}
"""


def old_setup_scripts(inventory: Inventory) -> list[str]:
    """Those that installed a fork as mmdet. One that compiles operators outside it is still of use."""
    names = (posixpath.join(root, "setup.py") for root in inventory.mmdet_roots)
    texts = {name: inventory.modules[name].read() for name in names if name in inventory.modules}
    is_mmdet = re.compile(rb"""name *= *['"]mmdet['"]|mmdet/version\.py""").search
    return [name for name, text in texts.items() if is_mmdet(text) and not _compiles_more(text)]


def _compiles_more(setup: bytes) -> bool:
    return bool(declared_extensions(setup)) and not re.search(rb"mmdet[./]ops", setup)


def _requirement(package: str, target: Target) -> str:
    return distribution(package, Version(str(target))) + f"=={target}.*" * (package == "mmdet")


def true_requirements(inventory: Inventory, target: Target) -> dict[str, bytes]:
    """The requirements files that name the old mmdet or mmcv, with the new ones in their place."""
    files = {}
    for name in filter(_REQUIREMENTS.fullmatch, inventory.copied):
        old = read_bytes(inventory.path(name), MAX_MODULE_BYTES)
        new = _OLD_PIN.sub(lambda match: _requirement(match[1].decode(), target).encode(), old)
        if new != old:
            files[name] = new
    return files


def pyproject(inventory: Inventory, code: Modules, target: Target) -> dict[str, bytes]:
    """Nothing for a project that has a way of its own to be installed."""
    has_setup = inventory.has("setup.py") and "setup.py" not in old_setup_scripts(inventory)
    if not code.files or has_setup or inventory.has("pyproject.toml"):
        return {}

    def listed(names: Iterable[str]) -> str:
        return json.dumps(sorted(set(names)), ensure_ascii=False)

    tops = {name.partition("/")[0] for name in code.files if "/" in name}
    folder = os.path.basename(os.path.abspath(inventory.folder))
    unknown = ", ".join(sorted(code.packages - KNOWN_IMPORTS.keys()))
    needed = [_requirement(one, target) for one in ("mmdet", "mmcv", "mmengine")]
    libraries = (KNOWN_IMPORTS[one] for one in code.packages if one in KNOWN_IMPORTS)
    needed += (fitting_versions(one, Version(str(target)), has_moved_code=True) for one in libraries)
    text = _PYPROJECT.format(
        mark=MARK,
        name=json.dumps("-".join([*re.findall("[a-z0-9]+", folder.lower()), "moved"])),
        unknown=f"# Add the distributions that give these imports: {unknown}\n" * bool(unknown),
        dependencies=listed(needed),
        modules=listed(name[: -len(".py")] for name in code.files if "/" not in name),
        packages=listed(pattern for top in tops for pattern in (top, f"{top}.*")),
        data=listed(["LICENSE", *map(posixpath.basename, code.copies)]),
    )
    return {"pyproject.toml": text.encode("utf-8", "replace")}
