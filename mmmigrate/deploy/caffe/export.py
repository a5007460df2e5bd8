"""Reports a pairing, and writes the caffemodel and the table."""

from __future__ import annotations

import math
import os
import struct
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from typing import Any, Iterable

from mmmigrate.deploy.caffe.pairing import BY_ORDER
from mmmigrate.deploy.caffe.plan import NORM_DIFFERS, ORDER_ALONE, UNUSED_TENSORS, CaffePlan, plan_export
from mmmigrate.deploy.caffe.shapes import is_scalar
from mmmigrate.deploy.caffe.table import as_json, table_text
from mmmigrate.deploy.protos import new_message
from mmmigrate.files import refuse_overwriting, write_files
from mmmigrate.findings import BAD_OPTION, TOO_LARGE, Finding, MigrateError, PathLike
from mmmigrate.weights import tensors
from mmmigrate.weights.formats import NOT_A_CHECKPOINT
from mmmigrate.weights.match import COUNTER
from mmmigrate.weights.read import is_key_list, read_state_info
from mmmigrate.weights.report import WeightsReport
from mmmigrate.weights.state import find_state

MAX_VALUES = 2**29 - 2**20
"""protobuf holds 2 GiB."""


@dataclass(frozen=True)
class CaffeReport(WeightsReport):
    """The model's keys are blobs, written as `layer[number]`."""

    pairs: dict[str, Any]
    """As in a saved table."""
    by_order_alone: tuple[str, ...]


def check_caffe_options(prototxt: PathLike | None, own: Iterable[object], others: Iterable[object]) -> None:
    if prototxt is None and any(option is not None for option in own):
        raise BAD_OPTION.refusal("--table, --save-table and --eps need --prototxt")
    if prototxt is not None and any(option is not None for option in others):
        fix = "convert the checkpoint first, then export the result"
        raise BAD_OPTION.refusal("--prototxt does not go with another target, --from or --rename", fix=fix)


def export_to_caffe(
    checkpoint: PathLike,
    prototxt: PathLike,
    output: PathLike | None,
    table: PathLike | None,
    save_table: PathLike | None,
    eps: float | None,
) -> CaffeReport:
    """With no `output`, a pairing that does not fit is reported and saved too, so that it can be mended."""
    if eps is not None and not 0 < eps < math.inf:
        raise BAD_OPTION.refusal(f"eps must be a positive number, not {eps:g}")
    outputs = [os.fspath(path) for path in (output, save_table) if path is not None]
    refuse_overwriting(outputs, [path for path in (checkpoint, prototxt, table) if path is not None])
    if len(set(map(os.path.realpath, outputs))) < len(outputs):
        raise BAD_OPTION.refusal("the caffemodel and the table cannot be the same file", output)
    plan = plan_export(read_state_info(checkpoint), prototxt, table, eps)
    report, files = _report(plan, in_full=output is None), {}
    if output is not None:
        for finding in plan.findings:
            if finding.severity == "error":
                raise MigrateError(finding)
        files[os.fspath(output)] = _caffemodel(plan, checkpoint)
    if save_table is not None:
        files[os.fspath(save_table)] = table_text(report.pairs, report.by_order_alone)
    write_files(files, keep_links=False)
    return report if output is None else replace(report, findings=tuple(map(_as_written, report.findings)))


def _as_written(finding: Finding) -> Finding:
    """The file can be tried, but nothing shows yet that it computes what the model did."""
    is_doubt = finding.code in (NORM_DIFFERS.name, ORDER_ALONE.name, UNUSED_TENSORS.name)
    return replace(finding, severity="error") if is_doubt else finding


def _caffemodel(plan: CaffePlan, checkpoint: PathLike) -> bytes:
    if is_key_list(checkpoint):
        raise NOT_A_CHECKPOINT.refusal("this is JSON, with no tensors to convert", checkpoint)
    if sum(math.prod(plan.info.shapes[key] or ()) for key in plan.keys.values()) > MAX_VALUES:
        raise TOO_LARGE.refusal("these weights are more than the 2 GiB that a caffemodel holds", checkpoint)
    state, net = find_state(tensors.load(checkpoint))[1], new_message("Net")
    for slot in (slot for slot in plan.slots if slot in plan.bases):
        for source, _ in slot.layers:
            layer = net.layer.add(name=source.name, type=source.type, bottom=source.bottom, top=source.top)
            for blob, dims in slot.needs.values():
                if blob.layer == source.name:
                    _add_blob(layer, source, state[plan.keys[blob]], len(dims))
            if source.type == "BatchNorm":
                # Caffe divides the mean and the variance by this.
                layer.blobs.add(data=struct.pack("<f", 1)).shape.dim.append(1)
    return bytes(net.SerializeToString())


def _add_blob(layer: Any, source: Any, tensor: Any, axes: int) -> None:
    tensor = tensor.dequantize() if tensor.is_quantized else tensor.float()
    tensor = tensor.reshape((*tensor.shape, 1, 1)[:axes])
    if axes == 2 and source.inner_product_param.transpose:
        tensor = tensor.t()
    blob = layer.blobs.add(data=_float_bytes(tensor))
    if not is_scalar(source):
        blob.shape.dim.extend(tensor.shape)


def _float_bytes(tensor: Any) -> bytes:
    try:
        return bytes(tensor.numpy().astype("<f4", copy=False).tobytes())
    except RuntimeError:  # numpy is absent, or too new for this torch.
        return struct.pack(f"<{tensor.numel()}f", *tensor.flatten().tolist())


def _report(plan: CaffePlan, in_full: bool) -> CaffeReport:
    places = defaultdict(list)
    for blob, key in {**plan.keys, **plan.misfits}.items():
        places[key].append(blob)
    keys, blobs = plan.info.shapes, [blob for slot in plan.slots for blob, _ in slot.needs.values()]
    rules = Counter(basis for slot, basis in plan.bases.items() for _ in plan.keys_of(slot))
    counters = tuple(key for key in keys if key.endswith(COUNTER))
    lines = [f"{plan.info.name}: {len(keys)} keys", *(_rows(plan) if in_full else ())]
    counts = {f"paired {basis}": count for basis, count in rules.items()}
    counts.update({f"not needed: {COUNTER}": len(counters), "not in the network": len(plan.unused)})
    lines += [f"{count:6}  {what}" for what, count in counts.items() if count]
    lines.append(f"{len(plan.keys)} of the network's {len(blobs)} blobs are filled")
    return CaffeReport(
        loaded={str(blob): key for blob, key in plan.keys.items()},
        mismatched={str(blob): key for blob, key in plan.misfits.items()},
        ignored=counters,
        unexpected=tuple(plan.unused),
        missing=tuple(str(blob) for blob in blobs if blob not in plan.keys and blob not in plan.misfits),
        rules=dict(rules),
        summary="\n".join(lines),
        findings=tuple(plan.findings),
        pairs={key: as_json(places[key]) for key in keys if not key.endswith(COUNTER)},
        by_order_alone=tuple(
            dict.fromkeys(
                key for slot, basis in plan.bases.items() if basis == BY_ORDER for key in plan.keys_of(slot)
            )
        ),
    )


def _rows(plan: CaffePlan) -> list[str]:
    rows = []
    for slot in plan.slots:
        modules = ", ".join(dict.fromkeys(key.rpartition(".")[0] or key for key in plan.keys_of(slot)))
        layers = " + ".join(layer.message.name for layer in slot.layers)
        rows.append((modules or "?", layers, plan.bases[slot] if modules else "nothing fits"))
    left, right = (min(60, max(len(row[column]) for row in rows)) for column in (0, 1))
    return [f"  {modules:{left}} -> {layers:{right}}  {basis}" for modules, layers, basis in rows]
