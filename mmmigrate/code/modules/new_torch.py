"""What torch 2 no longer does for code that was written for torch 1."""

from __future__ import annotations

import ast
import re
from pathlib import Path
from typing import Iterable

from mmmigrate.python.editor import Editor
from mmmigrate.python.module import PythonFile
from mmmigrate.runtime.mends.source import (
    SOURCE_MENDS,
    SourceMend,
    drop_version_assertions,
    give_convolutions_their_bias,
    index_cpu_tensors_from_cpu,
    spare_output_of_relu,
)

SAFE_LOAD = Path(__file__).parents[2] / "runtime" / "safe_load.py"
"""A moved project gets a copy, so that its modules need no mmmigrate."""

# A fork has hundreds of files, so each mend looks only at those with a line that it could be for.
_MENDS: dict[SourceMend, str] = {
    index_cpu_tensors_from_cpu: r"torch\.(arange|e|full|linspace|ones|rand|tensor|zeros|from_n|\w*Tensor\()",
    spare_output_of_relu: r"[-+*/]=",
    give_convolutions_their_bias: SOURCE_MENDS[give_convolutions_their_bias],
    drop_version_assertions: r"(?m)^assert",
}


def plain_loads(file: PythonFile) -> list[ast.expr]:
    """Each `torch.load` that does not say how to read. torch now refuses most checkpoints of 2.x there."""
    loads = [use.nodes[-1] for use in file.uses if use.names[-1] == "torch.load"]
    keywords = ((node, getattr(file.scopes.parents[node], "keywords", ())) for node in loads)
    return [
        node
        for node, given in keywords
        if not any(one.arg in ("weights_only", "pickle_module") for one in given)
    ]


def mend(edits: Editor, safe_load: str | None, more: Iterable[SourceMend] = ()) -> None:
    """`safe_load` is the module that has that function, if the target's torch needs it."""
    file, mends = edits.file, {**_MENDS, **{one: SOURCE_MENDS[one] for one in more}}
    for one in (one for one, pattern in mends.items() if re.search(pattern, file.text)):
        for node, template in one(file.tree):
            edits.replace(node, template.format(edits.current(node)))
    for node in plain_loads(file) if safe_load else ():
        edits.replace(node, "safe_load")
        outermost = [node, *file.scopes.ancestors(node)][-2]
        edits.add_before(outermost, f"from {safe_load} import safe_load")
