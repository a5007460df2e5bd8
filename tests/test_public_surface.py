"""All that was released still exists. Add to released.json with `python -m tests.test_public_surface`."""

import argparse
import ast
import dataclasses
import inspect
import json
import sys
from pathlib import Path

import mmmigrate
from mmmigrate import cli
from scripts.generated import finding_codes

RELEASED = Path(__file__).with_name("released.json")


def _flags(parser, command):
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for name, inner in action.choices.items():
                yield from _flags(inner, f"{command} {name}")
        for flag in action.option_strings:
            yield f"{command} {flag}"
            yield from (f"{command} {flag} {choice}" for choice in action.choices or ())


def _function(name, function):
    signature = inspect.signature(function)
    for index, one in enumerate(signature.parameters.values()):
        position = "" if one.kind is one.KEYWORD_ONLY else f"{index}: "
        yield f"{name}({position}{one.name}{'' if one.default is one.empty else f'={one.default!r}'})"
    result = getattr(sys.modules[function.__module__], signature.return_annotation.strip("]").split("[")[-1])
    yield from (f"{name}().{field.name}" for field in dataclasses.fields(result))


def _script_helpers():
    """They are read from the source, since importing them needs mmdet."""
    module = ast.parse(Path(mmmigrate.__file__).with_name("scripting.py").read_text())
    (listed,) = (node.value for node in module.body if isinstance(node, ast.Assign))
    return (f"mmmigrate.scripting.{name}" for name in ast.literal_eval(listed))


def surface():
    names = {f"code {name}" for name, _ in finding_codes()} | {f"rule {r.id}" for r in mmmigrate.list_rules()}
    names.update(f"Finding.{field.name}" for field in dataclasses.fields(mmmigrate.Finding))
    for command in cli.COMMANDS:
        names.update(_flags(cli._parser([command]), "mmmigrate"))
    for name in mmmigrate.__all__:
        names.add(name)
        if inspect.isfunction(getattr(mmmigrate, name)):
            names.update(_function(name, getattr(mmmigrate, name)))
    return names | set(_script_helpers())


def test_nothing_released_is_gone():
    assert sorted(set(json.loads(RELEASED.read_text())) - surface()) == []


def test_the_marker_of_the_first_release_is_believed(tmp_path):
    head = "dict(type='FCOSHead', num_classes=5)"
    text = f"# Migrated to MMDetection 2.28 by mmmigrate.\nmodel = dict(type='FCOS', bbox_head={head})\n"
    (tmp_path / "c.py").write_text(text)
    assert "num_classes=5" in mmmigrate.migrate_config(tmp_path / "c.py", source="1.0").text


if __name__ == "__main__":
    known = json.loads(RELEASED.read_text()) if RELEASED.exists() else []
    RELEASED.write_text(json.dumps(sorted({*known, *surface()}), indent=0) + "\n")
