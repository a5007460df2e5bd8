"""The new side of a proof: `python -m ...new JOB.json PX SCORE IOU`. It follows the old side, and judges."""

from __future__ import annotations

import os
import sys
from typing import Any

import msgspec

from mmmigrate.findings import Finding, MigrateError, Place
from mmmigrate.source.read.config import read_config
from mmmigrate.source.tree import ConfigDict
from mmmigrate.verify import blame
from mmmigrate.verify.compare import Tolerance
from mmmigrate.verify.proof.result import DIFFERENT, EQUAL, ConfigProof
from mmmigrate.verify.side import process
from mmmigrate.verify.side.job import STAGES, Exchange, Job, read_json, write_json
from mmmigrate.verify.side.old import versions


def result_file(job: Job) -> str:
    return os.path.join(job.scratch, "result.json")


def read_result(job: Job) -> ConfigProof:
    content = read_json(result_file(job))  # A loss may be NaN, which only Python's own reader takes.
    findings = [Finding(**one) for one in content.pop("findings")]
    proof = msgspec.convert(content, ConfigProof)
    proof.findings = findings
    return proof


def write_result(job: Job, proof: ConfigProof) -> None:
    write_json(result_file(job), msgspec.to_builtins(proof))


def _failure(doing: str, error: BaseException, job: Job, tree: ConfigDict, model: Any) -> Finding:
    if isinstance(error, MigrateError):
        message = f"cannot {doing}: {error.finding.message}"
        return blame.FAILS_IN_MMDET.error(message, tree.place("model") or job.config)
    failure = process.describe_failure(error, job)
    if failure["place"] and not failure["place"][0].endswith(os.path.basename(job.config)):
        at = Place(os.path.join(job.roots[0], failure["place"][0]), failure["place"][1])
        return blame.FAILS_IN_MMDET.error(f"cannot {doing}\n{failure['text']}", at)
    return blame.failure(doing, error, tree, "", job.config, model)


def _set_up(job: Job, exchange: Exchange, tree: ConfigDict, proof: ConfigProof, tolerance: Tolerance) -> None:
    from mmmigrate.verify.proof.setup import Setup

    setup = Setup(job, exchange, tree, proof)
    try:
        setup.compare(tolerance)
    except Exception as error:
        proof.findings.append(_failure(setup.doing, error, job, tree, setup.model))
    proof.versions["new"] = versions()


def _train(job: Job, exchange: Exchange, tree: ConfigDict, proof: ConfigProof, tolerance: Tolerance) -> None:
    from mmmigrate.verify.proof.steps import Judge, Parted
    from mmmigrate.verify.proof.tensors import Pairing
    from mmmigrate.verify.side.watch import save, train

    setup, judge = Exchange(job, STAGES[0]), Judge(exchange, tree, proof, tolerance)
    is_resumed = exchange.stage == "resuming"

    def first_weights(model: Any) -> str:
        judge.pairing, path = Pairing(model, setup.path("start.pth")), os.path.join(job.scratch, "start.pth")
        save(dict(state_dict=judge.pairing.state, meta={}), path)
        return path

    try:
        train(job, exchange.stage, setup.ending(), judge, first_weights)
        judge.finish()
    except Parted as parted:
        proof.parts["resume" if is_resumed else parted.part] = DIFFERENT
        proof.findings.append(parted.finding)
        return
    except Exception as error:
        doing = "resume" if is_resumed else f"train beyond step {judge.watch.step}"
        proof.findings.append(_failure(doing, error, job, tree, getattr(judge.watch, "model", None)))
        return
    if not exchange.ending()["failure"]:
        for part, detail in _reached(judge.counts, is_resumed).items():
            proof.parts[part], proof.details[part] = EQUAL, detail


def _reached(counts: Any, is_resumed: bool) -> dict[str, str]:
    def counted(kind: str, noun: str) -> str:
        return f"{counts[kind]} {noun}{'s' * (counts[kind] != 1)}" if counts[kind] else ""

    if is_resumed:
        details = dict(resume=counted("losses", "step"))
    else:
        details = dict(
            batches=counted("batch", "step"),
            modes=counted("epoch", "epoch") or counted("batch", "step"),
            **{part: counted(part, "step") for part in ("losses", "gradients", "rates", "weights")},
            validation=counts["validation"]
            and f"{counted('validation', 'time')}, {counts['detections']} detections",
            checkpoints=counts["saved"]
            and f"{counted('checkpoint', 'save')}, {counts['saved']} with their weights",
            output=counted("output", "line") or "neither side prints anything",
        )
    return {part: detail for part, detail in details.items() if detail}


def _run_stage(job: Job, stage: str) -> None:
    from mmmigrate.verify.side.launch import fetch_nothing

    fetch_nothing()
    proof, tolerance = read_result(job), Tolerance(*map(float, sys.argv[2:]))
    compare = _set_up if stage == STAGES[0] else _train
    compare(job, Exchange(job, stage), read_config(job.config).tree, proof, tolerance)
    write_result(job, proof)


def main() -> None:
    job = Job(**read_json(sys.argv[1]))
    process.prepare(job)
    old = Exchange(job, STAGES[0]).ending()
    for stage in () if old["failure"] else STAGES if old["run"] and not old["cannot_train"] else STAGES[:1]:
        write_json(os.path.join(job.scratch, "stage"), stage)
        if process.run_apart(_run_stage, job, stage):
            sys.exit(1)
        proof = read_result(job)
        has_crashed = any(one.code == blame.FAILS_IN_MMDET.name for one in proof.findings)
        if has_crashed or DIFFERENT in proof.parts.values() or Exchange(job, stage).ending()["failure"]:
            break


if __name__ == "__main__":
    main()
