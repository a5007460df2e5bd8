"""Settings of 2.x in a config of 3.x, which mmdet passes over without a word. No data is needed."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Iterator

from mmmigrate.findings import Code, Finding
from mmmigrate.knowledge.settings import V2_ONLY_SETTINGS
from mmmigrate.knowledge.successors import REPLACED_IN_V3, SPELLED_IN_V3
from mmmigrate.source.tree import ConfigDict, plain

if TYPE_CHECKING:
    from mmmigrate.source.read.config import Config

MIXED_RELEASES = Code("mixed-releases", "A config, or its bases, has settings of both 2.x and 3.x.")

# These change no result, or may be meant for the user's own scripts.
_HARMLESS = frozenset(
    """
    cudnn_benchmark opencv_num_threads mp_start_method dist_params workflow
    seed device gpus gpu_ids device_ids
    """.split()  # noqa: SIM905
)
IGNORED_BY_V3 = "this is a 3.x config, so mmdet ignores its 2.x settings"


def ignored_settings(config: Config) -> Iterator[Finding]:
    """For a config that is written for 3.x."""
    tree, names = config.tree, (V2_ONLY_SETTINGS - _HARMLESS) & config.unused
    # A dump has a helper such as `optimizer` twice: where it is defined, and where it is used.
    used = [tree.find("optim_wrapper.optimizer"), tree.find("train_cfg.max_epochs"), None]
    if old := [name for name, value in tree.items() if name in names and value not in used]:
        message = f"{IGNORED_BY_V3}: {', '.join(old)}"
        lines = [line for name in old for line in _spellings(tree, name)]
        fix = "\n".join([*lines, "or migrate the config as it was for 2.x, with its old bases"])
        yield MIXED_RELEASES.error(message, tree.place(old[0]), fix)


def _spellings(tree: ConfigDict, name: str) -> Iterator[str]:
    inner = [f"{name}.{key}" for key in tree.dict_at(name) or ()]
    spelled = [path for path in (name, *inner) if path in SPELLED_IN_V3]
    for path in spelled:
        yield f"for `{path}`, write {SPELLED_IN_V3[path].format(_text(tree.find(path)))}"
    if name not in spelled and (not spelled or set(inner) - {*spelled, f"{name}.type"}):
        rest = "the rest of " * bool(spelled)
        yield f"for {rest}`{name}`, use {REPLACED_IN_V3.get(name, f'what `mmmigrate rules {name}` shows')}"


def _text(value: Any) -> str:
    return repr(plain(value))
