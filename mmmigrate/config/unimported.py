"""Types that mmdet does not know only because nothing imports the file that has them."""

from __future__ import annotations

from dataclasses import replace

from mmmigrate.findings import Finding
from mmmigrate.python.class_files import file_that_registers, how_to_import
from mmmigrate.rules.audit_types import UNKNOWN_TYPE
from mmmigrate.rules.rule import Migration


def with_its_file(finding: Finding, config: str, migration: Migration) -> Finding:
    """The same finding, with the project's own file in place of a guess at the cause."""
    if finding.code != UNKNOWN_TYPE.name or finding.severity != "error" or not finding.subject:
        return finding
    path = file_that_registers(finding.subject, config)
    if path is None:
        return finding
    needs_porting = migration.source.major != migration.target.major
    fix = "move the project with `mmmigrate project . -o NEW`" if needs_porting else how_to_import(path)
    return replace(finding, message=f"{finding.message}\nIt is registered in {path.as_posix()}.", fix=fix)
