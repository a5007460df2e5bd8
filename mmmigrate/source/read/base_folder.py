"""Where to look for bases that are not beside their child: a checkout, an install or a wheel of mmdet."""

from __future__ import annotations

import os
from pathlib import PurePosixPath

from mmmigrate.knowledge.releases import V2, last_version
from mmmigrate.source.merge import BAD_BASE
from mmmigrate.source.text import MAX_FILE_BYTES

FETCH_STOCK = (
    f"pip download --no-deps mmdet=={last_version(V2)}\n"
    f"then add --base-dir mmdet-{last_version(V2)}-py3-none-any.whl"
)

_IN_PACKAGE = "mmdet/.mim/configs"


class BaseFolder:
    """A wheel is read where it lies. Its files have paths such as `mmdet.whl/mmdet/.mim/configs/a.py`."""

    def __init__(self, path: str) -> None:
        if not os.path.exists(path):
            raise BAD_BASE.refusal("there is no such folder or wheel to take bases from", path)
        self.packed = _unpacked(path) if os.path.isfile(path) else {}
        """The content of each config in a wheel."""
        inner = os.path.normpath(os.path.join(path, _IN_PACKAGE))
        is_package = self.packed or (
            os.path.isdir(inner) and not os.path.isdir(os.path.join(path, "configs"))
        )
        self.root = inner if is_package else path

    def has(self, path: str) -> bool:
        return path in self.packed or os.path.isfile(path)

    def find(self, name: str) -> str | None:
        """The file whose path ends most like `name`."""
        parts = [part for part in PurePosixPath(name.replace("\\", "/")).parts if part not in ("..", "/")]
        for start in range(len(parts)):
            for folder in (self.root, os.path.join(self.root, "configs")):
                if self.has(found := os.path.normpath(os.path.join(folder, *parts[start:]))):
                    return found
        if len(parts) != 1:
            return None
        unpacked = (os.path.join(parent, one) for parent, _, files in os.walk(self.root) for one in files)
        namesakes = [path for path in (*self.packed, *unpacked) if os.path.basename(path) == parts[0]]
        return namesakes[0] if len(namesakes) == 1 else None


def _unpacked(wheel: str) -> dict[str, bytes]:
    import zipfile  # Few runs need it, and it is slow to import.
    import zlib

    try:
        with zipfile.ZipFile(wheel) as archive:
            configs = {
                os.path.normpath(os.path.join(wheel, member.filename)): archive.read(member)
                for member in archive.infolist()
                if member.filename.startswith(_IN_PACKAGE) and member.filename.endswith(".py")
                if member.file_size <= MAX_FILE_BYTES
            }
    except (OSError, EOFError, zipfile.BadZipFile, zlib.error):
        raise BAD_BASE.refusal("this is neither a folder nor a whole wheel", wheel) from None
    if not configs:
        raise BAD_BASE.refusal("this wheel holds no configs", wheel, FETCH_STOCK)
    return configs
