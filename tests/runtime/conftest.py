import gzip
import json
from types import SimpleNamespace

import pytest

import mmmigrate
from tests.conftest import TARGET
from tests.runtime import families


@pytest.fixture(scope="session")
def recorded():
    """What record_1x.py took from MMDetection 1.0.0."""
    return json.loads(gzip.decompress(families.RECORDED.read_bytes()))


@pytest.fixture(scope="session")
def shapes_data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shapes") / "data"
    families.write_dataset(folder)
    return folder


@pytest.fixture
def project(tmp_path):
    """Writes a family's old config and checkpoint, and migrates the config for the installed mmdet."""
    old, weights = tmp_path / "old.py", tmp_path / "old.pth"

    def make(name, text=None, geometry=None):
        import torch

        old.write_text(text or families.config_text(name))
        torch.save(families.checkpoint(name), weights)
        new = tmp_path / f"{geometry or 'exact'}.py"
        findings = mmmigrate.migrate_config(old, output=new, to=TARGET, geometry=geometry).findings
        assert [finding for finding in findings if finding.severity == "error"] == []
        expected = families.REFERENCE / name / "expected.json"
        return SimpleNamespace(old=old, config=new, weights=weights, expected=expected)

    yield make
    for path in tmp_path.glob("*.pth"):
        path.unlink()
