"""A loop over a config's keys or parts is written out, since each round may need other keys in 3.x."""

from __future__ import annotations

import ast
from typing import Sequence

from mmmigrate.code.config_edits.trace import trace
from mmmigrate.code.script import SPELLS_OUT, Script, fixer
from mmmigrate.python.module import index_of
from mmmigrate.source.text import last_line, names_read

_MOST_ROUNDS = 8


@fixer(since="3.0", stage=SPELLS_OUT)
def fix(script: Script) -> None:
    loops = [node for node in script.parents if isinstance(node, ast.For)]
    parts = {node for step in trace(script) for node in step.uses} if loops else set()
    for loop in loops:
        rounds, names = _rounds(script, loop), [getattr(one, "id", "") for one in _items(loop.target)]
        keys = [key for node in ast.walk(loop) if node in parts for key in _keys(script, node)]
        is_wanted = any(names_read(key).intersection(names) for key in keys) or parts & set(
            ast.walk(loop.iter)
        )
        if is_wanted and all(names) and rounds and _can_be_written_out(loop, rounds):
            _write_out(script, loop, names, rounds)


def _items(node: ast.expr) -> list[ast.expr]:
    return node.elts if isinstance(node, (ast.Tuple, ast.List)) else [node]


def _keys(script: Script, part: ast.AST) -> Sequence[ast.expr]:
    """What chooses a key of this part of a config."""
    user = script.parents[part]
    if isinstance(user, ast.Subscript):
        return [index_of(user)]
    call = script.parents[user] if isinstance(user, ast.Attribute) else user
    return call.args[:2] if isinstance(call, ast.Call) else ()


def _rounds(script: Script, loop: ast.For) -> list[list[ast.expr]]:
    """The values of the loop's variables in each round, if they are written out."""
    is_items = isinstance(loop.iter, ast.Call) and getattr(loop.iter.func, "attr", "") == "items"
    named = loop.iter.func.value if is_items else loop.iter  # type: ignore[attr-defined]
    values = script.scopes.only_value(named) or named
    if values is not named:
        has_other_use = len(script.scopes.reads[script.scopes.variable(named)]) > 1
        if names_read(values) or (has_other_use and not isinstance(values, ast.Tuple)):
            return []
    if is_items and isinstance(values, ast.Dict):
        return [[key, value] for key, value in zip(values.keys, values.values) if key and all(values.keys)]
    if is_items or not isinstance(values, (ast.Tuple, ast.List)):
        return []
    return [[one] if isinstance(loop.target, ast.Name) else _items(one) for one in values.elts]


def _can_be_written_out(loop: ast.For, rounds: list[list[ast.expr]]) -> bool:
    inside = list(ast.walk(loop))
    bound = {node.id for node in inside if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load)}
    values = [node for one in rounds for value in one for node in ast.walk(value)]
    texts = (node for node in inside if isinstance(node, (ast.Constant, ast.JoinedStr)))
    return not (
        loop.orelse
        or len(rounds) > _MOST_ROUNDS
        or any(len(one) != len(_items(loop.target)) for one in rounds)
        or any(isinstance(node, (ast.Break, ast.Continue)) for node in inside)
        or any(
            isinstance(node, (ast.Call, ast.Starred)) or getattr(node, "id", "") in bound for node in values
        )
        or any(node.lineno != last_line(node) for node in texts)  # Its text would be indented otherwise.
    )


def _write_out(script: Script, loop: ast.For, names: list[str], rounds: list[list[ast.expr]]) -> None:
    first, indent, text = loop.body[0], script.indent(loop), script.file.text.split("\n")
    numbers = range(last_line(loop.iter) + 1, last_line(loop) + 1)
    if first.lineno == last_line(loop.iter):
        body = [(one.lineno, line) for one in loop.body for line in script.text_of(one).split("\n")]
    else:
        margin = script.indent(first)
        body = [(n, text[n - 1][len(margin) * text[n - 1].startswith(margin) :]) for n in numbers]
        body = [(n, line) for n, line in body if n >= first.lineno or line.lstrip().startswith("#")]
    lines: list[tuple[int, str]] = []
    for values in rounds:
        for name, value in zip(names, values):
            lines += [(loop.lineno, line) for line in f"{name} = {script.text_of(value)}".split("\n")]
        lines += body
    # The comment that ends the loop's last line lies outside the loop's node, and so is still there.
    rest = text[last_line(loop) - 1].encode()[loop.end_col_offset :].decode()
    if rest and lines[-1][1].endswith(rest):
        lines[-1] = lines[-1][0], lines[-1][1][: -len(rest)]
    new = "\n".join(indent + line if line else "" for _, line in lines)[len(indent) :]
    script.replace(loop, new, [number for number, _ in lines])
