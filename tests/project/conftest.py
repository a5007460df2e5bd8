import zipfile

import pytest

from mmmigrate import migrate_project
from tests.project.fixtures import TOY_CONFIG, TOY_MMDET, write


@pytest.fixture
def move(tmp_path):
    """Writes these files to `old`, and moves them to `new`."""

    def run(files, **options):
        return migrate_project(write(tmp_path / "old", files), output=tmp_path / "new", **options)

    return run


@pytest.fixture
def wheel(tmp_path):
    files = {
        **TOY_MMDET,
        "mmdet/.mim/configs/toy/base.py": TOY_CONFIG,
        "mmdet-2.3.0.dist-info/LICENSE": "Stock.",
    }
    folder, path = write(tmp_path / "stock", files), tmp_path / "mmdet-2.3.0-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as archive:
        for name in files:
            archive.write(folder / name, name)
    return path
