"""One script, notebook or shell script, from its bytes to its new text."""

from __future__ import annotations

import json
import os
import re
from dataclasses import dataclass, replace
from typing import Any, Callable, Sequence

from mmmigrate.code.cells import Cells
from mmmigrate.code.fixers import apply_fixers
from mmmigrate.code.script import NOT_REWRITTEN, TODO, Context, todo
from mmmigrate.code.shell.commands import BY_HAND, rewrite_line
from mmmigrate.code.shell.installs import Installs, old_install
from mmmigrate.code.tools.script import Tool
from mmmigrate.config.options import Options, in_reading_order
from mmmigrate.files import read_bytes
from mmmigrate.findings import Code, Finding, Place
from mmmigrate.knowledge.scripts import SHELL_SUFFIXES
from mmmigrate.knowledge.settings import V2_ONLY_SETTINGS
from mmmigrate.python.module import PythonFile
from mmmigrate.source.marker import marked_release, with_marker
from mmmigrate.source.text import Source, decode, indent_of, with_line_ends

BAD_SCRIPT = Code("bad-script", "A script or notebook cannot be read as one.")

MAX_SCRIPT_BYTES = 2**28
_USES_MMDET = re.compile(
    r"\b(mmdet|mmcv|mmengine)\b|\.(lr|optimizer|checkpoint)_config\b|cfg\.data\.(train|val)\."
)
_IS_FOR_3X = re.compile(r"\b(mmengine|mmdet\.registry|DetInferencer|pred_instances)\b")
_IS_FOR_2X = re.compile(
    r"mmcv(\.| import .*)Config\b|mmcv\.(runner|parallel)|\b(build_(detector|dataset)|show_result\w*)\b"
    r"|\.data\.(train|val|test)\b|\.(lr|optimizer|checkpoint)_config\b|mmdet\.(core|\w+\.builder)\b|\.CLASSES\b"
)
_LINE = re.compile(r"(?:.*\\\n)*.+")
_ASSIGNMENT = re.compile(r"""^[ \t]*(?:export +)?(\w+)=(?:"([^"]*)"|'([^']*)'|(\S*))""", re.MULTILINE)
_READS_CONFIG = re.compile(rf"(?:^%|[{{$]).*?(\w+\.(?:{'|'.join(sorted(V2_ONLY_SETTINGS))})\.\w+)(?![\w.]*=)")


@dataclass(frozen=True)
class MigratedScript:
    path: str
    text: str
    changed: bool
    findings: tuple[Finding, ...] = ()
    output: str | None = None


def _alone(tool: Tool) -> tuple[str, list[Finding]]:
    return tool.rewrite(is_moved=lambda _: False)


def migrate_script(
    path: str,
    options: Options,
    folders: Sequence[str] = (".",),
    rewrite_tool: Callable[[Tool], tuple[str, list[Finding]]] = _alone,
) -> MigratedScript:
    """The configs that it names are looked for in `folders`, and beside it."""
    context = Context(options, [*folders, os.path.dirname(path)])
    old = decode(read_bytes(path, MAX_SCRIPT_BYTES), path)
    text = re.sub(r"\r\n?", "\n", old)
    if path.lower().endswith(".ipynb"):
        new, findings = _notebook(text, path, context)
    elif marked_release(text):
        new, findings = text, _open_todos(text, path)
    elif path.lower().endswith(SHELL_SUFFIXES) or re.match(r"#!.*\b(ba|z)?sh\b", text):
        new, findings = _shell(text, path, context, lambda line: ([line], old_install(line, options.target)))
        said = set(map(todo, findings))
        findings += [one for one in _open_todos(text, path) if todo(one) not in said]
    else:
        tool = Tool.of(PythonFile(path, text.encode()))
        new, findings = rewrite_tool(tool) if tool else _python(text, path, context)
        new = new if new == text else with_marker(new, options.target)
    return MigratedScript(path, with_line_ends(old, new), new != text, in_reading_order(findings))


def _open_todos(text: str, path: str) -> list[Finding]:
    fix = "do what the comment asks, and then delete it"
    found = ((number, line.partition(TODO)[2]) for number, line in enumerate(text.split("\n"), 1))
    return [
        NOT_REWRITTEN.error(re.sub(r'\\n",?$', "", what), Place(path, number), fix)
        for number, what in found
        if what
    ]


_Installer = Callable[[str], "tuple[list[str], list[Finding]]"]


def _command(
    line: str, context: Context, installer: _Installer, variables: dict[str, str]
) -> tuple[str, list[Finding]]:
    """The new text for a line that is not indented, without the comments for its errors."""
    lines, findings = installer(line)
    lines[-1], more = rewrite_line(lines[-1], context, variables)
    return "\n".join(lines), findings + more


def _shell(text: str, path: str, context: Context, installer: _Installer) -> tuple[str, list[Finding]]:
    findings: list[Finding] = []
    values: dict[str, list[str]] = {}
    for name, *spellings in _ASSIGNMENT.findall(text):
        values.setdefault(name, []).append("".join(spellings))
    # Several values, joined, name no config, and still show any old flag.
    variables = {name: " ".join(dict.fromkeys(given)) for name, given in values.items()}

    def rewrite(line: re.Match[str]) -> str:
        new, found = _command(line[0].lstrip(), context, installer, variables)
        number, above = text.count("\n", 0, line.start()) + 1, text[: line.start()]
        findings.extend(replace(one, file=path, line=number) for one in found)
        written = re.search(rf"(?:[ \t]*{re.escape(TODO)}.*\n)*\Z", above[-2000:])
        comments = [todo(one) for one in found if one.severity == "error"]
        lines = [*(one for one in dict.fromkeys(comments) if not (written and one in written[0])), new]
        return "\n".join(indent_of(line[0]) + one for one in lines)

    return _LINE.sub(rewrite, text), findings


def _python(text: str, path: str, context: Context) -> tuple[str, list[Finding]]:
    cells = Cells.join([text])
    if cells.unread:
        Source(text, path)  # Names the line of the syntax error.
        raise BAD_SCRIPT.refusal("this is not a Python script", Place(path, 1))
    (new,), findings = _cells(cells, [text], path, context)
    return new, [replace(one, line=cells.place(one.line or 1)[1]) for one in findings]


def _cells(
    cells: Cells, sources: Sequence[str], path: str, context: Context
) -> tuple[list[str], list[Finding]]:
    file = PythonFile(path, cells.text.encode())
    if file.fault:
        raise BAD_SCRIPT.refusal(file.fault.message, path)
    is_for_2x = bool(
        _USES_MMDET.search(file.text) and (_IS_FOR_2X.search(file.text) or not _IS_FOR_3X.search(file.text))
    )
    text, findings = apply_fixers(file, context) if is_for_2x else (file.text, [])
    installer = Installs(sources, is_for_2x, context.options.target).rewrite
    for index, (line, command) in enumerate(cells.aside):
        if (line, command) in cells.unread:
            if _USES_MMDET.search(command) or re.search(r"\b(cfg|_base_)\b", command):
                message = "this cell is not Python that can be read here, so it is not migrated"
                fix = "migrate it by hand; for a config that it writes, use `mmmigrate config`"
                findings.append(NOT_REWRITTEN.error(message, Place(path, line), fix))
        elif command.lstrip().startswith("%%"):  # A comment may not stand above a cell's magic.
            new, found = _shell(command, path, context, installer)
            cells.aside[index] = line, new
            findings += [replace(one, line=line + (one.line or 1) - 1) for one in found]
        else:
            new, found = _command(command, context, installer, {})
            if is_for_2x and (read := _READS_CONFIG.search(command)):
                found.append(NOT_REWRITTEN.error(f"`{read[1]}` in this line is not followed", fix=BY_HAND))
            cells.aside[index] = (
                line,
                "\n".join([*(todo(one) for one in found if one.severity == "error"), new]),
            )
            findings += [replace(one, file=path, line=line) for one in found]
    return [_magic_first(cell) for cell in cells.split(text)], findings


def _magic_first(cell: str) -> str:
    """IPython takes `%%time` only on a cell's first line."""
    return re.sub(r"\A((?:(?:# TODO|import |from ).*\n)+)(%%.*\n)", r"\2\1", cell)


def _notebook(text: str, path: str, context: Context) -> tuple[str, list[Finding]]:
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
        return text, _open_todos(text, path)
    cells = Cells.join(sources)
    new, findings = _cells(cells, sources, path, context)
    placed = []
    for finding in in_reading_order(findings):
        index, line = cells.place(finding.line or 1)
        message = f"cell {code[index][0]}, line {line}: {finding.message}"
        placed.append(replace(finding, message=message, line=_line_in_file(text, sources, index, line)))
    if new == sources:
        return text, placed
    for (_, cell), source, old in zip(code, new, sources):
        cell.source = cell.source if source == old else source
    notebook.metadata["mmmigrate"] = {"version": 1, "release": str(context.options.target)}
    return nbformat.v4.writes(notebook) + "\n", placed  # type: ignore[no-untyped-call,unused-ignore]


def _line_in_file(text: str, sources: Sequence[str], index: int, line: int) -> int:
    """Where a cell's line stands in the JSON, found by following the lines of code up to it."""
    position = 0
    for one in [*"\n".join(sources[:index]).split("\n"), *sources[index].split("\n")[:line]]:
        position = max(position, text.find(json.dumps(one, ensure_ascii=False)[1:-1], position))
    return text.count("\n", 0, position) + 1
