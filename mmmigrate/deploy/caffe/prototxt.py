"""Reads the layers of a prototxt that run at test time."""

from __future__ import annotations

import json
import os
import re
from typing import Any, NamedTuple

from mmmigrate.deploy.protos import new_message
from mmmigrate.files import read_bytes
from mmmigrate.findings import TOO_LARGE, Code, PathLike, Place

BAD_PROTOTXT = Code("bad-prototxt", "A prototxt is malformed, or is not a network that can be filled.")

MAX_PROTOTXT = 8 * 2**20
_TEST = 1
_LAYER_START = re.compile(r"""#.*|"[^"\n]*"|'[^'\n]*'|\b(layer)\s*:?\s*[{<]""")


class Layer(NamedTuple):
    message: Any
    at: Place


def read_prototxt(path: PathLike) -> tuple[Any, list[Layer]]:
    """The network's message, and its layers with their places."""
    name, content = os.fspath(path), read_bytes(path, MAX_PROTOTXT)
    text = re.sub(r"\r\n?", "\n", content.decode(json.detect_encoding(content), "replace"))
    if "\0" in text:
        raise BAD_PROTOTXT.refusal(
            "this is a binary file, not a prototxt", name, "name the network's text file"
        )
    net = _parse(text, name)
    if net.layers:
        fix = "convert it with Caffe's upgrade_net_proto_text"
        raise BAD_PROTOTXT.refusal(
            "this network is in Caffe's old form, with `layers` for `layer`", name, fix
        )
    if not net.layer:
        raise BAD_PROTOTXT.refusal("this file has no `layer`, so it is not a Caffe network", name)
    lines, line, counted = [], 1, 0
    for match in _LAYER_START.finditer(text):
        if match[1]:
            line, counted = line + text.count("\n", counted, match.start()), match.start()
            lines.append(line)
    is_placed = len(lines) == len(net.layer)
    layers = [Layer(layer, Place(name, lines[n] if is_placed else None)) for n, layer in enumerate(net.layer)]
    return net, [layer for layer in layers if _runs_at_test_time(layer.message)]


def _parse(text: str, name: str) -> Any:
    net = new_message("Net")
    from google.protobuf import text_format

    try:
        # Each fork of Caffe has fields of its own.
        return text_format.Parse(text, net, allow_unknown_field=True)
    except text_format.ParseError as error:
        cause = re.sub(r"""^\d+:\d+ : (['"].*['"]: )?""", "", str(error))[:200]
        raise BAD_PROTOTXT.refusal(
            f"this is not a valid prototxt: {cause}", Place(name, error.GetLine())
        ) from None
    except RecursionError:
        raise TOO_LARGE.refusal("the prototxt is nested too deeply to parse", name) from None
    except (ValueError, TypeError) as error:
        raise BAD_PROTOTXT.refusal(f"this is not a valid prototxt: {str(error)[:200]}", name) from None


def _runs_at_test_time(layer: Any) -> bool:
    if layer.include:
        return any(not rule.HasField("phase") or rule.phase == _TEST for rule in layer.include)
    return not any(rule.HasField("phase") and rule.phase == _TEST for rule in layer.exclude)
