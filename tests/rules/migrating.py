"""Runs the rules on a config's text."""

from mmmigrate.rules.run import migrate_tree
from mmmigrate.source.read.config import read_text


def migrate(text, **options):
    """The migration, less the note on box geometry that every 1.x model gets."""
    migration = migrate_tree(read_text(text, "old.py"), **options)
    migration.findings = [finding for finding in migration.findings if finding.code != "geometry"]
    return migration


def reported(migration):
    return [(finding.severity, finding.code, finding.line) for finding in migration.findings]
