"""The mends that change the text of a module. Each keeps every line where it is.

In an environment they are made as a module is compiled, and its file stays as it is.
"""

from __future__ import annotations

import ast
import re
from typing import Callable, Iterable, Iterator, Tuple

Edit = Tuple[ast.expr, str]
"""An expression, and what replaces it. `{0}` stands for its old text."""
SourceMend = Callable[[ast.Module], Iterable[Edit]]

_FACTORIES = frozenset(
    "arange empty eye full linspace ones rand randint randn randperm tensor zeros".split()  # noqa: SIM905
) | {"from_numpy", "Tensor", "FloatTensor", "LongTensor"}
_VERSION = "mm(?:cv|det|engine)_version"
_MOVES = frozenset({"to", "cuda", "type_as", "numpy", "tolist"})
# The stock functions that do so, each with its tensor, and the one whose device that tensor should have.
_STOCK_FACTORIES = {("multiclass_nms", "labels"): "scores", ("assign", "points_range"): "points"}


def _name(node: ast.AST) -> str | None:
    return getattr(node, "id", None) or getattr(node, "attr", None)


def _made_on_cpu(value: ast.AST) -> ast.Call | None:
    """The call of torch that makes this value, if it names no device."""
    while isinstance(value, (ast.Call, ast.Attribute, ast.Subscript)):
        if isinstance(value, ast.Call) and _name(getattr(value.func, "value", value)) == "torch":
            has_device = any(keyword.arg in ("device", None) for keyword in value.keywords)
            return value if _name(value.func) in _FACTORIES and not has_device else None
        if _name(value) in _MOVES:
            return None
        value = value.func if isinstance(value, ast.Call) else value.value
    return None


def index_cpu_tensors_from_cpu(tree: ast.Module) -> Iterator[Edit]:
    """torch 1 took an index on the GPU for a tensor on the CPU. torch 2 refuses it."""
    for function in (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)):
        nodes = list(ast.walk(function))
        assigned = [(_name(one.targets[0]), one.value) for one in nodes if isinstance(one, ast.Assign)]
        on_cpu = {name: call for name, value in assigned if name and (call := _made_on_cpu(value))}
        for name, call in list(on_cpu.items()):
            if (like := _STOCK_FACTORIES.get((function.name, name))) and like in map(_name, nodes):
                yield call, f"{{0}}.to({like}.device)"
                del on_cpu[name]
        moved = {name for name, value in assigned if _MOVES.intersection(map(_name, ast.walk(value)))}
        loops = (one for one in nodes if isinstance(one, (ast.For, ast.comprehension)))
        counters = {_name(one.target) for one in loops if _name(getattr(one.iter, "func", one)) == "range"}
        for node in nodes:
            if isinstance(node, ast.Subscript) and getattr(node.value, "id", None) in on_cpu.keys() - moved:
                for index in _indices(node.slice):
                    if isinstance(index, ast.Compare):
                        yield index, "torch.as_tensor({0}).cpu()"
                    elif isinstance(index, ast.Name) and index.id not in counters:
                        yield index, "({0}.cpu() if isinstance({0}, torch.Tensor) else {0})"


def _indices(index: ast.AST) -> Iterator[ast.AST]:
    """What stands between the commas. Python 3.8 wraps that in nodes of its own."""
    if type(index).__name__ in ("Index", "ExtSlice", "Tuple"):
        for inner in ast.iter_child_nodes(index):
            yield from _indices(inner)
    else:
        yield index


def spare_output_of_relu(tree: ast.Module) -> Iterator[Edit]:
    """Old torch let `x += y` change what a ReLU had given. Today's needs that tensor for the gradient."""
    for function in (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)):
        statements = (one for one in ast.walk(function) if isinstance(one, (ast.Assign, ast.AugAssign)))
        from_layer: dict[str | None, bool] = {}
        for one in sorted(statements, key=lambda one: one.lineno) if "forward" in function.name else ():
            if isinstance(one, ast.Assign):
                callees = [node.func for node in ast.walk(one.value) if isinstance(node, ast.Call)]
                names = " ".join(_variable(callee) or "" for callee in callees)
                from_layer[_name(one.targets[0])] = bool(re.search("conv|relu|act", names))
            elif from_layer.get(_variable(one.target)) and not _has_slices(one.target):
                yield (
                    one.target,
                    "{0} = {0}.clone() if 'Relu' in str(getattr({0}, 'grad_fn', 0)) else {0}; {0}",
                )


def _variable(node: ast.AST) -> str | None:
    """Its name, or that of the list which it is an item of."""
    return _name(node.value if isinstance(node, ast.Subscript) else node)


def _has_slices(target: ast.expr) -> bool:
    return any(isinstance(one, (ast.Slice, ast.Tuple)) for one in ast.walk(target))


def give_convolutions_their_bias(tree: ast.Module) -> Iterator[Edit]:
    """A subclass of Conv2d called `conv2d_forward(x, weight)`, or from torch 1.5 to 1.7 `_conv_forward`."""
    own = {node.name for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)}
    for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call) and not node.keywords):
        holder = getattr(call.func, "value", call)
        is_inherited = _name(call.func) in {"conv2d_forward", "_conv_forward"} - own
        if (
            is_inherited
            and len(call.args) == 2
            and _name(getattr(holder, "func", holder)) in ("self", "super")
        ):
            yield call.func, "self._conv_forward"
            yield call.args[1], "{0}, self.bias"


def drop_version_assertions(tree: ast.Module) -> Iterator[Edit]:
    """Each toolbox asserts that mmcv, mmengine and mmdet are no newer than the last that its authors knew."""
    for node in tree.body:
        if isinstance(node, ast.Assert) and any(
            re.fullmatch(_VERSION, _name(one) or "") for one in ast.walk(node.test)
        ):
            yield node.test, "True"


def open_operators_to_any_device(tree: ast.Module) -> Iterator[Edit]:
    """The Python around a compiled operator refuses tensors that are not on a GPU."""
    for node in ast.walk(tree):
        branches = [*node.body, *node.orelse] if isinstance(node, ast.If) else []
        refusals = (_name(part) for one in branches if isinstance(one, ast.Raise) for part in ast.walk(one))
        if isinstance(node, ast.Assert) or (isinstance(node, ast.If) and "NotImplementedError" in refusals):
            found = (one for one in ast.walk(node.test) if isinstance(one, ast.Attribute))
            yield from ((one, "True") for one in found if one.attr == "is_cuda")


def choose_cpu_without_gpu(tree: ast.Module) -> Iterator[Edit]:
    """`device='cuda'`, `torch.cuda.FloatTensor`, and a rank that is divided by the number of GPUs."""
    for node in ast.walk(tree):
        values: list[ast.expr | None] = []
        if isinstance(node, (ast.keyword, ast.Assign)):
            name = node.arg if isinstance(node, ast.keyword) else _name(node.targets[0])
            values = [node.value] if name == "device" else []
        elif isinstance(node, ast.Call) and _name(node.func) == "device":
            values = [*node.args] if len(node.args) == 1 else []
        elif isinstance(node, ast.arguments):
            defaults = [*zip(node.args[::-1], node.defaults[::-1]), *zip(node.kwonlyargs, node.kw_defaults)]
            values = [value for one, value in defaults if one.arg == "device"]
        elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mod) and _name(node.right) == "num_gpus":
            yield node.right, "({0} or 1)"
        for one in [node.func, *node.args] if isinstance(node, ast.Call) else ():
            if isinstance(one, ast.Attribute) and one.attr.endswith("Tensor") and _name(one.value) == "cuda":
                yield one, f"({{0}} if torch.cuda.device_count() else torch.{one.attr})"
        for value in values:
            if isinstance(value, ast.Constant) and re.fullmatch(r"cuda(:\d+)?", str(value.value)):
                yield value, "({0} if __import__('torch').cuda.device_count() else 'cpu')"


SOURCE_MENDS: dict[SourceMend, str] = {
    index_cpu_tensors_from_cpu: r"\btorch\.",
    spare_output_of_relu: r"(?s)def \w*forward.*[-+*/]=",
    give_convolutions_their_bias: r"conv(2d)?_forward\(",
    drop_version_assertions: _VERSION,
    open_operators_to_any_device: r"_(ext|cuda)\.\w+\(|ext_module\.",
    choose_cpu_without_gpu: r"""['"]cuda|cuda\.\w+Tensor|% num_gpus""",
}
"""Each with a pattern for the modules that it is for."""


def mended(text: str, mends: Iterable[SourceMend] = SOURCE_MENDS) -> str:
    """Raises `SyntaxError` if `text` is not Python."""
    wanted = [mend for mend in mends if re.search(SOURCE_MENDS[mend], text)]
    if not wanted:
        return text
    tree, content = ast.parse(text), text.encode()
    starts = [0]
    for line in content.splitlines(keepends=True):
        starts.append(starts[-1] + len(line))
    # Before Python 3.12, the places of what stands inside an f-string are wrong.
    formatted = {
        part for node in ast.walk(tree) if isinstance(node, ast.JoinedStr) for part in ast.walk(node)
    }
    edits = {
        (
            starts[node.lineno - 1] + node.col_offset,
            starts[(node.end_lineno or 0) - 1] + (node.end_col_offset or 0),
        ): new
        for mend in wanted
        for node, new in mend(tree)
        if node not in formatted
    }
    free = len(content)
    for (start, end), new in sorted(edits.items(), reverse=True):
        if end <= free:
            old = content[start:end].decode()
            new = new.format(old) if "{0}" in new else f"({new}" + "\n" * old.count("\n") + ")"
            content, free = content[:start] + new.encode() + content[end:], start
    return content.decode()
