"""The datasets that a script defines."""

from __future__ import annotations

import ast

from mmmigrate.code.script import Script
from mmmigrate.knowledge.datasets import DATASETS


def own_datasets(script: Script) -> dict[ast.ClassDef, str]:
    """Each class with the one dataset of mmdet that it inherits from."""
    classes = (node for node in script.parents if isinstance(node, ast.ClassDef) and len(node.bases) == 1)
    found = (node for node in classes if script.names(node.bases[0], *DATASETS))
    return {node: script.imported[node.bases[0]].rpartition(".")[2] for node in found}
