"""Checks a TensorRT calibration cache, compares it with a model, and writes it under other names."""

from __future__ import annotations

import json
import math
import os
from dataclasses import dataclass

from mmmigrate.deploy.tensorrt.cache_file import read_cache
from mmmigrate.deploy.tensorrt.checks import INT8_MAX, Comparison, compare, faults, require_distinct
from mmmigrate.files import refuse_overwriting, write_files
from mmmigrate.findings import BAD_OPTION, Finding, MigrateError, PathLike
from mmmigrate.weights.match import KeyRules, renamed_as_asked


@dataclass(frozen=True)
class Calibration:
    version: str | None
    """TensorRT's, as the header has it: 8601 is 8.6.1."""
    algorithm: str | None
    ranges: dict[str, float | None]
    """By the cache's name, where values are clipped: 127 times the scale. None if that is not finite."""
    renamed: dict[str, str]
    """The cache's name -> the name that is written, where they differ."""
    missing: tuple[str, ...]
    """Tensors of `against` that need a scale and get none."""
    unexpected: tuple[str, ...]
    """Names that `against` does not have. TensorRT adds tensors of its own, so they are kept."""
    findings: tuple[Finding, ...]


def read_calibration(
    cache: PathLike,
    *,
    against: PathLike | None = None,
    rename: KeyRules = (),
    output: PathLike | None = None,
    ranges: PathLike | None = None,
) -> Calibration:
    """Read and check `cache`, and compare its names with those of `against`, an ONNX model or another cache.

    `rename` is applied first. Under the new names, the cache is written to `output` and its ranges to the
    JSON file `ranges`.
    """
    outputs = [os.fspath(path) for path in (output, ranges) if path is not None]
    refuse_overwriting(outputs, [path for path in (cache, against) if path is not None])
    if len(set(map(os.path.realpath, outputs))) < len(outputs):
        raise BAD_OPTION.refusal("the cache and the ranges cannot be the same file", output)
    read = read_cache(cache)
    entries = {entry.name: entry for entry in read.entries}  # Of two, TensorRT's samples keep the last.
    names = renamed_as_asked(entries, rename)
    require_distinct(names)
    compared = Comparison(names) if against is None else compare(read, names, against)
    names = compared.names
    for finding in compared.findings if outputs else ():
        if finding.severity == "error":
            raise MigrateError(finding)
    limits = {
        name: entry.scale * INT8_MAX if math.isfinite(entry.scale) else None
        for name, entry in entries.items()
    }
    files = {} if output is None else {os.fspath(output): read.renamed(names)}
    if ranges is not None:
        document = {"version": 1, "ranges": {names[name]: limit for name, limit in limits.items()}}
        files[os.fspath(ranges)] = json.dumps(document, indent=2).encode() + b"\n"
    write_files(files, keep_links=False)
    changed = {old: new for old, new in names.items() if old != new}
    findings = (*faults(read, output is not None), *compared.findings)
    return Calibration(
        read.version, read.algorithm, limits, changed, compared.missing, compared.unexpected, findings
    )
