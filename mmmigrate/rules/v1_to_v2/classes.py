"""The number of classes."""

from __future__ import annotations

from mmmigrate.inspect.class_counts import unedited_heads
from mmmigrate.inspect.classes import data_classes
from mmmigrate.rules.rule import Migration, rule
from mmmigrate.source.tree import ConfigDict, offset


@rule("num-classes", since="2.0")
def drop_background_class(config: ConfigDict, migration: Migration) -> None:
    """`num_classes` no longer counts the background."""
    if migration.model_is_v1:
        for head in unedited_heads(config, data_classes(migration.original)):
            if head["num_classes"] != 1:
                head["num_classes"] = offset(head["num_classes"], -1)
