import importlib.machinery
import os
import sysconfig
import venv
from pathlib import Path

import pytest

from mmmigrate.knowledge.requirements import FORK_NAMES

EXTENSION = "_ext" + importlib.machinery.EXTENSION_SUFFIXES[0]
V2 = {"mmdet": "2.28.2", "mmcv-full": "1.7.2", "torch": "1.13.1", "numpy": "1.23.5"}
V3 = {"mmdet": "3.3.0", "mmcv": "2.1.0", "mmengine": "0.10.7", "torch": "2.1.2", "numpy": "1.26.4"}
FORK = {"onedl-mmdetection": "3.5.1", "onedl-mmcv": "2.3.6", "onedl-mmengine": "0.10.12", "torch": "2.14.1"}
_MODULES = {"pillow": "PIL", "openmim": "mim", **{name: module for module, name in FORK_NAMES.items()}}


class Venv:
    """An environment whose packages have the files that pip leaves, and end the process if imported."""

    def __init__(self, folder):
        venv.create(folder, symlinks=os.name != "nt")
        self.python = folder / "bin/python"
        self.site = Path(sysconfig.get_path("purelib", vars=dict(base=folder, platbase=folder)))
        self.pretend_python((3, 11, 7))

    def install(self, versions):
        for name, version in versions.items():
            if version:
                module = _MODULES.get(name, name.partition("-")[0])
                self.write(f"{name.replace('-', '_')}-{version}.dist-info/METADATA", f"Version: {version}")
                self.write(f"{module}/__init__.py", "import os\nos._exit(7)\n")
                stated = f"version({name!r})" if name.startswith("onedl") else repr(version)
                self.write(f"{module}/version.py", f"__version__ = {stated}\n")
                if name in ("mmcv-full", "onedl-mmcv") or (name == "mmcv" and version >= "2"):
                    self.write(f"mmcv/{EXTENSION}", "")
                if name == "mmdet" and tuple(map(int, version.split(".")[:2])) < (2, 3):
                    self.write(f"mmdet/ops/nms/nms{EXTENSION}", "")
        return self

    def pretend_python(self, version):
        """What doctor advises depends on the Python, and the tests run on several."""
        self.write("pretend.pth", f"import sys; sys.version_info = {version!r}\n")
        return self

    def write(self, file, text):
        (self.site / file).parent.mkdir(parents=True, exist_ok=True)
        (self.site / file).write_text(text)


@pytest.fixture
def env(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Venv(tmp_path / "env")
