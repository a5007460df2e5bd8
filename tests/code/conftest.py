import pytest

from mmmigrate import migrate_code, migrate_config
from tests.trained import shapes


@pytest.fixture(scope="session")
def base_text():
    """A config for 2.28."""
    return migrate_config(shapes.CONFIG, geometry="modern").text.split("\n", 1)[1]


@pytest.fixture
def rewrite(tmp_path, base_text, monkeypatch):
    """Migrates a text as the file `name`, beside a base.py."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "base.py").write_text(base_text)

    def run(text, name="train.py"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return migrate_code(name).files[0]

    return run
