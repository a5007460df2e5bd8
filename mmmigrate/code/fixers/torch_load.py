"""Today's `torch.load` refuses most checkpoints of 2.x. The helper reads them, and runs no code from them."""

from __future__ import annotations

from mmmigrate.code.modules.new_torch import plain_loads
from mmmigrate.code.script import Script, fixer


@fixer(since="3.5")
def fix(script: Script) -> None:
    for node in plain_loads(script.file):
        script.replace(node, script.helper("safe_load", node))
