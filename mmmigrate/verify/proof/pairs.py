"""Which configs are proved, and which old config each is held against."""

from __future__ import annotations

import contextlib
import os
from pathlib import Path
from typing import Iterator, NamedTuple

from mmmigrate.config.gather import looks_like_config
from mmmigrate.files import CANNOT_READ
from mmmigrate.findings import BAD_OPTION, MigrateError
from mmmigrate.inspect.own_types import is_carried, named_types
from mmmigrate.knowledge.components import is_stock
from mmmigrate.runtime.models import CANNOT_BUILD
from mmmigrate.source.marker import marked_release
from mmmigrate.source.read.config import Config, ConfigReader
from mmmigrate.source.tree import ConfigDict, as_list

_MOVED = "MIGRATION.md"


class Pair(NamedTuple):
    name: str
    """From the working folder."""
    new: Config
    old: Path
    old_tree: ConfigDict | None
    """None if it can only be read in the old install, as when its base is a stock one."""


class Layout(NamedTuple):
    new_root: Path
    old_root: Path
    below: Path
    """The working folder, from either root."""
    old_config: Path | None
    """If only one is given in place of a project."""


def find_layout(against: Path) -> Layout:
    here = Path.cwd()
    if not against.exists():
        raise CANNOT_READ.refusal(
            "there is no such folder or config", against, "name the old project's folder"
        )
    if against.is_file():
        return Layout(here, here, Path(), against.resolve())
    root = next((folder for folder in (here, *here.parents) if (folder / _MOVED).is_file()), here)
    if against.resolve() == root:
        fix = "run this in the output of `mmmigrate project`, and name the old project"
        raise BAD_OPTION.refusal("--against names the project that this runs in", against, fix)
    if not (against / here.relative_to(root)).is_dir():
        raise CANNOT_READ.refusal(
            f"the old project has no folder {here.relative_to(root)}", against, f"run this in {root}"
        )
    return Layout(root, against.resolve(), here.relative_to(root), None)


def named_pair(layout: Layout, config: Path) -> Pair:
    reader = ConfigReader()
    new, path = reader.read(os.fspath(config)), Path(os.path.abspath(config))
    if "model" not in new.tree and not new.is_lazy:
        raise CANNOT_BUILD.refusal("this config has no `model`", config)
    if layout.old_config == path.resolve():
        raise BAD_OPTION.refusal(
            "--against names the config that is to be proved", config, "name the old config"
        )
    if layout.old_config:
        return Pair(os.fspath(config), new, layout.old_config, reader.read(os.fspath(layout.old_config)).tree)
    if layout.new_root not in path.parents:
        fix = "run this in the moved project, or give the old config as --against"
        raise BAD_OPTION.refusal("this config is outside the folder that the proof runs in", config, fix)
    old = layout.old_root / path.relative_to(layout.new_root)
    if not old.is_file():
        fix = "give the old config as --against, or put it at that path"
        raise CANNOT_READ.refusal(f"the old project has no {path.relative_to(layout.new_root)}", config, fix)
    return Pair(os.fspath(config), new, old, _tree_of(reader, old))


def _tree_of(reader: ConfigReader, path: Path) -> ConfigDict | None:
    try:
        return reader.read(os.fspath(path)).tree
    except MigrateError:
        return None


def covering_pairs(layout: Layout) -> tuple[list[Pair], list[str]]:
    """Few configs that between them name all the own code, and the names of the others."""
    if layout.old_config:
        raise BAD_OPTION.refusal("--against names one config", fix="name the migrated config too")
    pairs = list(_every_pair(layout))
    if not pairs:
        message = f"no migrated config here has a counterpart in {layout.old_root}"
        raise CANNOT_READ.refusal(message, layout.new_root, "run this in the output of `mmmigrate project`")
    own = {pair.name: _own_code(pair) for pair in pairs}
    wanted, chosen = set().union(*own.values()), []  # type: ignore[var-annotated]
    while wanted or not chosen:
        chosen.append(max(pairs, key=lambda pair: len(own[pair.name] & wanted)))
        wanted -= own[chosen[-1].name]
    return chosen, [pair.name for pair in pairs if all(pair is not one for one in chosen)]


def _every_pair(layout: Layout) -> Iterator[Pair]:
    reader = ConfigReader()
    for folder, inner, names in os.walk(Path.cwd()):
        inner[:] = sorted(
            name for name in inner if not name.startswith((".", "_base_")) and name != "work_dirs"
        )
        for path in (Path(folder, name) for name in sorted(names) if name.endswith(".py")):
            old = layout.old_root / path.relative_to(layout.new_root)
            content = path.read_bytes() if old.is_file() and path.is_file() else b""
            if looks_like_config(content) and marked_release(content.decode("utf-8", "replace")):
                with contextlib.suppress(MigrateError):
                    name = os.path.relpath(path)
                    new = reader.read(name)
                    if (
                        "model" in new.tree
                        and {"data", "test_dataloader", "val_dataloader"} & new.tree.keys()
                    ):
                        yield Pair(name, new, old, _tree_of(reader, old))


def _own_code(pair: Pair) -> set[str]:
    """Its own types and modules. What is carried may be edited, so there a stock name counts too."""
    tree = pair.old_tree or pair.new.tree
    own = {one.name for one in named_types(tree) if not is_stock(one.name.rpartition(".")[2])}
    own |= {f"carried {one.kind}" for one in named_types(pair.new.tree) if is_carried(one.cfg)}
    return own | {f"import {name}" for name in as_list(tree.find("custom_imports.imports"))}
