"""Write the table of the mmdet that this Python has installed: mmmigrate/knowledge/stock_*.json.

The table holds every type that a config can name, with the arguments that it takes and needs. That of the
fork holds only what differs from 3.3, with null for a type that is gone.
Run it with the Python of each real stack, the fork's last.
"""

import ast
import importlib
import inspect
import json
import pkgutil
import sys
import textwrap
from pathlib import Path

KNOWLEDGE = Path(__file__).resolve().parent.parent / "mmmigrate/knowledge"
LIBRARIES = ("mmdet", "mmcv", "mmengine")
# Configs name these without a registry: they are looked up in mmcv.ops.
ROI_LAYERS = (
    "RoIAlign RoIPool PrRoIPool SimpleRoIAlign DeformRoIPool DeformRoIPoolPack ModulatedDeformRoIPoolPack"
)
NMS_FUNCTIONS = "nms soft_nms nms_match"
# build_dataset of 2.x picks the arguments of these out of their dicts.
V2_WRAPPERS = "ConcatDataset RepeatDataset ClassBalancedDataset"


def registered():
    """Each name and the class or function behind it. One name can be in several registries."""
    import mmcv.ops
    import mmdet

    for package in pkgutil.iter_modules(mmdet.__path__):
        if package.ispkg and package.name not in ("configs", "testing"):
            importlib.import_module(f"mmdet.{package.name}")
    if mmdet.__version__ >= "3":
        importlib.import_module("mmengine.runner")
    registries = {
        id(value): value
        for name, module in list(sys.modules.items())
        if name.split(".")[0] in LIBRARIES
        for value in vars(module).values()
        if type(value).__name__ == "Registry"
    }.values()
    for registry in registries:
        children = getattr(registry, "children", {}).values()
        for name, target in registry.module_dict.items():
            if not any(name in child.module_dict for child in children):
                yield name, target
    for name in f"{ROI_LAYERS} {NMS_FUNCTIONS}".split():
        yield name, getattr(mmcv.ops, name)


def old_names(function):
    """The names that mmcv's `deprecated_api_warning` still translates."""
    if not hasattr(function, "__wrapped__"):
        return set()
    return set(inspect.getclosurevars(function).nonlocals.get("name_dict", ()))


def describe(target, start=0):
    """The arguments of `target`, following `**kwargs` up through the base classes from `start` on."""
    owner = None
    function = target
    if inspect.isclass(target):
        owner = next(cls for cls in target.__mro__[start:] if "__init__" in vars(cls))
        function = owner.__init__
    if owner is object:
        return dict(takes=[], needs=[], old=[], others="refused")
    if (owner or target).__module__.split(".")[0] not in LIBRARIES:
        # What torch's classes take depends on its release.
        return dict(takes=[], needs=[], old=[], others="unknown")
    parameters = list(inspect.signature(function).parameters.values())[owner is not None :]
    named = [p for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
    entry = dict(
        takes=[p.name for p in named],
        needs=[p.name for p in named if p.default is p.empty],
        old=sorted(old_names(function)),
        others="refused",
    )
    rest = next((p.name for p in parameters if p.kind is p.VAR_KEYWORD), None)
    if rest:
        follow(target, owner, function, rest, entry)
    return entry


def follow(target, owner, function, rest, entry):
    """Add to `entry` what `function` does with its `**rest`."""
    tree = ast.parse(textwrap.dedent(inspect.getsource(function)))
    parents = {child: node for node in ast.walk(tree) for child in ast.iter_child_nodes(node)}
    fates, supplied, inherited = set(), set(), []
    for use in (node for node in ast.walk(tree) if isinstance(node, ast.Name) and node.id == rest):
        parent = parents[use]
        key = literal_key(parent, parents[parent])
        start = base_index(target, owner, parents[parent]) if isinstance(parent, ast.keyword) else None
        if key:
            entry["takes"].append(key)
            supplied.add(key)
        elif start is not None and parent.arg is None:
            call, base = parents[parent], describe(target, start)
            count = sum(not isinstance(a, ast.Starred) and getattr(a, "id", "") != "self" for a in call.args)
            fixed = {*base["takes"][:count], *(keyword.arg for keyword in call.keywords)}
            entry["takes"] += [name for name in base["takes"] if name not in fixed]
            entry["old"] += base["old"]
            inherited += [name for name in base["needs"] if name not in fixed]
            fates.add(base["others"])
        else:
            fates.add("unknown")
    entry["others"] = next((fate for fate in ("unknown", "refused") if fate in fates), "ignored")
    if entry["others"] != "unknown":
        entry["needs"] += [name for name in inherited if name not in supplied]


def literal_key(parent, grandparent):
    """The 'x' of `kwargs['x']`, `'x' in kwargs`, `kwargs.get('x')` and the like."""
    key = None
    if isinstance(parent, ast.Subscript):
        key = parent.slice
    elif isinstance(parent, ast.Compare):
        key = parent.left
    elif isinstance(parent, ast.Attribute) and parent.attr in ("get", "pop", "setdefault"):
        key = grandparent.args[0]
    return key.value if isinstance(key, ast.Constant) else None


def base_index(target, owner, call):
    """Where in the method order of `target` this call finds its `__init__`, if it calls one."""
    if owner is None or getattr(call.func, "attr", None) != "__init__":
        return None
    names = [cls.__name__ for cls in target.__mro__]
    receiver = call.func.value
    if isinstance(receiver, ast.Name):
        return names.index(receiver.id)
    return names.index(receiver.args[0].id) + 1 if receiver.args else target.__mro__.index(owner) + 1


def join(entries):
    """One entry that accepts whatever any of these does."""
    fates = {entry["others"] for entry in entries}
    joined = dict(
        takes=set().union(*(entry["takes"] for entry in entries)),
        needs=set.intersection(*(set(entry["needs"]) for entry in entries)),
        old=set().union(*(entry["old"] for entry in entries)),
    )
    words = {key: " ".join(sorted(names)) for key, names in joined.items() if names}
    return dict(words, others=next(fate for fate in ("unknown", "ignored", "refused") if fate in fates))


def table_path():
    import mmdet

    major, minor = map(int, mmdet.__version__.split(".")[:2])
    return KNOWLEDGE / ("stock_fork.json" if (major, minor) > (3, 3) else f"stock_v{major}.json")


def differences(table):
    upstream = json.loads((KNOWLEDGE / "stock_v3.json").read_text(encoding="utf-8"))["components"]
    return {name: table.get(name) for name in {*table, *upstream} if table.get(name) != upstream.get(name)}


def table_text():
    import mmdet

    entries = {}
    for name, target in registered():
        entries.setdefault(name, []).append(describe(target))
    if mmdet.__version__ < "3":
        for name in V2_WRAPPERS.split():
            entries[name][0]["others"] = "unknown"
    else:
        entries["BaseReID"][0]["others"] = "unknown"  # Its base class is mmpretrain's, or else `object`.
    table = {name: join(found) for name, found in entries.items()}
    if table_path().stem == "stock_fork":
        table = differences(table)
    rows = ",\n".join(f"{json.dumps(name)}: {json.dumps(table[name])}" for name in sorted(table))
    return f'{{"format": 1, "mmdet": "{mmdet.__version__}", "components": {{\n{rows}\n}}}}\n'


if __name__ == "__main__":
    table_path().write_text(table_text(), encoding="utf-8")
    print(table_path())
