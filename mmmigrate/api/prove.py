"""Runs an old project and its moved form, and compares them."""

from __future__ import annotations

import functools
import importlib.util
import os
import shutil
import tempfile
from pathlib import Path

from mmmigrate.env.cache import environment_for
from mmmigrate.files import CANNOT_READ, CANNOT_WRITE, refuse_overwriting
from mmmigrate.findings import BAD_OPTION, PathLike, Progress
from mmmigrate.options import source_release
from mmmigrate.runtime.adapters import NEEDS_MMDET
from mmmigrate.verify import images as pictures
from mmmigrate.verify.compare import Tolerance, checked_tolerance
from mmmigrate.verify.proof import pairs
from mmmigrate.verify.proof.report import write_report
from mmmigrate.verify.proof.result import Proof
from mmmigrate.verify.proof.sides import Sides
from mmmigrate.verify.side.job import STAGES
from mmmigrate.weights import tensors
from mmmigrate.weights.read import read_state_info
from mmmigrate.weights.state import find_state

_INSTALL = "run this where the new mmdet is installed; `mmmigrate env` makes such an environment"


def prove_move(
    config: PathLike | None = None,
    checkpoint: PathLike | None = None,
    *,
    against: PathLike,
    report: PathLike | None = None,
    old_python: PathLike | None = None,
    source: str | None = None,
    mmdet: PathLike | None = None,
    images: PathLike | None = None,
    train_steps: int = 0,
    tolerance: tuple[float, float, float] = Tolerance(),
    keep: PathLike | None = None,
    progress: Progress | None = None,
) -> Proof:
    """Run the moved project in the working folder and the old one at `against`, and compare them.

    With no `config`, a few that cover all the own code are run. `against` may be one old config.
    `checkpoint` is one of the old project. `old_python` is an install to run that in, in place of an
    environment that is made for it, for which `source` and `mmdet` name the release and a checkout of it.
    `keep` is a folder in which the old side's runs are kept and found again.
    """
    limits = checked_tolerance(tolerance, train_steps)
    release = source_release(source)
    layout = pairs.find_layout(Path(against))
    if config is None and checkpoint is not None:
        raise BAD_OPTION.refusal("a checkpoint needs its config", fix="name the config too")
    chosen, left_out = (
        pairs.covering_pairs(layout) if config is None else ([pairs.named_pair(layout, Path(config))], [])
    )
    files = [] if images is None else [str(path.resolve()) for path in pictures.in_folder(images).values()]
    inputs = [*filter(None, [checkpoint]), *files, *(path for one in chosen for path in (one.name, one.old))]
    _check_outputs(layout, report, keep, inputs)
    if checkpoint is not None:
        read_state_info(checkpoint)
    python = None if old_python is None else _program(old_python)
    if importlib.util.find_spec("mmdet") is None:  # Only the sides import it, which takes seconds.
        raise NEEDS_MMDET.refusal("mmdet is not installed in this Python", fix=_INSTALL)

    def tell(label: str, done: int = 0, name: str = "", before: int = 0) -> None:
        if progress:
            progress(name + label, before + done, len(STAGES) * len(chosen))

    if python is None:
        stock = None if mmdet is None else Path(mmdet)
        old = layout.old_config or layout.old_root
        python = str(environment_for(old, release=release, mmdet=stock, progress=tell))
    with tempfile.TemporaryDirectory(prefix="mmmigrate-proof-") as folder:
        scratch, weights = Path(folder).resolve(), None
        if checkpoint is not None:
            weights = scratch / "given.pth"
            tensors.save(dict(find_state(tensors.load(checkpoint))[1]), weights)
        kept = None if keep is None else Path(keep).resolve()
        sides = Sides(layout, python, old_python is None, weights, files, train_steps, limits, kept)
        proofs = []
        for number, pair in enumerate(chosen):
            told = functools.partial(tell, name=f"{pair.name}: ", before=number * len(STAGES))
            proofs.append(sides.prove(pair, scratch / str(number), told))
            for side in ("old", "new"):  # Each holds checkpoints.
                shutil.rmtree(scratch / str(number) / side)
        findings = tuple(finding for one in proofs for finding in one.findings)
        proof = Proof(os.fspath(against), tuple(proofs), tuple(left_out), findings)
        if report is not None:
            write_report(report, proof)
    return proof


def _check_outputs(
    layout: pairs.Layout, report: PathLike | None, keep: PathLike | None, inputs: list[PathLike]
) -> None:
    for output in filter(None, (report, keep)):
        above = (Path(output).resolve() / "_").parents
        is_in_new = layout.new_root in above and layout.old_root in (layout.new_root / "_").parents
        if layout.old_root in above and not is_in_new:
            raise CANNOT_WRITE.refusal(
                "the proof writes nothing into the old project", output, "name another place"
            )
    if keep is not None and Path(keep).exists() and not Path(keep).is_dir():
        raise CANNOT_WRITE.refusal("--keep takes a folder, and this is a file", keep)
    if report is not None:
        refuse_overwriting(report, inputs)
        if Path(report).is_dir():
            raise CANNOT_WRITE.refusal("this is a folder", report, "name a file, such as proof.html")


def _program(given: PathLike) -> str:
    found = shutil.which(given)
    if found is None:
        raise CANNOT_READ.refusal("there is no such program", given, "name the `python` of the old install")
    return os.path.abspath(found)
