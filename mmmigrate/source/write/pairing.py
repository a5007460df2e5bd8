"""Which items of an old literal the entries of a new value continue, and so whose layout they inherit."""

from __future__ import annotations

import ast
from typing import Any, Callable

from mmmigrate.source.text import Source
from mmmigrate.source.tree import ConfigDict, chain, same
from mmmigrate.source.write.document import Entry, Text
from mmmigrate.source.write.layout import Item, Layout

Evaluate = Callable[[Source, ast.expr], Any]

# How far an item may have moved down a list and still be recognised by its value alone.
_LOOKAHEAD = 64


def key_of(evaluate: Evaluate, item: Item, layout: Layout) -> Any:
    return evaluate(layout.source, item.key_node) if item.key_node else item.key


def spreads(
    evaluate: Evaluate, cfg: ConfigDict, layout: Layout
) -> tuple[list[Entry], dict[Any, Entry], set[Any]]:
    """The spread dicts that still hold: those that lead, the others by first key, and all their keys."""
    leading: list[Entry] = []
    spread: dict[Any, Entry] = {}
    covered: set[Any] = set()
    for item in layout.items:
        entries = evaluate(layout.source, item.node) if item.key in ("", "**") else None
        if not (isinstance(entries, dict) and entries.keys() <= cfg.keys() and covered.isdisjoint(entries)):
            continue
        agreeing = [key for key in cfg if key in entries and same(cfg[key], entries[key])]
        entry = Entry(item.key + item.joiner, Text.of(layout.source, item.node), item)
        if item.key and agreeing and len(agreeing) == len(entries):
            spread[agreeing[0]] = entry
        elif (not item.key or layout.opening == "{") and not leading and not covered:
            # Only what the author overrode may differ: an old value must not hide behind a new one.
            own = {key_of(evaluate, other, layout) for other in layout.items if other.key not in ("", "**")}
            if not entries.keys() - agreeing <= own:
                continue
            leading.append(entry)
            agreeing = [key for key in agreeing if key not in own]
        else:
            continue
        covered.update(agreeing)
    return leading, spread, covered


def keyed_items(evaluate: Evaluate, cfg: ConfigDict, layout: Layout, covered: set[Any]) -> dict[Any, Item]:
    """For each key the old item that it continues: the one with its expression, else with its name."""
    free = {item.node: item for item in layout.items if item.key not in ("", "**")}
    keys, found = [key for key in cfg if key not in covered], {}
    for key in keys:
        node = next((origin.node for origin in chain(cfg.origin_of(key)) if origin.node in free), None)
        if node:
            found[key] = free.pop(node)
    for item in free.values():
        key = key_of(evaluate, item, layout)
        if isinstance(key, (str, int)) and key in cfg and key not in covered:
            found.setdefault(key, item)
    return found


def matching_items(evaluate: Evaluate, values: Any, layout: Layout) -> dict[int, tuple[Item, int]]:
    """For an index, the old item that it continues and how many values that item stands for."""
    free = dict(layout.by_node)
    found: dict[int, tuple[Item, int]] = {}
    for index, value in enumerate(values):
        node = getattr(getattr(value, "origin", None), "node", None)
        if node in free:
            found[index] = free.pop(node), 1
    taken, start = set(found), 0
    positions = {item: index for index, (item, _) in found.items()}
    for item in layout.items:
        if item in positions:
            start = positions[item] + 1
            continue
        is_starred = isinstance(item.node, ast.Starred)
        old = evaluate(layout.source, item.node.value if isinstance(item.node, ast.Starred) else item.node)
        run = list(old) if is_starred and isinstance(old, (list, tuple)) else [old]
        for index in range(start, min(start + _LOOKAHEAD, len(values))):
            span = range(index, index + len(run))
            if run and taken.isdisjoint(span) and same(run, list(values[index : span.stop])):
                found[index], start = (free.pop(item.node), len(run)), span.stop
                taken.update(span)
                break
    if len(values) == len(layout.items):
        for index, item in enumerate(layout.items):
            if index not in taken and item.node in free and not isinstance(item.node, ast.Starred):
                found[index] = item, 1
    return found
