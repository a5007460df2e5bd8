"""Starts the two sides for one config, and waits for them."""

from __future__ import annotations

import contextlib
import hashlib
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Callable, Iterator

from mmmigrate.findings import Finding
from mmmigrate.inspect.own_types import is_carried
from mmmigrate.knowledge.transforms import OTHER_DRAWS
from mmmigrate.source.tree import ConfigDict, is_int, walk
from mmmigrate.verify import images
from mmmigrate.verify.blame import FAILS_IN_MMDET
from mmmigrate.verify.compare import Tolerance
from mmmigrate.verify.proof import coverage
from mmmigrate.verify.proof.folders import Mirror
from mmmigrate.verify.proof.new import read_result, write_result
from mmmigrate.verify.proof.pairs import Layout, Pair
from mmmigrate.verify.proof.result import ConfigProof
from mmmigrate.verify.side.job import STAGES, Exchange, Job, read_json, write_json
from mmmigrate.verify.side.settings import SIZE_KEYS, is_resize, type_name

_PACKAGE = Path(__file__).parents[2]
_COPY = "mmmigrate_side"
_LONGEST_EDGE, _WIDEST_IMAGE = 320, 2
_DOING = dict(setup="detections, data and schedule", training="training", resuming="resuming")


@dataclass(frozen=True)
class Sides:
    layout: Layout
    old_python: str
    has_own_install: bool
    checkpoint: Path | None
    """With tensors only."""
    images: list[str]
    first_steps: int
    tolerance: Tolerance
    keep: Path | None

    def prove(self, pair: Pair, scratch: Path, report: Callable[[str, int], None]) -> ConfigProof:
        """`report` is told what is being done, and how many of `STAGES` are finished."""
        job = self._job(pair)
        proof, endings = self._run(pair, job, scratch, report)
        if _may_need_other_images(endings, job):
            shutil.rmtree(scratch)
            job = job._replace(shrink=min(2 * job.shrink, 1.0), has_one_size=True)
            proof, _ = self._run(pair, job, scratch, report)
        return proof

    def _run(
        self, pair: Pair, job: Job, scratch: Path, report: Callable[[str, int], None]
    ) -> tuple[ConfigProof, dict[str, Any]]:
        """With what the old side said at the end of each stage."""
        is_project = self.layout.old_config is None
        old = Mirror(self.layout.old_root, scratch / "old/project", is_project=is_project)
        new = Mirror(self.layout.new_root, scratch / "new/project", is_project=is_project)
        library = _copy_library(scratch / "library")
        exchange = (
            scratch / "exchange" if self.keep is None else self.keep / self._key(job, pair, old, library)
        )
        is_recorded = (exchange / "whole").exists()
        if not is_recorded:
            shutil.rmtree(exchange, ignore_errors=True)
            exchange.mkdir(parents=True)
        job = job._replace(
            exchange=str(exchange), spare_image=str(next(iter(images.drawn(exchange).values())))
        )
        old_job = _placed(job, old, pair.old, scratch / "old")
        old_job = old_job._replace(script=self._script(pair, old), has_own_install=self.has_own_install)
        new_job = _placed(job, new, Path(os.path.abspath(pair.name)), scratch / "new")
        if old_job.script and pair.old_tree is not None and "train_dataloader" in pair.old_tree:
            # A move from 3.x leaves it as it is.
            kept = new.root / Path(old_job.script).relative_to(old.root)
            new_job = new_job._replace(script=str(kept) if kept.is_file() else None)
        write_result(new_job, ConfigProof(pair.name))
        with contextlib.ExitStack() as stack:
            leader = None
            if not is_recorded:
                words = [self.old_python, "-m", f"{_COPY}.verify.side.old"]
                leader = stack.enter_context(_started(words, old_job, old.root / self.layout.below, library))
            words = [sys.executable, "-m", "mmmigrate.verify.proof.new"]
            path = _link_package(scratch / "package")
            follower = stack.enter_context(
                _started(words, new_job, new.root / self.layout.below, path, *self.tolerance)
            )
            _wait(leader, follower, old_job, new_job, report)
        for name in ("new",) * bool(self.keep) + ("old",) * bool(self.keep and leader):
            shutil.copyfile(scratch / name / "log.txt", exchange.parent / f"{name}.log")
        proof = read_result(new_job)
        if follower.returncode:
            proof.findings.append(
                FAILS_IN_MMDET.error(f"the new side stopped\n{_last_words(new_job)}", pair.name)
            )
        endings = {stage: _ending(job, stage) for stage in STAGES}
        if (
            self.keep
            and not is_recorded
            and not any(one and coverage.failure_of(one) for one in endings.values())
        ):
            (exchange / "whole").touch()
        coverage.conclude(proof, endings, old_job, self.old_python)
        proof.findings = [_as_the_user_sees(finding, (old, new)) for finding in proof.findings]
        return proof, endings

    def _job(self, pair: Pair) -> Job:
        tree = pair.new.tree
        data = walk(
            [tree.get(key) for key in ("train_dataloader", "val_dataloader", "test_dataloader", "data")]
        )
        is_stock_v3 = "data" not in tree and not any(map(is_carried, data))
        types = {type_name(one) for one in walk(tree.get("train_dataloader"))} if is_stock_v3 else set()
        is_v3_already = pair.old_tree is not None and "train_dataloader" in pair.old_tree
        differing = OTHER_DRAWS - {"PhotoMetricDistortion"}
        return Job(
            config="",
            roots=[],
            scratch="",
            exchange="",
            is_kept=self.keep is not None,
            script=None,
            checkpoint=self.checkpoint and str(self.checkpoint),  # type: ignore[arg-type]
            images=self.images,
            spare_image="",
            first_steps=self.first_steps,
            shrink=min(_LONGEST_EDGE / _longest_edge(pair.old_tree or tree), 1.0),
            skipped=sorted(differing) if types & differing and not is_v3_already else [],
            trains=_trains(pair.old_tree or tree),
            has_own_install=False,
            is_carried=is_carried(tree.get("model")),
        )

    def _script(self, pair: Pair, old: Mirror) -> str | None:
        """The training script nearest to the config, which may register types and change the config."""
        folders = [one for one in pair.old.parents if old.folder == one or old.folder in one.parents]
        scripts = [folder / name for folder in folders for name in ("tools/train.py", "train.py")]
        others = (one for folder in folders for one in sorted(folder.glob("*/train.py")))
        scripts += [one for one in others if one.is_file() and b"train_detector(" in one.read_bytes()]
        found = (one for one in scripts if one.is_file() and b"fromfile" in one.read_bytes())
        return (
            next((str(old.copy_of(one)) for one in found), None) if self.layout.old_config is None else None
        )

    def _key(self, job: Job, pair: Pair, old: Mirror, library: Path) -> str:
        """Of all that decides what the old side does."""
        facts = (
            job._replace(checkpoint=None),
            self.old_python,
            pair.old,
            pair.old_tree,
            old.digest,
            self.layout.below,
        )
        digest = hashlib.sha256(repr(facts).encode())
        for path in [
            *sorted(library.rglob("*.py")),
            *map(Path, job.images),
            *filter(None, [self.checkpoint]),
        ]:
            digest.update(path.read_bytes())
        return digest.hexdigest()[:16]


def _may_need_other_images(endings: dict[str, Any], job: Job) -> bool:
    """A batch may be cropped too small for the model, or be padded where the model's own data never is."""
    setup, *runs = (endings[stage] or {} for stage in STAGES)
    failures = (one["failure"]["text"] for one in runs if one.get("failure"))
    is_least = job.is_large and setup.get("plan", {}).get("shrink") == job.shrink
    is_drawn = bool(setup.get("stand_ins", {}).get("drawn"))
    return (is_least or is_drawn) and any(text.startswith(RuntimeError.__name__) for text in failures)


def _trains(tree: ConfigDict) -> bool:
    return bool(tree.get("train_dataloader") or (tree.find("data.train") and tree.get("optimizer")))


def _longest_edge(tree: ConfigDict) -> int:
    def edges(size: Any) -> list[int]:
        if not isinstance(size, (list, tuple)):
            return [size] * is_int(size)
        if size and all(map(is_int, size)):  # In DETR's (400, 4200), the long side is only a bound.
            return [min(max(size), min(size) * _WIDEST_IMAGE)]
        return [one for item in size for one in edges(item)]

    steps = walk([tree.get("train_dataloader"), tree.find("data.train")])
    edge = max(
        (one for step in steps if is_resize(step) for key in SIZE_KEYS for one in edges(step.get(key))),
        default=1,
    )
    return edge if edge > 512 else 1  # SSD takes no other size than its own.


def _placed(job: Job, mirror: Mirror, config: Path, scratch: Path) -> Job:
    roots = [str(mirror.root), str(mirror.folder)]
    return job._replace(config=str(mirror.copy_of(config)), roots=roots, scratch=str(scratch))


def _copy_library(folder: Path) -> Path:
    """What the old side runs, under another name: the old project may import an mmmigrate of its own."""
    for pattern in ("verify/recorder/*.py", "verify/side/*.py", "runtime/safe_load.py"):
        for path in _PACKAGE.glob(pattern):
            copy = folder / _COPY / path.relative_to(_PACKAGE)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_text(path.read_text("utf-8").replace("from mmmigrate.", f"from {_COPY}."), "utf-8")
    return folder


def _link_package(folder: Path) -> Path:
    """This mmmigrate, which may have been started from a checkout."""
    folder.mkdir()
    (folder / "mmmigrate").symlink_to(_PACKAGE)
    return folder


@contextlib.contextmanager
def _started(words: list[str], job: Job, folder: Path, library: Path, *more: object) -> Iterator[Any]:
    own = Path(job.scratch)
    (own / "tmp").mkdir()
    write_json(str(own / "job.json"), job._asdict())
    # The moved project is often on the path, and neither side may import that in place of its copy.
    here = Path.cwd()
    inherited = [Path(one).resolve() for one in os.environ.get("PYTHONPATH", "").split(os.pathsep) if one]
    others = [one for one in inherited if one != here and not (one / "MIGRATION.md").exists()]
    variables = dict(
        os.environ,
        PYTHONPATH=os.pathsep.join(map(str, [library, *others])),
        PYTHONDONTWRITEBYTECODE="1",
        PYTHONHASHSEED="0",
        CUDA_VISIBLE_DEVICES="",
        # glibc would hand each large tensor back to the system, and fault it in again for the next layer.
        **dict.fromkeys(("MALLOC_MMAP_THRESHOLD_", "MALLOC_TRIM_THRESHOLD_"), str(2**30)),
        **dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1"),
        **dict.fromkeys(("TMPDIR", "XDG_CACHE_HOME", "MPLCONFIGDIR"), str(own / "tmp")),
    )
    with open(own / "log.txt", "wb") as log:
        command = [*words, str(own / "job.json"), *map(str, more)]
        streams: Any = dict(stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        process = subprocess.Popen(command, cwd=folder, env=variables, **streams)
    try:
        yield process
    finally:
        process.terminate()
        process.wait()


def _wait(leader: Any, follower: Any, old: Job, new: Job, report: Callable[[str, int], None]) -> None:
    while follower.poll() is None or (old.is_kept and leader and leader.poll() is None):
        if leader and leader.poll():
            failure = dict(text=_last_words(old), place=None)
            for name in (name for name in STAGES if _ending(old, name) is None):
                write_json(Exchange(old, name).path("end"), dict(failure=failure))
        path = os.path.join(new.scratch, "stage")
        stage = read_json(path) if os.path.exists(path) else None
        report(
            f"comparing the {_DOING[stage]}" if stage else "starting the old side",
            STAGES.index(stage or STAGES[0]),
        )
        with contextlib.suppress(subprocess.TimeoutExpired):
            (leader if follower.poll() is not None else follower).wait(0.2)


def _ending(job: Job, stage: str) -> Any:
    path = Exchange(job, stage).path("end")
    return read_json(path) if os.path.exists(path) else None


def _last_words(job: Job) -> str:
    lines = Path(job.scratch, "log.txt").read_text("utf-8", "replace").strip().splitlines()
    return lines[-1][:500] if lines else "it said nothing"


def _as_the_user_sees(finding: Finding, mirrors: tuple[Mirror, ...]) -> Finding:
    def real(text: str) -> str:
        for mirror in mirrors:
            text = text.replace(f"{mirror.root}{os.sep}", f"{os.path.relpath(mirror.folder)}{os.sep}")
        return text

    file = finding.file and os.path.normpath(real(finding.file))
    return replace(finding, file=file, message=real(finding.message))
