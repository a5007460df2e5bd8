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
from mmmigrate.verify.proof.result import NOT_COMPARED, Proof, conclusion
from mmmigrate.verify.run import Verification
from mmmigrate.verify.training.format import Training


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("config", metavar="CFG", nargs="?", help="a config for the installed mmdet, which runs it")
    add(
        "checkpoint", metavar="CKPT", nargs="?", help="loaded strictly, and converted on the way if it is old"
    )
    add("--against", metavar="SRC", help="prove a move: run this old project or config too, and compare")
    add("--report", metavar="FILE.html", help="with --against, write the proof as one page")
    add("--old-python", metavar="PATH", help="with --against, the old install (default: one is made)")
    add("--mmdet", metavar="PATH", help="with --against, the stock mmdet that an overlay is laid over")
    add("--keep", metavar="DIR", help="with --against, keep the old side's run here, and use it again")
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
    add("--from", dest="source", metavar="RELEASE", help="the release of the checkpoint, or of SRC")
    add("--device", help="such as cpu or cuda:1 (default: the GPU, if there is one)")


def run(arguments: argparse.Namespace) -> Outcome:
    if arguments.against is not None:
        _refuse(arguments, "with", "expect", "recorder", "draw", "config_weights", "device")
        return _prove(arguments)
    _refuse(arguments, "without", "report", "old_python", "keep", "mmdet")
    if arguments.recorder == (arguments.config is not None):
        raise BAD_OPTION.refusal(
            "give a config, --against or --recorder", fix="see `mmmigrate verify --help`"
        )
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


def _refuse(arguments: argparse.Namespace, word: str, *names: str) -> None:
    for name in names:
        if getattr(arguments, name):
            option = name.replace("_", "-")
            raise BAD_OPTION.refusal(f"--{option} cannot be used {word} --against")


def _prove(arguments: argparse.Namespace) -> Outcome:
    from mmmigrate.api.prove import prove_move

    names = (
        "against",
        "report",
        "old_python",
        "source",
        "mmdet",
        "images",
        "train_steps",
        "tolerance",
        "keep",
    )
    options = {name: getattr(arguments, name) for name in names}
    with progress_bar() as progress:
        proof = prove_move(arguments.config, arguments.checkpoint, progress=progress, **options)
    configs = [
        {key: one for key, one in asdict(config).items() if key != "findings"} for config in proof.configs
    ]
    data = dict(verdict=proof.verdict, configs=configs, left_out=proof.left_out)
    return Outcome(proof.findings, "\n".join(_proof_lines(proof, arguments.report)), _strict_json(data))


def _proof_lines(proof: Proof, report: str | None) -> Iterator[str]:
    for one in proof.configs:
        old, new = (one.versions.get(side, {}).get("mmdet") for side in ("old", "new"))
        yield one.config + (f", on mmdet {new} against {old}" if old and new else "")
        unsaid = [
            part for part, found in one.parts.items() if found == NOT_COMPARED and not one.details.get(part)
        ]
        for part, found in one.parts.items():
            if part not in unsaid:
                yield f"  {part:<15}{found:<14}{one.details.get(part, '')}".rstrip()
        if unsaid:
            yield f"  not compared: {', '.join(unsaid)}"
        if one.verdict == "proved":
            yield from ("  not covered:", *(f"    {words}" for words in one.not_covered))
        yield f"  {conclusion(one)}"
    if proof.left_out:
        yield f"not run, since they name no other own code: {', '.join(proof.left_out)}"
    if len(proof.configs) > 1:
        proved = sum(one.verdict == "proved" for one in proof.configs)
        yield f"{proved} of {len(proof.configs)} configs proved"
    if report:
        yield f"wrote {report}"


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
        yield from _verdict(result)


def _verdict(result: Verification) -> Iterator[str]:
    if not result.differences:
        yield "verified: it runs"
        return
    has_detections = any(one.expected for one in result.differences.values())
    equal = ["detections"] * has_detections
    equal += [part for part, verdict in result.training.items() if verdict == "equal"]
    if equal:
        named = f"{', '.join(equal[:-1])} and {equal[-1]}" if equal[1:] else equal[0]
        yield f"verified: the {named} are the recorded ones"
    others = [part for part in ("detections", *Training.__annotations__) if part not in equal]
    others += ["hooks", "the steps of a real run"]
    yield f"not compared: {', '.join(others)} (see `mmmigrate verify --against`)"


def _strict_json(value: Any) -> Any:
    """JSON has no NaN and no infinity, so those are null."""
    if isinstance(value, dict):
        return {key: _strict_json(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_strict_json(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
