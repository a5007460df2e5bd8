"""The optimizer's own arguments."""

from __future__ import annotations

from mmmigrate.inspect.misplaced import leftovers
from mmmigrate.knowledge.parameters import OPTIMIZER_ARGUMENTS
from mmmigrate.rules.audit_types import UNKNOWN_ARGUMENT, inherited_arguments
from mmmigrate.rules.rule import Migration, rule
from mmmigrate.source.tree import ConfigDict

_FOR_THE_BUILDER = ("type", "constructor", "paramwise_cfg", "paramwise_options")


@rule("optimizer-arguments", since="2.0")
def check_optimizer_arguments(config: ConfigDict, migration: Migration) -> None:
    """An optimizer refuses the arguments of another, as when a child changes only its base's `type`."""
    optimizer = config.dict_at("optimizer") or ConfigDict()
    takes = OPTIMIZER_ARGUMENTS.get(optimizer.type or "")
    if takes is None or optimizer.get("constructor") not in (None, "DefaultOptimizerConstructor"):
        return
    refused = [key for key in optimizer if key not in (*takes, *_FOR_THE_BUILDER)]
    left = leftovers(optimizer, refused)
    if left:
        migration.report(inherited_arguments(left))
    for key in (key for key in refused if not left or key not in left.keys):
        message = f"{optimizer.type} does not take `{key}`, and raises a TypeError"
        migration.report(UNKNOWN_ARGUMENT.error(message, optimizer.place(key), "remove it"))
