"""`mmmigrate verify`."""

from __future__ import annotations

import argparse
import math
from dataclasses import asdict
from typing import Any, Iterator

from mmmigrate.api.verify import verify_config
from mmmigrate.cli.outcome import Outcome, progress_bar
from mmmigrate.findings import BAD_OPTION, has_errors
from mmmigrate.verify import recorder
from mmmigrate.verify.compare import Tolerance, total
from mmmigrate.verify.run import Verification


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("config", metavar="CFG", nargs="?", help="a config for the installed mmdet, which runs it")
    add(
        "checkpoint", metavar="CKPT", nargs="?", help="loaded strictly, and converted on the way if it is old"
    )
    add("--images", metavar="DIR", help="predict on these (default: near --expect, or else a drawn image)")
    add("--expect", metavar="RECORDING.json", help="compare with how the old install detected and trained")
    add("--recorder", action="store_true", help="print the script that records that file, and do no more")
    add(
        "--tolerance",
        nargs=3,
        type=float,
        default=Tolerance(),
        metavar=("PX", "SCORE", "IOU"),
        help="how far boxes, scores and masks may differ (default: 0.01 0.0001 0.99)",
    )
    add("--draw", metavar="DIR", help="write a picture for each image, with old and new side by side")
    add(
        "--train-steps",
        metavar="N",
        type=int,
        default=0,
        help="train N steps, and check that losses are finite",
    )
    add("--config-weights", action="store_true", help="with no CKPT, load or download those that CFG names")
    add("--from", dest="source", metavar="RELEASE", help="the release that trained the checkpoint")
    add("--device", help="such as cpu or cuda:1 (default: the GPU, if there is one)")


def run(arguments: argparse.Namespace) -> Outcome:
    if arguments.recorder == (arguments.config is not None):
        raise BAD_OPTION.refusal("give either a config or --recorder", fix="see `mmmigrate verify --help`")
    if arguments.recorder:
        script = recorder.script()
        return Outcome(text=script, data={"script": script}, is_file_content=True)
    names = ("expect", "images", "train_steps", "draw", "tolerance", "config_weights", "source", "device")
    options = {name: getattr(arguments, name) for name in names}
    with progress_bar() as progress:
        result = verify_config(arguments.config, arguments.checkpoint, progress=progress, **options)
    data = {name: value for name, value in asdict(result).items() if name != "findings"}
    data["datasets"] = [{"split": split, "images": count} for split, count in result.datasets.items()]
    return Outcome(result.findings, "\n".join(_lines(result, arguments)), _strict_json(data))


def _lines(result: Verification, arguments: argparse.Namespace) -> Iterator[str]:
    if result.built:
        has_weights = arguments.checkpoint or arguments.config_weights
        yield f"model: built on mmdet {result.mmdet}" + ("" if has_weights else ", with random weights")
    if result.weights:
        yield f"weights: {result.weights}"
    if result.datasets:
        yield "data: " + ", ".join(f"{split} {count} images" for split, count in result.datasets.items())
    for name, found in result.detections.items():
        yield f"{name}: {result.differences.get(name) or f'{len(found.boxes)} detections'}"
    if len(result.differences) > 1:
        yield f"all images: {total(result.differences.values())}"
    for part, verdict in result.training.items():
        yield f"{part}: {verdict}"
    for number, losses in enumerate(result.losses, 1):
        yield f"step {number}: loss {losses.get('loss', math.nan):.4f}"
    if result.ran:
        yield f"ran: {', '.join(result.ran)}"
    if result.drawings:
        yield f"drew {len(result.drawings)} pictures in {arguments.draw}"
    if not has_errors(result.findings):
        yield f"verified: {_proven(result)}"


def _proven(result: Verification) -> str:
    if not result.differences:
        return "it runs"
    compared = [part for part, verdict in result.training.items() if verdict == "equal"]
    if not compared:
        return "the detections are the recorded ones"
    extent = (
        "it trains as recorded"
        if len(compared) == len(result.training)
        else "so is the part of the training that was compared"
    )
    return f"the detections are the recorded ones, and {extent}"


def _strict_json(value: Any) -> Any:
    """JSON has no NaN and no infinity, so those are null."""
    if isinstance(value, dict):
        return {key: _strict_json(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_strict_json(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
