"""`--cfg-options`, as mmdet's tools understand them."""

from __future__ import annotations

import contextlib
from typing import Any, Iterable, Mapping

from mmmigrate.findings import BAD_OPTION
from mmmigrate.source.merge import update_deeply
from mmmigrate.source.read.budget import MAX_NESTING
from mmmigrate.source.tree import ConfigDict, adopt, clone


def parse_options(words: Iterable[str]) -> dict[str, Any]:
    options = {}
    for word in words:
        key, equals, text = word.partition("=")
        brackets = text.count("(") + text.count("[")
        if not (key and equals) or brackets != text.count(")") + text.count("]"):
            raise BAD_OPTION.refusal(f"{word!r} is not KEY=VALUE with balanced brackets")
        options[key] = _value(text, 0)
    return options


def _value(text: str, depth: int) -> Any:
    if depth > MAX_NESTING:
        raise BAD_OPTION.refusal(f"an option is nested more than {MAX_NESTING} levels deep")
    text = text.strip("'\"").replace(" ", "")
    ends = text[:1] + text[-1:]
    if ends in ("()", "[]"):
        text = text[1:-1]
    elif "," not in text:
        return _scalar(text)
    items = [_value(item, depth + 1) for item in _split(text)]
    return tuple(items) if ends == "()" else items


def _split(text: str) -> list[str]:
    items, depth = [""], 0
    for character in text:
        depth += (character in "([") - (character in ")]")
        if character == "," and not depth:
            items.append("")
        else:
            items[-1] += character
    return items if items[-1] else items[:-1]


def _scalar(text: str) -> Any:
    for number in (int, float):
        with contextlib.suppress(ValueError):
            return number(text)
    return None if text == "None" else {"true": True, "false": False}.get(text.lower(), text)


def apply_options(tree: ConfigDict, options: Mapping[str, Any]) -> ConfigDict:
    tree = clone(tree)
    for path, value in options.items():
        container: Any = tree
        *parents, last = path.split(".")
        for key in parents:
            slot = _slot(container, key, path)
            container = (
                container.setdefault(slot, {}) if isinstance(container, ConfigDict) else container[slot]
            )
        slot = _slot(container, last, path)
        if isinstance(container, ConfigDict):
            container.origins.pop(slot, None)
            update_deeply(container, ConfigDict({slot: value}))
        else:
            container[slot] = adopt(value)
    return tree


def _slot(container: Any, key: str, path: str) -> Any:
    if isinstance(container, ConfigDict):
        return key
    if isinstance(container, list) and key.isdecimal() and int(key) < len(container):
        return int(key)
    raise BAD_OPTION.refusal(f"cannot set {path}: the config has no place for `{key}`")
