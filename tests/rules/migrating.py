"""Runs the rules on a config's text."""

from mmmigrate.rules.run import migrate_tree
from mmmigrate.source.read.config import read_text


def migrate(text, geometry="legacy", **options):
    """The migration, less what every 1.x model gets: the wrappers of exact geometry, and the note on it."""
    migration = migrate_tree(read_text(text, "old.py"), geometry=geometry, **options)
    migration.findings = [finding for finding in migration.findings if finding.code != "geometry"]
    return migration


def reported(migration):
    return [(finding.severity, finding.code, finding.line) for finding in migration.findings]
