"""Migrates one config into one file, or configs and folders of them with their `_base_` structure kept."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from typing import Iterable

from mmmigrate.config.embedded import find_config
from mmmigrate.config.folder import migrate_family, refuse_unsafe_changes
from mmmigrate.config.gather import common_folder, mirror, read_all
from mmmigrate.config.options import Options, in_reading_order
from mmmigrate.config.recovery import JOURNAL, recover
from mmmigrate.config.single import MigratedConfig, migrate_alone
from mmmigrate.config.stock_bases import OldBasesReader
from mmmigrate.files import refuse_overwriting, remove_stale_drafts, write_files
from mmmigrate.findings import BAD_OPTION, Finding, PathLike, Progress


@dataclass(frozen=True)
class MigratedProject:
    configs: tuple[MigratedConfig, ...]
    """The configs named and all their bases."""
    findings: tuple[Finding, ...]


def migrate_config(
    path: PathLike,
    *,
    output: PathLike | None = None,
    to: str = "2.28",
    source: str | None = None,
    geometry: str | None = None,
    stock: bool = False,
    skip: Iterable[str] = (),
    base_dir: PathLike | None = None,
) -> MigratedConfig:
    """Migrate a config and its bases into one text, and write that to `output` if one is given.

    `path` may also be a checkpoint or a training log, whose config is taken.
    Raises `MigrateError`, with nothing written, if the config cannot be migrated.
    """
    options = Options.of(to, source, geometry, skip, stock)
    reader = OldBasesReader(base_dir, options)
    found = find_config(os.fspath(path), reader)
    if options.source is None and found.release and found.release <= options.target:
        options = replace(options, source=found.release)
    if output:
        refuse_overwriting(output, found.config.files)
    result = migrate_alone(found.config, os.fspath(output or path), options)
    result = replace(result, findings=found.in_file(result.findings))
    if output:
        write_files({os.fspath(output): result.text.encode()})
    findings = (*reader.notes(), *result.findings)
    return replace(result, output=os.fspath(output) if output else None, findings=findings)


def migrate_configs(
    paths: PathLike | Iterable[PathLike],
    *,
    output: PathLike | None = None,
    in_place: bool = False,
    check: bool = False,
    to: str = "2.28",
    source: str | None = None,
    geometry: str | None = None,
    stock: bool = False,
    skip: Iterable[str] = (),
    base_dir: PathLike | None = None,
    progress: Progress | None = None,
) -> MigratedProject:
    """Migrate configs, and folders of them, into the folder `output`, in place, or only in memory.

    `check` makes no new text: `changed` then says whether a config's settings would change.
    Raises `MigrateError`, with nothing written, if any of them cannot be migrated.
    """
    options = Options.of(to, source, geometry, skip, stock)
    named = [os.fspath(path) for path in ([paths] if isinstance(paths, (str, os.PathLike)) else paths)]
    if not named or bool(output) + in_place + check > 1:
        raise BAD_OPTION.refusal("name at least one config, and at most one of output, in_place and check")
    journal = os.path.join(common_folder(named), JOURNAL)
    notes = recover(journal, in_place)
    reader = OldBasesReader(base_dir, options)
    chosen = read_all(named, reader, progress)
    notes += reader.notes()
    bases = reader.folder.root if reader.folder else None
    configs = list(dict.fromkeys(config for child in chosen for config in child.chain))
    places = mirror(configs, named, os.fspath(output), bases) if output else {c: c.path for c in configs}
    if output:
        refuse_overwriting(places.values(), (config.path for config in configs))
    results = migrate_family(places, options, check, progress)
    if in_place:
        refuse_unsafe_changes(dict(zip(configs, results)), named)
        remove_stale_drafts([journal, *places.values()])
    if output or in_place:
        results = [
            replace(r, output=places[c]) if output or r.changed else r for r, c in zip(results, configs)
        ]
        contents = {result.output: result.text.encode() for result in results if result.output}
        write_files(contents, journal if in_place and len(contents) > 1 else None)
    findings = in_reading_order([*notes, *(finding for result in results for finding in result.findings)])
    return MigratedProject(tuple(results), findings)
