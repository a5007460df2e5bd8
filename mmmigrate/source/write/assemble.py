"""The new file: the old text, with each statement replaced by what now stands there."""

from __future__ import annotations

import ast
from collections import Counter
from typing import Mapping

from mmmigrate.source.read.config import Config
from mmmigrate.source.read.effect import Effect
from mmmigrate.source.text import Source, comments_in, last_line
from mmmigrate.source.write.comments import comment_after, lines_above, salvage, take
from mmmigrate.source.write.statements import Emitter, Statement


class Assembler:
    def __init__(self, emitter: Emitter, inline: bool) -> None:
        self._emitter, self._inline = emitter, inline
        self._standing = {s.effect for statements in emitter.statements.values() for s in statements}
        self._hoisted = {
            s.effect for statements in emitter.statements.values() for s in statements if s.is_hoisted
        }
        self._lost: Counter[str] = Counter()
        self._seen: set[Config] = set()

    def text(self, config: Config, before: Mapping[Effect, str]) -> str:
        """`before` has lines to put ahead of steps."""
        text = self._whole(config, before)
        files = config.chain if self._inline else [config]
        self._lost = Counter(c for file in files for c in comments_in(file.source.text)) - Counter(
            comments_in(text)
        )
        if not self._lost:
            return text
        for statements in self._emitter.statements.values():
            for statement in statements:
                if statement.value:
                    salvage(statement.value, self._lost)
        return self._whole(config, before)

    def _whole(self, config: Config, before: Mapping[Effect, str]) -> str:
        self._seen.clear()
        text = self._file(config, before)
        ending = [self._lines(statement, "") for statement in self._emitter.statements[None]]
        return _ended(text) + "".join(ending) if ending else text

    def _file(self, config: Config, before: Mapping[Effect, str]) -> str:
        self._seen.add(config)
        source, pieces, position = config.source, [], 0
        inlined = source.base_statement if self._inline else None
        by_node = {effect.node: effect for effect in config.effects}
        for effect in config.effects:
            statements = self._emitter.statements[effect]
            if effect.untaken is not None:  # Only its branch changes, and nothing is moved ahead of it.
                if effect in before:
                    start = source.line_start(effect.node.lineno)
                    pieces += [source.text[position:start], before[effect]]
                    position = start
                continue
            is_kept = [(s.effect, s.value) for s in statements] == [(effect, None)]
            if is_kept and effect not in before and statements[0].head == source.segment(effect.node):
                continue
            is_last_in_block = effect.is_nested and effect.node is effect.block[-1]
            needs_pass = is_last_in_block and not any(
                self._emitter.statements[by_node[n]] for n in effect.block
            )
            if _has_own_lines(source, effect.node):
                start, end, new = self._own_lines(effect, statements, needs_pass)
                if effect.node is inlined:
                    bases = [base for base in config.bases if base not in self._seen]
                    new += "".join(_ended(self._file(base, {})) for base in bases)
            else:
                start, end = source.start(effect.node), source.end(effect.node)
                new = "; ".join(s.text(self._emitter.style) for s in statements) or "pass"
            pieces += filter(None, [source.text[position:start], before.get(effect, ""), new])
            if not new and "".join(pieces[-2:]).endswith("\n\n") and source.text.startswith("\n", end):
                end += 1  # Else two blank lines would meet.
            position = end
        return "".join([*pieces, source.text[position:]])

    def _own_lines(
        self, effect: Effect, statements: list[Statement], needs_pass: bool
    ) -> tuple[int, int, str]:
        """The span of a statement on lines of its own, with the comments above it, and its replacement."""
        source, node = effect.source, effect.node
        above, indent = lines_above(source, node), source.indent(node.lineno)
        start, end = source.line_start(node.lineno - len(above)), source.line_start(last_line(node) + 1)
        comment = source.text[source.end(node) : end].rstrip("\n")
        if effect in self._hoisted or (
            effect in self._emitter.moved_comments and effect not in self._standing
        ):
            above, comment = [], ""
        count = max((index + 1 for index, s in enumerate(statements) if s.is_hoisted), default=0)
        own = next(
            (s for s in statements[count:] if s.effect is effect), next(iter(statements[count:]), None)
        )
        new = "".join(self._lines(statement, indent) for statement in statements[:count])
        new += "".join(f"{line}\n" for line in above)
        new += "".join(f"{indent}{lost}\n" for lost in take(comments_in(source.text[start:end]), self._lost))
        new += "".join(self._lines(s, indent, comment if s is own else "") for s in statements[count:])
        new += f"{indent}pass\n" * needs_pass
        return start, end, new if source.text[start:end].endswith("\n") else new.rstrip("\n")

    def _lines(self, statement: Statement, indent: str, comment: str = "") -> str:
        above: list[str] = []
        if statement.is_hoisted and statement.effect:
            source, node = statement.effect.source, statement.effect.node
            above, comment = lines_above(source, node), comment_after(source, node)
        text = indent + statement.text(self._emitter.style, indent) + comment
        return "".join(f"{line}\n" for line in (*above, text))


def _has_own_lines(source: Source, node: ast.stmt) -> bool:
    before = source.text[source.line_start(node.lineno) : source.start(node)]
    after = (
        source.text[source.end(node) : source.line_start(last_line(node) + 1)].strip().lstrip(";").lstrip()
    )
    return not before.strip() and (not after or after.startswith("#"))


def _ended(text: str) -> str:
    return text if not text or text.endswith("\n") else text + "\n"
