"""A dataset class of the script gets METAINFO. Any other class that it registers needs a person."""

from __future__ import annotations

import ast

from mmmigrate.code.modules.port import add_metainfo
from mmmigrate.code.own_classes import own_datasets
from mmmigrate.code.script import Script, fixer
from mmmigrate.knowledge.scripts import MIDDLE_FORMAT_OVERRIDES

_MOVE_IT = "move the class to a module that the config names in `custom_imports`, and run `mmmigrate project`"


@fixer(since="3.0")
def fix(script: Script) -> None:
    datasets = own_datasets(script)
    for one in script.file.registrations:
        if one.definition and one.definition not in datasets:
            script.leave(one.definition, f"{one.name} is written for 2.x, and is not ported", _MOVE_IT)
    for node, base in datasets.items():
        for method in (member for member in node.body if isinstance(member, ast.FunctionDef)):
            if base != "CustomDataset" or method.name in MIDDLE_FORMAT_OVERRIDES:
                script.leave(method, f"3.x does not call `{method.name}` of a {base} as 2.x did", _MOVE_IT)
        if base != "CustomDataset":
            add_metainfo(script, node)
