"""Every public config migrates or is refused cleanly, keeps its comments, and is stable."""

import csv

import pytest

from mmmigrate import MigrateError, migrate_config
from mmmigrate.source.read.config import read_config
from tests.source.test_writer_properties import comments


@pytest.mark.sweep
@pytest.mark.parametrize("target", ["2.28", "3.3"])
@pytest.mark.parametrize("group", ["stock-0.6", "stock-1.0", "stock-1.2", "stock-2.0", "stock-2.7", "wild"])
def test_public_configs(corpus, tmp_path, group, target):
    with open(corpus / "index.tsv", newline="") as index:
        paths = [corpus / row["file"] for row in csv.DictReader(index, delimiter="\t") if row["set"] == group]
    refusals = []
    for path in paths:
        try:
            result = migrate_config(path, to=target, output=tmp_path / "new.py")
        except MigrateError as error:
            refusals.append(error.finding)
            continue
        old = "\n".join(config.source.text for config in read_config(path).chain)
        assert not comments(old) - comments(result.text.replace("\r\n", "\n")), path
        assert migrate_config(tmp_path / "new.py", to=target).text == result.text, path
    assert len(refusals) < len(paths)
    # Two of the projects never committed their bases.
    assert [str(finding) for finding in refusals if "is missing" not in finding.message] == []
