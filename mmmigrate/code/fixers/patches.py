"""A script that changes a class or function of mmdet would now change another, or none in use."""

from __future__ import annotations

import ast

from mmmigrate.code.script import Script, fixer
from mmmigrate.python.module import Import
from mmmigrate.python.patches import patches


@fixer(since="3.0")
def fix(script: Script) -> None:
    for node, source, _ in patches(script.file, _is_stock):
        is_only_passed = isinstance(node, ast.Call) and not script.text_of(node).startswith("setattr")
        if (source is None or _is_stock(source)) and not is_only_passed:
            fix = "set it in the config, or do it in a module of `custom_imports` and run `mmmigrate project`"
            script.leave(node, "this changes mmdet or mmcv, and may have no effect on 3.x", fix)


def _is_stock(one: Import) -> bool:
    return not one.level and one.module.partition(".")[0] in ("mmdet", "mmcv")
