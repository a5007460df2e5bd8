"""Edits of `train_detector` that only write a setting into the code, so that the configs can take it over."""

from __future__ import annotations

import ast
import copy
from typing import Any, Iterator

_UNUSED = "find_unused_parameters"
_FROM_CONFIG = f"cfg.get('{_UNUSED}', False)"


def readings(node: ast.AST) -> Iterator[tuple[ast.AST, dict[str, Any]]]:
    """What a statement may have been before such an edit, each with the settings by their dotted keys."""
    if hasattr(node, "body"):
        return
    if isinstance(node, ast.Assign) and [getattr(one, "id", None) for one in node.targets] == [_UNUSED]:
        # It changes no result, so it can be on wherever it may have been.
        before = copy.copy(node)
        before.value = _parsed(_FROM_CONFIG)
        yield before, {_UNUSED: True}
    for stock in ([ast.keyword(_UNUSED, _parsed(_UNUSED))], []):
        changed = copy.deepcopy(node)
        settings: dict[str, Any] = {}
        for call in (one for one in ast.walk(changed) if isinstance(one, ast.Call)):
            is_evaluation = any(
                not one.arg and getattr(one.value, "id", "") == "eval_cfg" for one in call.keywords
            )
            kept = []
            for one in call.keywords:
                if one.arg == _UNUSED:
                    settings[_UNUSED] = True
                    kept += stock
                elif is_evaluation and one.arg and isinstance(one.value, ast.Constant):
                    settings[f"evaluation.{one.arg}"] = one.value.value
                else:
                    kept.append(one)
            call.keywords = kept
        if settings:
            yield changed, settings


def _parsed(text: str) -> ast.expr:
    return ast.parse(text, mode="eval").body
