"""How mmcv and mmengine lay a config over its `_base_`, and the inverse: what a child must say."""

from __future__ import annotations

from typing import Any, Iterator

from mmmigrate.findings import Code, Place
from mmmigrate.source.tree import ANYTHING, ConfigDict, Opaque, Origin, same, shallow, tag

BAD_BASE = Code("bad-base", "A `_base_` is missing, circular or cannot be merged.")

DELETE = "_delete_"
_ABSENT: Any = object()


def merge(child: ConfigDict, base: ConfigDict) -> ConfigDict:
    """`child` laid over `base`. The result shares containers with both."""
    merged = shallow(base)
    merged.origin = _over(child.origin, base.origin)
    for key, value in child.items():
        origin = _over(child.origin_of(key), base.origins.get(key))
        # mmcv leaves `_delete_` in the dict where the base has nothing to delete.
        is_over_base = isinstance(value, ConfigDict) and key in base and not value.pop(DELETE, False)
        if is_over_base and not isinstance(base[key], Opaque):
            if not isinstance(base[key], ConfigDict):
                raise BAD_BASE.refusal(
                    f"`{key}` is a dict here and not in the base, so mmcv cannot merge them",
                    child.place(key),
                    f"the base has a list: write all of its {len(base[key])} entries here, each in full"
                    if isinstance(base[key], list) and base[key] and "type" not in value
                    else f"add {DELETE}=True to this dict",
                )
            value = merge(value, base[key])
        merged[key] = tag(value, origin)
        if origin:
            merged.origins[key] = origin
    return merged


def unknown_merges(child: ConfigDict, base: ConfigDict) -> Iterator[tuple[str, Place | None]]:
    """The keys where mmcv may merge two dicts, of which one is known only when the config runs."""
    for key, value in child.items():
        old = base.get(key)
        if isinstance(value, ConfigDict) and not value.get(DELETE):
            if isinstance(old, Opaque):
                yield key, child.place(key)
            elif isinstance(old, ConfigDict):
                yield from unknown_merges(value, old)
        elif _may_be_dict(value) and (isinstance(old, ConfigDict) or _is_dict_at_times(old)):
            yield key, child.place(key)


def _is_dict_at_times(value: Any) -> bool:
    return isinstance(value, Opaque) and any(isinstance(example.value, dict) for example in value.examples)


def _may_be_dict(value: Any) -> bool:
    is_anything = isinstance(value, Opaque) and all(example in value.examples for example in ANYTHING)
    return is_anything or _is_dict_at_times(value)


def _over(origin: Origin | None, under: Origin | None) -> Origin | None:
    if origin is None or under is None:
        return origin or under
    return Origin(origin.source, origin.node, _over(origin.under, under))


def update_deeply(cfg: ConfigDict, changes: ConfigDict) -> None:
    """`update` as mmengine's ConfigDict does it."""
    for key, value in changes.items():
        if (
            isinstance(value, ConfigDict)
            and isinstance(cfg.get(key), ConfigDict)
            and not value.pop(DELETE, False)
        ):
            update_deeply(cfg[key], value)
        else:
            cfg[key] = value
            if key in changes.origins:
                cfg.origins[key] = changes.origins[key]


def difference(wanted: ConfigDict, base: ConfigDict, path: str) -> ConfigDict:
    """What the file at `path` must say for its merge with `base` to be `wanted`.

    That is all that its author wrote, and whatever differs from the base. `wanted` has every key of `base`.
    The result shares its values with `wanted`.
    """
    child = ConfigDict()
    for key, value in wanted.items():
        old = base.get(key, _ABSENT)
        if old is _ABSENT:
            child[key] = value
        elif not isinstance(value, ConfigDict):
            if not same(value, old) or _is_from(wanted.origin_of(key), path):
                child[key] = value
        elif isinstance(old, Opaque) and not _replaces(value, path):
            child[key] = value
        elif isinstance(old, ConfigDict) and old.keys() <= value.keys() and not _replaces(value, path):
            inner = difference(value, old, path)
            if inner or (not value and _is_from(wanted.origin_of(key), path)):
                child[key] = inner
        else:
            child[key] = shallow(value)
            child[key].put(DELETE, True, at=_after_own_delete(value))
    if len(child) > 1:
        child = ConfigDict({key: child[key] for key in _in_authors_order(child, wanted, path)})
    child.origin, child.origins = wanted.origin, wanted.origins
    return child


def _replaces(cfg: ConfigDict, path: str) -> bool:
    """Whether the author wrote `_delete_=True` here. Merging pops the key and leaves its origin."""
    return _is_from(cfg.origins.get(DELETE), path)


def _after_own_delete(cfg: ConfigDict) -> Any:
    """The key before which `_delete_` stands: as the author had it, else first."""
    written = cfg.origins.get(DELETE)
    keys = (key for key in cfg if not written or _position(cfg.origin_of(key)) > _position(written))
    return next(keys, None)


def _in_authors_order(keys: ConfigDict, cfg: ConfigDict, path: str) -> list[Any]:
    """The keys, those that `path` writes into this dict in its order rather than in the base's."""
    own = dict.fromkeys(key for key in keys if _is_from(cfg.origin_of(key), path))
    ordered = iter(sorted(own, key=lambda key: _position(cfg.origin_of(key))))
    return [next(ordered) if key in own else key for key in keys]


def _is_from(origin: Origin | None, path: str) -> bool:
    return origin is not None and origin.source.path == path


def _position(origin: Origin | None) -> tuple[int, int]:
    return (origin.node.lineno, origin.node.col_offset) if origin else (0, 0)
