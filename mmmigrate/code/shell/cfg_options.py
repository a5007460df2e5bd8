"""The words after `--cfg-options`, with the keys of 3.x and with the shell's expansions as they were."""

from __future__ import annotations

import ast
import re
import shlex
from typing import Any, Sequence

from mmmigrate.code.config_edits.loaded import Loaded
from mmmigrate.code.config_edits.settings import OTHER_PLACES
from mmmigrate.code.config_edits.values import PATH_KEYS, UNKNOWN_TEXT
from mmmigrate.code.script import NOT_REWRITTEN
from mmmigrate.config import keys
from mmmigrate.config.keys import ABSENT, Change
from mmmigrate.findings import Finding
from mmmigrate.knowledge.settings import V2_SETTINGS
from mmmigrate.source.read.options import apply_options, parse_options
from mmmigrate.source.text import Source
from mmmigrate.source.tree import ConfigDict, Opaque, Origin, as_list, clone, tag

_OPTION = re.compile(r"""(["']?)([\w.]+)=(.*)""", re.DOTALL)
_EXPANDS = re.compile(r"[$`{]|^~")


def option_key(word: str) -> str | None:
    return found[2] if (found := _OPTION.fullmatch(word)) else None


def is_old_option(word: str) -> bool:
    """In 3.x, `train_cfg` is the loop."""
    key = option_key(word) or ""
    return key.partition(".")[0] in V2_SETTINGS and not key.startswith(("train_cfg.max_", "train_cfg.val_"))


def migrate_options(words: Sequence[str], loaded: Loaded, findings: list[Finding]) -> list[str]:
    """Raises a ValueError if a command line cannot say the same to 3.x."""
    before, given = clone(loaded.tree), {}
    texts: list[str] = []
    source = Source("\n".join(f"value{index}" for index in range(len(words))), "<options>")
    nodes = [node for node in ast.walk(source.module) if isinstance(node, ast.Name)]
    for found, node in zip(filter(None, map(_OPTION.fullmatch, words)), nodes):
        quote, key, rest = found.groups()
        # In double quotes, a variable stays one word.
        texts.append(quote + rest if re.search(r"""["'`\\]|^~""", quote + rest) else f'"{rest}"')
        if loaded.is_assumed:
            keys.add_parents(before, keys.undotted(key))
        if not _EXPANDS.search(rest) and not (" " in rest and key.endswith(PATH_KEYS)):
            given[key] = tag(parse_options(shlex.split(found[0]))[key], Origin(source, node))
        elif key.endswith(PATH_KEYS):
            known = re.sub(r"""["'\0]""", "", rest)
            given[key] = tag(f"\0{len(texts) - 1}\1{known}\0", Origin(source, node))
        else:
            given[key] = Opaque(node, {}, Origin(source, node))
    old, new = loaded.migrate(before), loaded.migrate(apply_options(before, given))
    findings += [one for one in new.findings if one not in old.findings and one.code != "old-checkpoint"]
    changes = loaded.changes(old.config, new.config, nodes, "pipeline" in " ".join(given))
    if not all(loaded.confirms(change.path) for change in changes):
        findings.append(OTHER_PLACES)
    imports = [as_list(one.config.find("custom_imports.imports")) for one in (old, new)]
    for module in (module for module in imports[1] if module not in imports[0]):
        message = f"with these options the config needs `{module}`, which a command line cannot import"
        findings.append(NOT_REWRITTEN.error(message, fix="add it to `custom_imports` in the migrated config"))
    spelt = dict(zip(nodes, texts))
    return [word for one in changes if one.path[0] != "custom_imports" for word in _words(one, spelt)]


def _words(change: Change, texts: dict[ast.Name, str]) -> list[str]:
    path, value, span = change
    if isinstance(value, ConfigDict):
        return [word for key, item in value.items() for word in _words(Change((*path, key), item), texts)]
    if isinstance(value, Opaque) and isinstance(value.node, ast.Name) and value.node in texts:
        return [f"{keys.dotted(path)}={texts[value.node]}"]
    inner = [value, *(item for _, item in keys.entries(value))]
    if span or value is ABSENT or any(isinstance(item, (dict, Opaque)) for item in inner):
        raise ValueError(f"3.x needs a change to `{keys.dotted(path)}` that a command line cannot make")
    pieces = UNKNOWN_TEXT.split(_spelled(value))
    quoted = (
        [*texts.values()][int(piece)] if index % 2 else shlex.quote(piece)
        for index, piece in enumerate(pieces)
        if piece or len(pieces) == 1
    )
    return [f"{keys.dotted(path)}={''.join(quoted)}"]


def _spelled(value: Any) -> str:
    if not isinstance(value, (list, tuple)):
        return str(value)
    inner = ",".join(map(_spelled, value))
    return f"[{inner}]" if isinstance(value, list) else f"({inner}{',' * (len(value) == 1)})"
