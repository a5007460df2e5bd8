"""One script, notebook or shell script, from its bytes to its new text."""

from __future__ import annotations

import json
import os
import re
from dataclasses import dataclass, replace
from typing import Any, Sequence

from mmmigrate.code.scripts.cells import Cells
from mmmigrate.code.scripts.classes import rewrite_classes
from mmmigrate.code.scripts.configs import Configs
from mmmigrate.code.scripts.edits import NOT_REWRITTEN, Script, todo
from mmmigrate.code.scripts.names import rewrite_attributes, rewrite_names
from mmmigrate.code.scripts.shell import rewrite_command
from mmmigrate.config.options import Options, in_reading_order
from mmmigrate.files import read_bytes
from mmmigrate.findings import Code, Finding, Place
from mmmigrate.inspect.python_file import PythonFile
from mmmigrate.knowledge.scripts import SHELL_SUFFIXES
from mmmigrate.source.marker import marked_release, with_marker
from mmmigrate.source.text import Source, decode, indent_of

BAD_SCRIPT = Code("bad-script", "A script or notebook cannot be read as one.")

MAX_SCRIPT_BYTES = 2**28
_USES_MMDET = re.compile(r"\b(mmdet|mmcv|mmengine)\b")
_IS_FOR_3X = re.compile(r"\b(mmengine|mmdet\.registry|DetInferencer|pred_instances)\b")
_IS_FOR_2X = re.compile(
    r"mmcv(\.| import .*)Config\b|mmcv\.(runner|parallel)|\b(build_(detector|dataset)|show_result\w*)\b"
    r"|\.data\.(train|val|test)\b"
)
_COMMAND = re.compile(r"(?:.*\\\n)*.+")


@dataclass(frozen=True)
class MigratedScript:
    path: str
    text: str
    changed: bool
    findings: tuple[Finding, ...] = ()
    output: str | None = None


def migrate_script(path: str, options: Options, folders: Sequence[str] = (".",)) -> MigratedScript:
    """The configs that it names are looked for in `folders`, and beside it."""
    folders = [*folders, os.path.dirname(path)]
    old = decode(read_bytes(path, MAX_SCRIPT_BYTES), path)
    text = re.sub(r"\r\n?", "\n", old)
    if path.lower().endswith(".ipynb"):
        new, findings = _notebook(text, path, folders, options)
    elif marked_release(text):
        new, findings = text, []
    else:
        is_shell = path.lower().endswith(SHELL_SUFFIXES) or re.match(r"#!.*\b(ba|z)?sh\b", text)
        new, findings = (_shell if is_shell else _python)(text, path, folders, options)
        if new != text and not is_shell:
            new = with_marker(new, options.target)
    if "\r\n" in old:
        new = new.replace("\n", "\r\n")
    changed = new.replace("\r\n", "\n") != text
    return MigratedScript(path, new if changed else old, changed, in_reading_order(findings))


def _shell(text: str, path: str, folders: Sequence[str], options: Options) -> tuple[str, list[Finding]]:
    findings: list[Finding] = []

    def rewrite(command: re.Match[str]) -> str:
        new, found = rewrite_command(command[0], folders, options)
        line = text.count("\n", 0, command.start()) + 1
        findings.extend(replace(one, file=path, line=line) for one in found)
        comments = [todo(one) for one in found if one.severity != "note" and todo(one) not in text]
        return "".join(f"{indent_of(new)}{comment}\n" for comment in comments) + new

    return _COMMAND.sub(rewrite, text), findings


def _python(text: str, path: str, folders: Sequence[str], options: Options) -> tuple[str, list[Finding]]:
    cells = Cells.join([text])
    if cells.unread:
        Source(text, path)  # Names the line of the syntax error.
        raise BAD_SCRIPT.refusal("this is not a Python script", Place(path, 1))
    (new,), findings = _cells(cells, path, folders, options)
    return new, [replace(one, line=cells.place(one.line or 1)[1]) for one in findings]


def _cells(
    cells: Cells, path: str, folders: Sequence[str], options: Options
) -> tuple[list[str], list[Finding]]:
    script = Script(PythonFile(path, cells.text.encode()))
    if script.file.fault:
        raise BAD_SCRIPT.refusal(script.file.fault.message, path)
    text = cells.text
    if _USES_MMDET.search(text) and (_IS_FOR_2X.search(text) or not _IS_FOR_3X.search(text)):
        datasets = rewrite_classes(script)
        rewrite_names(script)
        rewrite_attributes(script, [node for _, node in datasets.values()])
        Configs(script, folders, options, {name: base for name, (base, _) in datasets.items()}).rewrite()
    stand_ins = {getattr(node, "id", ""): node for node in script.parents}
    for index, (line, command) in enumerate(cells.aside):
        node = stand_ins.get(f"_mmmigrate_line_{index}_")
        if (line, command) in cells.unread:
            if _USES_MMDET.search(command) or re.search(r"\b(cfg|_base_)\b", command):
                message = "this cell is not Python that can be read here, so it is not migrated"
                fix = "migrate it by hand; for a config that it writes, use `mmmigrate config`"
                script.findings.append(NOT_REWRITTEN.error(message, Place(path, line), fix))
        elif command.lstrip().startswith("%%"):  # A comment may not stand above a cell's magic.
            new, found = _shell(command, path, folders, options)
            cells.aside[index] = line, new
            script.findings += [replace(one, line=line + (one.line or 1) - 1) for one in found]
        elif node is not None:
            new, found = rewrite_command(command, folders, options)
            cells.aside[index] = line, new
            for finding in found:
                script.report(finding, node)
    return [_magic_first(cell) for cell in cells.split(script.new_text())], script.findings


def _magic_first(cell: str) -> str:
    """IPython takes `%%time` only on a cell's first line."""
    return re.sub(r"\A((?:(?:# TODO|import |from ).*\n)+)(%%.*\n)", r"\2\1", cell)


def _notebook(text: str, path: str, folders: Sequence[str], options: Options) -> tuple[str, list[Finding]]:
    import nbformat

    try:
        notebook: Any = nbformat.reader.reads(text)  # type: ignore[no-untyped-call,unused-ignore]
        code = [(n, cell) for n, cell in enumerate(notebook.cells, 1) if cell.cell_type == "code"]
        sources = [re.sub(r"\r\n?", "\n", cell.source) for _, cell in code]
        is_migrated = "mmmigrate" in notebook.metadata
    except Exception as error:  # nbformat raises whatever a malformed notebook leads to.
        line = getattr(error.__cause__, "lineno", None)
        message = f"this is not a notebook of format 4: {error.__cause__ or error}"
        raise BAD_SCRIPT.refusal(message[:300], Place(path, line), "save it again with Jupyter") from None
    if is_migrated or not code:
        return text, []
    cells = Cells.join(sources)
    new, findings = _cells(cells, path, folders, options)
    placed = []
    for finding in in_reading_order(findings):
        index, line = cells.place(finding.line or 1)
        message = f"cell {code[index][0]}, line {line}: {finding.message}"
        placed.append(replace(finding, message=message, line=_line_in_file(text, sources, index, line)))
    if new == sources:
        return text, placed
    for (_, cell), source, old in zip(code, new, sources):
        cell.source = cell.source if source == old else source
    notebook.metadata["mmmigrate"] = {"version": 1, "release": str(options.target)}
    return nbformat.v4.writes(notebook) + "\n", placed  # type: ignore[no-untyped-call,unused-ignore]


def _line_in_file(text: str, sources: Sequence[str], index: int, line: int) -> int:
    """Where a cell's line stands in the JSON, found by following the lines of code up to it."""
    position = 0
    for one in [*"\n".join(sources[:index]).split("\n"), *sources[index].split("\n")[:line]]:
        position = max(position, text.find(json.dumps(one, ensure_ascii=False)[1:-1], position))
    return text.count("\n", 0, position) + 1
