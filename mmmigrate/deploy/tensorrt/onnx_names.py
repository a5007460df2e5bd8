"""The names of an ONNX model's tensors."""

from __future__ import annotations

from mmmigrate.deploy.protos import new_message
from mmmigrate.findings import Code, PathLike

NOT_ONNX = Code("not-onnx", "The file to compare a cache with is neither a cache nor an ONNX model.")

MAX_ONNX = 2**31


def tensor_names(content: bytes, path: PathLike) -> dict[str, bool]:
    """Each name, and whether it needs a scale: constants and computed shapes do not."""
    model = new_message("OnnxModel")
    from google.protobuf.message import DecodeError

    try:
        model.ParseFromString(content)
    except DecodeError:
        model.Clear()
    if not model.graph.node:
        raise NOT_ONNX.refusal("this is neither a calibration cache nor a whole ONNX model", path)
    names = {value.name: True for value in model.graph.input}
    names.update((tensor.name, False) for tensor in model.graph.initializer)
    for node in model.graph.node:
        varies = node.op_type not in (b"Shape", b"Size") and any(names.get(name) for name in node.input)
        names.update((name, varies) for name in node.output if name)
    return {name.decode("utf-8", "surrogateescape"): varies for name, varies in names.items()}
