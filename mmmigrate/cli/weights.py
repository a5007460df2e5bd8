"""`mmmigrate weights`."""

from __future__ import annotations

import argparse
import contextlib
import sys
from dataclasses import asdict
from typing import Any

from mmmigrate.api.convert_weights import convert_weights
from mmmigrate.api.explain_weights import explain_weights
from mmmigrate.cli import calibration
from mmmigrate.cli.outcome import Outcome
from mmmigrate.weights.report import WeightsReport


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(metavar="ACTION", required=True)

    summary = "say how a checkpoint fits a model, without loading its tensors"
    explain = actions.add_parser("explain", help=summary, description=summary)
    explain.add_argument("checkpoint", metavar="CKPT", help="a checkpoint, or a JSON list of its keys")
    _add_matching(explain)
    explain.set_defaults(action=_explain)

    summary = "write a checkpoint that stock mmdet loads strictly"
    convert = actions.add_parser("convert", help=summary, description=summary)
    convert.add_argument("checkpoint", metavar="CKPT", help="a file of torch.save, or safetensors")
    convert.add_argument("-o", "--output", metavar="OUT", required=True, help="the checkpoint to write")
    _add_matching(convert)
    convert.set_defaults(action=_convert)

    summary = "check a TensorRT calibration cache, compare it with a model, or rename its tensors"
    calibration.add_arguments(actions.add_parser("calibration", help=summary, description=summary))


def _add_matching(parser: argparse.ArgumentParser) -> None:
    target = parser.add_mutually_exclusive_group()
    target.add_argument(
        "--config", metavar="CFG", help="the model, old or migrated; the installed mmdet builds it"
    )
    target.add_argument(
        "--against", metavar="OTHER", help="a checkpoint of the model, or a JSON list of its keys"
    )
    target.add_argument(
        "--to", metavar="RELEASE", help="with neither: the release to convert for (default 2.28)"
    )
    target.add_argument("--prototxt", metavar="NET", help="a Caffe network; the output is then a caffemodel")
    parser.add_argument(
        "--from", dest="source", metavar="RELEASE", help="the release that trained the checkpoint"
    )
    parser.add_argument(
        "--rename",
        nargs=2,
        action="append",
        default=[],
        metavar=("REGEX", "NEW"),
        help="rewrite the checkpoint's keys first; may be repeated",
    )
    caffe = parser.add_argument_group("with --prototxt")
    caffe.add_argument(
        "--table", metavar="FILE", help="pairings of tensors and blobs to use; the rest is derived"
    )
    caffe.add_argument("--save-table", metavar="FILE", help="write all the pairings as JSON, to edit")
    caffe.add_argument("--eps", type=float, help="the norm layers' eps in training (default: 1e-5)")


def run(arguments: argparse.Namespace) -> Outcome:
    # mmdet and the user's modules print while a model is built, and standard output is for the result.
    with contextlib.redirect_stdout(sys.stderr):
        outcome: Outcome = arguments.action(arguments)
    return outcome


def _explain(arguments: argparse.Namespace) -> Outcome:
    return _outcome(explain_weights(arguments.checkpoint, **_matching(arguments)))


def _convert(arguments: argparse.Namespace) -> Outcome:
    report = convert_weights(arguments.checkpoint, arguments.output, **_matching(arguments))
    return _outcome(report, f"\nwrote {arguments.output}")


def _matching(arguments: argparse.Namespace) -> dict[str, Any]:
    names = ("config", "against", "to", "source", "rename", "prototxt", "table", "save_table", "eps")
    return {name: getattr(arguments, name) for name in names}


def _outcome(report: WeightsReport, ending: str = "") -> Outcome:
    data = {name: value for name, value in asdict(report).items() if name not in ("findings", "summary")}
    return Outcome(report.findings, report.summary + ending, data)
