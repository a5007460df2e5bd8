"""Shell commands: the keys after `--cfg-options`, the flags of mmdet's tools, and installs of 2.x."""

from __future__ import annotations

import ast
import re
import shlex
from typing import Any, Sequence

from mmmigrate.code.scripts.edits import CHECK_REWRITE, NOT_REWRITTEN
from mmmigrate.code.scripts.loaded import Loaded, load, not_found
from mmmigrate.code.scripts.values import UNKNOWN_TEXT
from mmmigrate.config import keys
from mmmigrate.config.keys import ABSENT, Change
from mmmigrate.config.options import Options
from mmmigrate.findings import Finding, MigrateError
from mmmigrate.knowledge.scripts import FLAGS_FOR_KEYS, OLD_FLAGS, RENAMED_FLAGS
from mmmigrate.knowledge.settings import V2_SETTINGS
from mmmigrate.source.read.options import apply_options, parse_options
from mmmigrate.source.tree import ConfigDict, Origin, clone, tag

_WORD = r"""(?:"[^"\n]*"|'[^'\n]*'|\$\([^)\n]*\)|[^\s"'\\;|&<>#])+"""
_OPTIONS = re.compile(rf"""(--cfg-options)((?:(?:[ \t]|\\\n)+(?=["']?[\w.]+=){_WORD})*)""")
_TOOL = re.compile(r"\b(?:(?:dist_|slurm_)?(?:train|test)\.(?:py|sh)|mim (?:train|test))(?=\s)")
_OLD_INSTALL = re.compile(r"\b(?:pip3?|mim) install\b.*\b(mmcv[-_]full|mmdet(?:==|<)[\"']?[123]\b[\d.]*)")
_VARIABLE = re.compile(r"[${]")


def rewrite_command(command: str, folders: Sequence[str], options: Options) -> tuple[str, list[Finding]]:
    """One command, with its continuation lines. The findings have no place yet."""
    findings: list[Finding] = []
    if command.lstrip().startswith("#"):
        return command, findings
    if (old := _OLD_INSTALL.search(command)) and not old[1].startswith("mmdet==3"):
        fix = f"install mmdet {options.target} in its place; `mmmigrate doctor` gives the command"
        findings.append(NOT_REWRITTEN.error(f"this installs {old[1]}, which is of 2.x", fix=fix))
    if tool := _TOOL.search(command):
        head, rest = command[: tool.end()], command[tool.end() :]
        if re.search(r"tools/|mim ", command[: tool.end()]):
            rest = re.sub(r"(?<=\s)--[\w-]+", lambda flag: _flag(flag[0], findings), _as_options(rest))
        command = head + rest
    if "--cfg-options" in command:
        scripts = [
            word.strip("\"'") for word in re.findall(_WORD, command) if word.strip("\"'").endswith(".py")
        ]
        name = next((word for word in scripts[::-1] if not _TOOL.search(f"{word} ")), None)
        loaded = load(name, folders, options)
        new = _OPTIONS.sub(lambda found: _options(found, loaded, findings), command)
        if new != command and loaded.is_assumed and loaded.actual is None:
            findings.append(not_found(None if name is None or _VARIABLE.search(name) else name))
        command = new
    return command, findings


def _as_options(arguments: str) -> str:
    """Give as `--cfg-options` what a flag that is gone has set."""
    for flag, key in FLAGS_FOR_KEYS.items():
        if found := re.search(rf"(?<=\s){flag}((?:[ \t]+(?!-){_WORD})+)", arguments):
            option = f"--cfg-options {key}={','.join(found[1].split())}"
            has_options = "--cfg-options" in arguments
            arguments = arguments[: found.start()] + option * (not has_options) + arguments[found.end() :]
            arguments = arguments.replace("--cfg-options", option, int(has_options))
    return arguments


def _flag(flag: str, findings: list[Finding]) -> str:
    if flag in OLD_FLAGS:
        findings.append(NOT_REWRITTEN.error(f"the tools of 3.x have no {flag}", fix=f"use {OLD_FLAGS[flag]}"))
    return RENAMED_FLAGS.get(flag, flag)


def _options(found: re.Match[str], loaded: Loaded, findings: list[Finding]) -> str:
    words = re.findall(_WORD, found[2])
    old = [word for word in words if re.split(r"[.=]", word.lstrip("\"'"))[0] in V2_SETTINGS]
    if not words:
        message = "these options need the keys of 3.x: mmdet passes over old ones without a word"
        findings.append(NOT_REWRITTEN.warning(message, fix="see `mmmigrate rules KEY`"))
    try:
        new = [*_translated(old, loaded, findings), *(word for word in words if word not in old)]
    except (MigrateError, ValueError) as error:
        cause = error.finding.message if isinstance(error, MigrateError) else error
        findings.append(
            NOT_REWRITTEN.error(f"these options are not migrated: {cause}", fix="set them in the config")
        )
        return found[0]
    if sorted(new) == sorted(words):
        return found[0]
    gap = re.search(r"\s*\\\n\s*", found[2])
    return (gap[0] if gap else " ").join([found[1], *new]) if new else ""


def _translated(words: list[str], loaded: Loaded, findings: list[Finding]) -> list[str]:
    before, given, texts = clone(loaded.tree), {}, []
    mark = Origin(loaded.config.source, ast.Constant(None, lineno=1, col_offset=0))
    for word in words:
        ((key, value),) = parse_options(shlex.split(word)).items()
        if loaded.is_assumed:
            keys.make_way(before, keys.undotted(key))
        if _VARIABLE.search(word) and "'" not in word:
            texts.append(word.replace('"', "").partition("=")[2])
            value = f"\0{len(texts) - 1}\1\0"
        given[key] = tag(value, mark)
    old, new = loaded.migrate(before), loaded.migrate(apply_options(before, given))
    said = {finding.message for finding in old.findings}
    findings += [one for one in new.findings if one.message not in said and one.code != "old-checkpoint"]
    changes = list(keys.changes(old.config, new.config, frozenset([id(mark.node)])))
    if any(loaded.confirms(change.path) is not True for change in changes):
        findings.append(CHECK_REWRITE.warning("the places in lists are those of the usual config"))
    return [word for one in changes if one.path[0] != "custom_imports" for word in _words(one, texts)]


def _words(change: Change, texts: list[str]) -> list[str]:
    path, value, span = change
    if isinstance(value, ConfigDict):
        return [word for key, item in value.items() for word in _words(Change((*path, key), item), texts)]
    if span or value is ABSENT or any(isinstance(item, dict) for _, item in keys.entries(value)):
        raise ValueError(f"3.x needs a change to `{keys.dotted(path)}` that a command line cannot make")
    text = _spelled(value)
    if UNKNOWN_TEXT.search(text):
        return [f'{keys.dotted(path)}="{UNKNOWN_TEXT.sub(lambda found: texts[int(found[1])], text)}"']
    return [f"{keys.dotted(path)}={shlex.quote(text)}"]


def _spelled(value: Any) -> str:
    if not isinstance(value, (list, tuple)):
        return str(value)
    inner = ",".join(map(_spelled, value))
    return f"[{inner}]" if isinstance(value, list) else f"({inner}{',' * (len(value) == 1)})"
