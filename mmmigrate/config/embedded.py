"""The config that training left in a checkpoint or a log."""

from __future__ import annotations

import ast
import contextlib
import json
import os
import posixpath
import re
from dataclasses import replace
from typing import Any, Iterable, Mapping, NamedTuple

from mmmigrate.files import read_bytes
from mmmigrate.findings import Finding, MigrateError, Place
from mmmigrate.knowledge.releases import Release, parse_release
from mmmigrate.knowledge.scripts import SHELL_SUFFIXES
from mmmigrate.source.read.config import Config, ConfigReader
from mmmigrate.source.text import NOT_A_CONFIG, Source
from mmmigrate.source.tree import as_list

MAX_LOG_BYTES = 2**28
_CHECKPOINT_SUFFIXES = (".pth", ".pt", ".ckpt", ".safetensors")
# mmcv's `Config.text` is each file of the chain, bases first, under a line with its path.
_PATH_LINE = re.compile(r"^((?:\A|[/~]|\.\.?/|[A-Za-z]:\\)[^#=\n'\"]*\.py)[ \t]*\n", re.MULTILINE)
_LOGGED = re.compile(r"INFO - Config:[ \t]*\n(.*?)(?=^[^\n#'\"]* - [A-Z]+ - |\Z)", re.MULTILINE | re.DOTALL)
_LOGGED_VERSION = re.compile(r"^MMDetection: (\S+)", re.MULTILINE)
_RUNS_MMDET = re.compile(
    r"^\s*(from mmdet\.apis\b|[\w.]+ *= *(\w+\.)*(Config\.fromfile|build_detector|init_detector)\()",
    re.MULTILINE,
)


class Found(NamedTuple):
    config: Config
    release: Release | None = None
    """What the checkpoint or the log says that it was trained with."""
    lines_above: int = 0

    def in_file(self, findings: Iterable[Finding]) -> tuple[Finding, ...]:
        """With lines that count from the top of the log."""
        return tuple(
            replace(one, line=one.line + self.lines_above)
            if one.line and one.file == self.config.path
            else one
            for one in findings
        )


def find_config(path: str, reader: ConfigReader) -> Found:
    """`path` is a config, a checkpoint or a log."""
    if path.lower().endswith(_CHECKPOINT_SUFFIXES):
        return _in_checkpoint(path, reader)
    refuse_script(path)
    try:
        return Found(reader.read(path))
    except MigrateError as error:
        if error.finding.file != path or not os.path.isfile(path):
            raise
        found = _in_log(path, reader)
        if found is None:
            raise
        return found


def _text_of(path: str) -> str:
    content = read_bytes(path, MAX_LOG_BYTES)
    return re.sub(r"\r\n?", "\n", content.decode(json.detect_encoding(content), "replace"))


def is_script(text: str) -> bool:
    """Whether it loads a config or builds a model, and is no config itself."""
    runs = ("mmdet" in text or "mmcv" in text) and _RUNS_MMDET.search(text)
    return bool(runs) and not re.search(r"(?m)^(_base_ *=|model *= *dict)", text)


def refuse_script(path: str) -> None:
    text = _text_of(path) if path.endswith(".py") and os.path.isfile(path) else ""
    if is_script(text) or path.lower().endswith((".ipynb", *SHELL_SUFFIXES)):
        what = "a notebook" if path.lower().endswith(".ipynb") else "a script"
        raise NOT_A_CONFIG.refusal(f"this is {what}, not a config", path, "run `mmmigrate code` on it")


def saved_text(meta: Mapping[str, Any]) -> str:
    """3.x and converted checkpoints have `cfg`."""
    return next((meta[key] for key in ("cfg", "config") if isinstance(meta.get(key), str)), "")


def _in_checkpoint(path: str, reader: ConfigReader) -> Found:
    from mmmigrate.weights.read import read_state_info
    from mmmigrate.weights.releases import release_of

    info = read_state_info(path)
    text = saved_text(info.meta)
    if not text:
        fix = "name the training log, or the config itself; published checkpoints often lack it"
        raise NOT_A_CONFIG.refusal("this checkpoint holds no config in its `meta`", path, fix)
    # Resuming copies an old config into checkpoints of a later release, which then say nothing of it.
    stated, release = parse_release(info.meta.get("mmdet_version")), release_of(info).release
    return Found(read_chain(text, path, reader), stated if stated == release else None)


def _in_log(path: str, reader: ConfigReader) -> Found | None:
    text = _text_of(path)
    if _PATH_LINE.match(text):
        return Found(read_chain(text, path, reader), lines_above=1)
    with contextlib.suppress(ValueError, RecursionError, LookupError, TypeError):
        meta = json.loads(text.partition("\n")[0])  # The first line of a .log.json.
        text = (
            f"{meta.get('env_info', '') if isinstance(meta, dict) else ''}\nINFO - Config:\n" + meta["config"]
        )
    runs = list(_LOGGED.finditer(text))
    if not runs:
        if path.endswith((".log", ".log.json")):
            fix = "name the log that tools/train.py wrote as training began, or a checkpoint"
            raise NOT_A_CONFIG.refusal("this log holds no config", Place(path, 1), fix)
        return None
    versions = _LOGGED_VERSION.findall(text, 0, runs[-1].start())
    release = parse_release(versions[-1]) if versions else None
    above = text.count("\n", 0, runs[-1].start(1)) + bool(_PATH_LINE.match(runs[-1][1]))
    return Found(read_chain(runs[-1][1], path, reader), release, 0 if path.endswith(".json") else above)


def read_chain(text: str, path: str, reader: ConfigReader) -> Config:
    """A config's text, or the texts of a config and its bases as mmcv joined them."""
    first, *pieces = _PATH_LINE.split(text.replace("\r\n", "\n"))
    files = [(name.replace("\\", "/"), part) for name, part in zip(pieces[::2], pieces[1::2])] or [
        ("", first)
    ]
    read: dict[str, Config] = {}
    for name, part in files:
        source = Source(part.rstrip() + "\n", path if name == files[-1][0] else f"{path}:{name}", True)
        bases = None
        with contextlib.suppress(ValueError, TypeError, KeyError):
            written = as_list(ast.literal_eval(source.base_statement.value)) if source.base_statement else []
            bases = [
                read[posixpath.normpath(posixpath.join(posixpath.dirname(name), one))] for one in written
            ]
        config = read[posixpath.normpath(name)] = reader.resolve(source, bases)
    return config
