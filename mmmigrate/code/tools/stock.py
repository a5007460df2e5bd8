"""Tells edited statements from stock ones, by fingerprints of every version that mmdet had."""

from __future__ import annotations

import ast
import hashlib
import json
import re
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, Iterator, Mapping, NamedTuple, Sequence

from mmmigrate.code.tools.as_settings import readings
from mmmigrate.code.tools.switches import Switch, Tests
from mmmigrate.python.module import chain_of, index_of

STOCK_TRAINING = Path(__file__).parents[2] / "knowledge/stock_training.json"
"""For each function, class and tool: its statements, and for each version a mask of those that it had."""
AT_IMPORT = "at import"
"""The entry for what the files of those functions and classes do beside defining them."""

_BLOCKS = ("body", "handlers", "orelse", "finalbody")
_SPELLING = (*_BLOCKS, "ctx", "kind", "type_comment", "annotation", "returns")
_TELLS = re.compile(r"print|(\w+\.)*(logger|logging|warnings|prog_bar)\.\w+")
_FORMATS = frozenset(
    """
    format join len str repr type basename sum numel nelement parameters named_parameters
    """.split()  # noqa: SIM905
)
# Devices and the texts of the log are no part of a result.
_BESIDE_THE_RESULT = re.compile(r"cfg\.(device|gpu_ids)|model\.CLASSES|meta|parser|group_gpus")


class Statement(NamedTuple):
    node: ast.AST
    fingerprint: str
    """Of its own text, and of the lines that it stands under."""
    under: str
    inner: list[Statement]


def _canonical(node: Any) -> Any:
    """The same on every Python, which `ast.dump` is not."""
    if isinstance(node, list):
        return [one for one in map(_canonical, node) if one != ["Constant", ["value", "''"]]]
    if not isinstance(node, ast.AST):
        return repr(node)
    if type(node).__name__ == "Index":
        return _canonical(getattr(node, "value", None))
    if type(node).__name__ == "ExtSlice":
        return ["Tuple", ["elts", _canonical(getattr(node, "dims", None))]]
    left_out = _SPELLING[len(_BLOCKS) :] if isinstance(node, ast.expr) else _SPELLING
    fields = sorted(pair for pair in ast.iter_fields(node) if pair[0] not in left_out)
    return [type(node).__name__, *([name, _canonical(one)] for name, one in fields if one not in (None, []))]


_READS_FLAGS = _canonical(ast.parse("args = parse_args()").body[0])


def spelling(node: ast.expr) -> str:
    """`cfg.data.train` for that, and for `cfg['data'].train[0]`."""
    if isinstance(node, ast.Subscript):
        key = getattr(index_of(node), "value", None)
        return spelling(node.value) + f".{key}" * isinstance(key, str)
    start, *attributes = chain_of(node)
    name = spelling(start) if isinstance(start, ast.Subscript) else getattr(start, "id", "")
    return ".".join([name, *(getattr(one, "attr", "") for one in attributes)])


def declares_flag(node: ast.AST) -> bool:
    call = node.value if isinstance(node, ast.Expr) else None
    return isinstance(call, ast.Call) and spelling(call.func).endswith(".add_argument")


def _only_reads(*nodes: ast.AST) -> bool:
    calls = (one for node in nodes for one in ast.walk(node) if isinstance(one, ast.Call))
    return all(spelling(one.func).rpartition(".")[2] in _FORMATS for one in calls)


def _is_idle(node: ast.AST) -> bool:
    """Whether a statement only imports, checks or tells, so that no result depends on it."""
    if isinstance(node, ast.Assign):
        names = [re.sub(r"^meta\..*", "meta", spelling(target)) for target in node.targets]
        return all(map(_BESIDE_THE_RESULT.fullmatch, names))
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call) and not declares_flag(node):
        call = node.value
        return bool(_TELLS.fullmatch(spelling(call.func))) and _only_reads(
            call.func, *call.args, *call.keywords
        )
    is_text = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    kinds = (ast.Import, ast.ImportFrom, ast.Pass, ast.Assert, ast.Raise)
    return is_text or declares_flag(node) or isinstance(node, kinds)


def outline(body: Sequence[ast.AST], under: str = "") -> list[Statement]:
    """The statements that count. A block with none of them does not count either."""
    found = []
    for node in (node for node in body if not _is_idle(node)):
        mark = hashlib.sha256(f"{under}{_canonical(node)}".encode("utf-8", "replace")).hexdigest()[:8]
        inner = [one for block in _BLOCKS for one in outline(getattr(node, block, ()), mark + block)]
        if inner or not hasattr(node, "body") or isinstance(node, ast.FunctionDef):
            found.append(Statement(node, mark, under, inner))
    return found


def at_import(tree: ast.Module) -> list[ast.stmt]:
    """The statements that do more than give something a name."""

    def only_names(node: ast.AST) -> bool:
        if isinstance(node, (ast.Try, ast.ExceptHandler)):  # An optional import.
            return all(
                only_names(one) or _is_idle(one) for part in _BLOCKS for one in getattr(node, part, ())
            )
        if isinstance(node, ast.Assign):
            return all(isinstance(target, ast.Name) for target in node.targets)
        return isinstance(node, (ast.FunctionDef, ast.ClassDef))

    return [node for node in tree.body if not only_names(node)]


def flattened(statements: Sequence[Statement]) -> Iterator[Statement]:
    for one in statements:
        yield one
        yield from flattened(one.inner)


@lru_cache(maxsize=None)
def _table() -> dict[str, dict[str, str]]:
    return dict(json.loads(STOCK_TRAINING.read_bytes()))


def is_training_code(name: str) -> bool:
    """Whether mmdet had a function or class of this name, whose work 3.x now does."""
    return name in _table()


@dataclass
class Comparison:
    stock: list[Statement] = field(default_factory=list)
    edits: list[Statement] = field(default_factory=list)
    """The outermost statements that no version had."""
    switches: list[Switch] = field(default_factory=list)
    """Each has been replaced by its usual branch."""
    settings: dict[str, Any] = field(default_factory=dict)
    """What every config needs, to do as the edits did that only wrote a setting into the code."""
    share: float = 0
    """The most that it has of any version's statements."""

    @property
    def is_whole(self) -> bool:
        return self.share == 1

    def names(self, context: type = ast.Load) -> set[str]:
        """The variables that the stock statements read, or with `ast.Store` those that they set."""
        parts = (part for one in self.stock for part in ast.iter_child_nodes(one.node))
        heads = (part for part in parts if not isinstance(part, (ast.stmt, ast.ExceptHandler)))
        return {name for head in heads for name in names_in(head, context)}


def names_in(node: ast.AST, context: type = ast.Load) -> set[str]:
    return {one.id for one in ast.walk(node) if isinstance(one, ast.Name) and isinstance(one.ctx, context)}


def compare(
    name: str,
    body: Sequence[ast.AST],
    under: str = "",
    flags: Mapping[str, object] | None = None,
    takes_settings: bool = False,
) -> Comparison:
    """`name` is that of the function or class that `body` holds, or `tools/train` or `tools/test`.

    `flags` has the defaults of those flags of a tool that cannot be given any more. `takes_settings` says
    that the caller can put `settings` into the configs.
    """
    entry, found, tests = _table()[name], Comparison(), Tests(name, body, flags or {})
    bits = {mark: 1 << index for index, mark in enumerate(entry["statements"].split())}

    def without_settings(edit: Statement) -> Statement:
        """The stock statement, if the edit only wrote settings into one."""
        for node, settings in readings(edit.node):
            for before in outline([node], edit.under):
                if before.fingerprint in bits:
                    edit = before._replace(node=edit.node)
                    found.settings.update(settings)
        return edit

    def visit(block: list[Statement], is_function: bool) -> None:
        pending = block[::-1]
        while pending:
            one = pending.pop()
            if takes_settings and one.fingerprint not in bits:
                one = without_settings(one)
            if one.fingerprint in bits:
                found.stock.append(one)
                visit(one.inner, isinstance(one.node, ast.FunctionDef))
            elif switch := tests.switch(one.node):
                found.switches.append(switch)
                pending += outline(switch.usual, one.under)[::-1]
            elif is_function and isinstance(one.node, ast.Return) and one.node.value is None:
                break
            elif _canonical(one.node) != _READS_FLAGS:
                found.edits.append(one)

    visit(outline(body, under), False)
    read = found.names().union(*(names_in(one.node) for one in found.edits))

    def is_unused(node: ast.AST) -> bool:
        """Whether it sets a variable that only switches and the log read."""
        if not (isinstance(node, ast.Assign) and all(isinstance(one, ast.Name) for one in node.targets)):
            return False
        is_idle = _only_reads(node.value) or tests.is_known(node.value)
        return is_idle and all(
            getattr(one, "id", "") in tests.variables.keys() - read for one in node.targets
        )

    # In a class, a variable is an attribute.
    found.edits = [one for one in found.edits if not (tests.has_config and is_unused(one.node))]
    present = sum({bits[one.fingerprint] for one in found.stock})
    masks = (int(mask, 16) for mask in entry["versions"].split())
    found.share = max(bin(mask & present).count("1") / bin(mask).count("1") if mask else 1 for mask in masks)
    return found
