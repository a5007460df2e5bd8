"""One config, with all that it inherits, as one self-contained file."""

from __future__ import annotations

import os
from dataclasses import dataclass

from mmmigrate.config.faults import findings_of
from mmmigrate.config.late_children import left_behind
from mmmigrate.config.options import Options, in_reading_order, is_unchanged, names_to_rewrite, require_config
from mmmigrate.config.toolboxes import foreign_configs, left_alone
from mmmigrate.findings import Finding, MigrateError
from mmmigrate.source.marker import with_marker
from mmmigrate.source.read.config import Config
from mmmigrate.source.write.rewrite import Rewrite, rewrite


@dataclass(frozen=True)
class MigratedConfig:
    path: str
    """The file that was read."""
    text: str
    changed: bool
    """Whether `text` differs from what the file says."""
    findings: tuple[Finding, ...] = ()
    output: str | None = None
    """Where `text` was written, if it was."""


def migrate_alone(config: Config, new_path: str, options: Options) -> MigratedConfig:
    """The text that would stand at `new_path`. Nothing is written."""
    require_config(config)
    if foreign_configs([config]):
        text = config.source.with_line_ends(config.source.text)
        return MigratedConfig(config.path, text, False, (left_alone(config),))
    if finding := left_behind(config, options.source):
        raise MigrateError(finding)
    migration = options.migrate(config)
    findings, text = findings_of(config, migration), config.source.text
    is_beside = os.path.dirname(os.path.abspath(new_path)) == os.path.dirname(os.path.abspath(config.path))
    is_left_alone = config.is_lazy or (
        migration.source.has_mmengine and is_beside and is_unchanged(migration)
    )
    if not is_left_alone and (config.bases or "{{" in text or not is_unchanged(migration)):
        job = Rewrite(
            config,
            migration.config,
            names_to_rewrite(config, migration),
            new_path,
            anchors=options.owners,
            for_mmengine=options.target.has_mmengine,
        )
        result, more = rewrite(job)
        findings += more
        if result.source.text != text:
            text = with_marker(result.source.text, options.reached(config, migration))
    changed = text != config.source.text or config.source.is_tidied
    return MigratedConfig(
        config.path, config.source.with_line_ends(text), changed, in_reading_order(findings)
    )
