"""The extensions that a project would compile, and whether ours compute the same."""

from __future__ import annotations

import contextlib
import hashlib
import json
import re
from pathlib import Path
from typing import Iterator

from mmmigrate.env.project import Project
from mmmigrate.files import read_bytes
from mmmigrate.findings import Code, Finding, MigrateError
from mmmigrate.knowledge.environments import STOCK_EXTENSIONS

NO_OPERATOR = Code("no-operator", "A project compiles an operator of its own, which has no PyTorch version.")

STOCK_KERNELS = Path(__file__).parents[1] / "knowledge/stock_kernels.json"
_MAX_SOURCE_BYTES = 2**24
_DECLARED = re.compile(rb"""(?:Extension|extension|_ext)\(\s*(?:name *= *)?['"](?:[\w.]*\.)?(\w+)['"]""")
_IMPORT = re.compile(rb"^([ \t]*)(?:from|import) (?:\([^)]*\)|[^\n#(])+", re.MULTILINE)
_COMMENT = re.compile(rb"//[^\n]*|/\*.*?\*/", re.DOTALL)
_KERNEL = re.compile(rb"__(?:global|device)__[^{;]*\{")


def declared_extensions(setup: bytes) -> set[str]:
    """What a setup script compiles, by the last part of each name."""
    return {name.decode() for name in _DECLARED.findall(setup)} if b"Extension" in setup else set()


def fingerprints(source: bytes) -> Iterator[str]:
    """One for each function that runs on the GPU. Forks often mend the code around those."""
    source = _COMMENT.sub(b"", source)
    for start in _KERNEL.finditer(source):
        depth = 1
        for brace in re.compile(rb"[{}]").finditer(source, start.end()):
            depth += 1 if brace[0] == b"{" else -1
            if not depth:
                yield hashlib.sha256(b"".join(source[start.end() : brace.start()].split())).hexdigest()[:12]
                break


def extensions_of(project: Project) -> tuple[dict[str, bool], list[Finding]]:
    """Those that it imports, each with whether we have its operators."""
    declared = {name for content in project.python.values() for name in declared_extensions(content)}
    wanted = {name.encode() for name in declared | STOCK_EXTENSIONS}
    extensions: dict[str, bool] = {}
    findings = []
    for file, content in project.python.items():
        for statement in _IMPORT.finditer(content):
            for name in map(bytes.decode, sorted(wanted.intersection(re.findall(rb"\w+", statement[0])))):
                # Inside a `try`, the project has its own way to do without.
                if name in extensions or (statement[1] and name not in STOCK_EXTENSIONS):
                    continue
                edited = edited_kernel(project.folder / file) if name in STOCK_EXTENSIONS else None
                extensions[name] = name in STOCK_EXTENSIONS and not edited
                if not extensions[name]:
                    cause = "has other kernels than the stock one" if edited else "is the project's own"
                    message = f"the extension `{name}` {cause}, so a model that calls it stops"
                    fix = "if a config needs it, compile it into the environment"
                    findings.append(NO_OPERATOR.warning(message, edited or project.folder / file, fix))
    return extensions, findings


def edited_kernel(importer: Path) -> Path | None:
    """The file with a kernel that no release had, among the sources beside the module that imports them."""
    stock = set(json.loads(STOCK_KERNELS.read_bytes()))
    for folder in list(importer.parents)[:2]:
        files = (folder / "src").rglob("*.cu*")
        sources = sorted(one for one in files if one.suffix in (".cu", ".cuh") and one.is_file())
        if sources:
            return next((one for one in sources if set(fingerprints(_read(one))) - stock), None)
    return None


def _read(path: Path) -> bytes:
    with contextlib.suppress(MigrateError):
        return read_bytes(path, _MAX_SOURCE_BYTES)
    return b""
