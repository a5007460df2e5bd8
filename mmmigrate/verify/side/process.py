"""The process of a side: off the network, on the CPU, writing only to its scratch folder."""

from __future__ import annotations

import builtins
import gc
import multiprocessing
import os
import runpy
import signal
import sys
import time
import traceback
import warnings
from typing import Any, Callable, Mapping

from mmmigrate.verify.side.job import Job

_WRITES = os.O_WRONLY | os.O_RDWR | os.O_APPEND | os.O_CREAT | os.O_TRUNC
# Python's audit events, with the places of the paths that they change, and of any folder descriptor.
_CHANGES = {
    "os.mkdir": ((0, 2),),
    "os.remove": ((0, 1),),
    "os.rmdir": ((0, 1),),
    "os.rename": ((0, 2), (1, 3)),
    "os.symlink": ((1, 2),),
    "os.link": ((1, 3),),
    "shutil.rmtree": ((0, None),),
}


def prepare(job: Job) -> None:
    """Imports mmdet. Call it before anything else does."""
    warnings.simplefilter("ignore")
    if hasattr(sys, "addaudithook"):
        sys.addaudithook(guard([os.path.realpath(folder) for folder in (job.scratch, job.exchange)]))
    time.sleep = lambda seconds: None  # The runners wait two seconds before each epoch.
    _be_alone()
    if job.has_own_install:
        import mmdet
    sys.path[:0] = [os.getcwd(), job.roots[0]]
    import mmdet.apis
    import mmdet.datasets
    import mmdet.models  # noqa: F401
    import torch

    # Each checkpoint holds the config's text, and laying that out takes longer than a step.
    for name in {"mmcv.utils.config", "mmengine.config.config"} & sys.modules.keys():
        vars(sys.modules[name])["FormatCode"] = lambda text, **_: (text, False)

    if job.script and "mmengine.runner" in sys.modules and not hasattr(sys.modules["mmcv"], "Config"):
        _import_script(job.script)
    torch.set_num_threads(1)  # A sum depends on the number of threads that share it.
    torch.Tensor.cuda = torch.nn.Module.cuda = lambda self, *_, **__: self
    torch.cuda.current_device = lambda: 0
    torch.load = _restricted(torch.load, tuple(map(int, torch.__version__.split(".")[:2])) >= (2, 6))


def _be_alone() -> None:
    """Code that was only ever started by a launcher takes the process group for granted."""
    import torch.distributed

    def gather(tensors: list[Any], tensor: Any, *_: Any, **__: Any) -> None:
        tensors[0].copy_(tensor.detach())

    answers = dict(get_rank=0, get_world_size=1, all_reduce=None, reduce=None, broadcast=None, barrier=None)
    for name, answer in answers.items():
        setattr(torch.distributed, name, lambda *_, _answer=answer, **__: _answer)
    torch.distributed.all_gather = gather


def _import_script(path: str) -> None:
    """A project for 3.x may register its types by the imports of its training script."""
    with open(path, "rb") as file:
        is_guarded = b"__main__" in file.read()
    if is_guarded:
        sys.path.insert(0, os.path.dirname(path))
        runpy.run_path(path)


def _restricted(stock: Any, is_careful: bool) -> Any:
    """Where torch refuses a file by itself, it is left to, since a real run would stop there too."""
    from mmmigrate.runtime.safe_load import safe_load

    def load(f: Any, map_location: Any = None, *_: Any, **options: Any) -> Any:
        # Not to `map_location`: the runner that counts iterations asks for a GPU.
        asked = options.get("weights_only")
        is_forced = "TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD" in os.environ
        is_safe = asked or (asked is None and is_careful and not is_forced)
        return (stock if is_safe else safe_load)(f, "cpu", **options)

    return load


def guard(writable: list[str]) -> Callable[[str, Any], None]:
    """An audit hook that refuses the network, and changes outside these folders."""

    def require_inside(path: str) -> None:
        if not any(f"{path}{os.sep}".startswith(f"{folder}{os.sep}") for folder in (*writable, "/dev")):
            raise PermissionError(f"the proof writes only to its scratch folder, and not to {path}")

    def check(event: str, arguments: Any) -> None:
        if event == "open":
            if arguments[2] & _WRITES and not isinstance(arguments[0], int):
                require_inside(os.path.realpath(os.fsdecode(arguments[0])))
        elif event in _CHANGES:
            for place, descriptor in _CHANGES[event]:
                path = os.path.abspath(os.fsdecode(arguments[place]))
                is_relative = descriptor is not None and arguments[descriptor] not in (None, -1)
                if not is_relative and not (event == "os.mkdir" and os.path.isdir(path)):
                    folder, name = os.path.split(path)
                    require_inside(os.path.join(os.path.realpath(folder), name))
        elif event in ("urllib.Request", "socket.getaddrinfo") or (
            event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple)
        ):
            raise PermissionError("the proof does not use the network")

    return check


def redirect(files: Mapping[str, str]) -> None:
    """From now on, opening one of these paths opens the file that stands in for it."""
    stock, others = builtins.open, {os.path.abspath(path): other for path, other in files.items()}

    def open_other(file: Any, *arguments: Any, **options: Any) -> Any:
        is_path = isinstance(file, (str, os.PathLike))
        return stock(others.get(os.path.abspath(file), file) if is_path else file, *arguments, **options)

    builtins.open = open_other


def run_apart(stage: Callable[[Job, str], None], job: Job, name: str) -> int | None:
    """Each stage gets a process of its own, as it would from a user. Returns the exit status."""
    is_forked = sys.platform == "linux"  # That saves importing mmdet again.
    context: Any = multiprocessing.get_context("fork" if is_forked else "spawn")
    process = context.Process(target=_run, args=(stage, job, name, is_forked))
    gc.freeze()  # Or the collector makes the fork copy all that is imported.
    process.start()
    signal.signal(signal.SIGTERM, lambda *_: (process.kill(), process.join(), os._exit(1)))
    process.join()
    return process.exitcode  # type: ignore[no-any-return]


def _run(stage: Callable[[Job, str], None], job: Job, name: str, is_prepared: bool) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    if not is_prepared:
        prepare(job)
    stage(job, name)


def own_name(path: str, job: Job) -> str | None:
    """The path of a file in the project, if it is the project's."""
    path = os.path.abspath(path)
    inside = [root for root in job.roots if path.startswith(root + os.sep)]
    is_own = inside and "site-packages" not in path[len(inside[0]) :] and os.path.isfile(path)
    return os.path.relpath(path, inside[0]) if is_own else None


def describe_failure(error: BaseException, job: Job) -> dict[str, Any]:
    """An error, with the last line of the project's own code that it passed through."""
    traceback.print_exception(type(error), error, error.__traceback__)
    frames = traceback.extract_tb(error.__traceback__)
    cause = error.__cause__ or error.__context__
    frames += traceback.extract_tb(cause.__traceback__) if cause else []
    own = [(own_name(frame.filename, job), frame.lineno) for frame in frames]
    places = [place for place in own if place[0] and "adapters" not in place[0].split(os.sep)]
    text = " ".join((str(error) or str(cause or "") or frames[-1].line or "").split())[:500]
    return dict(text=f"{type(error).__name__}: {text}", place=places[-1] if places else None)
