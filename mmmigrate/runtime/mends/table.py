"""Every mend that changes a module once it is imported. `source.py` has those that change its text."""

from __future__ import annotations

from importlib import import_module
from types import ModuleType
from typing import NamedTuple


class Versions(NamedTuple):
    package: str
    since: tuple[int, ...] = (0,)
    until: tuple[int, ...] = (999,)


class Mend(NamedTuple):
    after: str
    """The module after whose import it is made."""
    function: str
    """`file.function` in this folder. It is given that module, and its docstring says what it mends."""
    needed_with: tuple[Versions, ...] = ()

    def apply(self, module: ModuleType) -> None:
        file, _, name = self.function.partition(".")
        getattr(import_module(f"{__package__}.{file}"), name)(module)


_TORCH_2 = (Versions("torch", (2,)),)
_FORKED_COCO_API = (Versions("mmdet", until=(2, 12)),)
_MMCV_1 = (Versions("mmdet", until=(3,)),)

MENDS = (
    Mend("collections", "libraries.restore_aliases", (Versions("python", (3, 10)),)),
    Mend("fractions", "libraries.restore_aliases", (Versions("python", (3, 9)),)),
    Mend("inspect", "libraries.restore_aliases", (Versions("python", (3, 11)),)),
    Mend("time", "libraries.restore_aliases"),
    Mend("numpy", "libraries.restore_aliases", (Versions("numpy", (1, 24)),)),
    Mend("numpy", "libraries.restore_scalar_types", (Versions("numpy", (2,)),)),
    Mend("PIL.Image", "libraries.restore_aliases", (Versions("PIL", (10,)),)),
    Mend("argparse", "libraries.accept_local_rank"),
    Mend("yapf.yapflib.yapf_api", "libraries.accept_verify", (Versions("yapf", (0, 40, 2)),)),
    Mend("pycocotools", "coco.claim_forked_version", _FORKED_COCO_API),
    Mend("lvis", "coco.claim_forked_version", _FORKED_COCO_API),
    Mend("pycocotools.coco", "coco.add_snake_case", _FORKED_COCO_API),
    Mend("pycocotools.coco", "coco.accept_no_info"),
    Mend("pycocotools.cocoeval", "coco.accept_listed_thresholds", (Versions("numpy", (2,)),)),
    Mend("torch", "arithmetic.divide_integers_whole", (Versions("mmdet", until=(2,)),)),
    Mend("torch", "checkpoints.load_restricted", (Versions("torch", (2, 6)),)),
    Mend(
        "mmcv.runner.checkpoint", "checkpoints.name_torchvision_models", (Versions("torchvision", (0, 15)),)
    ),
    Mend("mmcv.utils.registry", "libraries.infer_scope_quickly", (Versions("mmdet", until=(3,)),)),
    Mend("mmcv", "checkpoints.resume_without_running"),
    Mend("mmengine", "checkpoints.resume_without_running"),
    Mend("mmcv", "configs.find_stock_configs", (Versions("mmdet", (2,), (3,)),)),
    Mend("mmcv.parallel._functions", "wrappers.name_streams_by_device", (Versions("torch", (2, 1)),)),
    Mend("mmcv.parallel.distributed", "wrappers.follow_distributed_wrapper", _TORCH_2),
    Mend("mmcv.runner", "wrappers.restore_dist_info", (Versions("mmdet", until=(1, 1)),)),
    Mend("mmcv.cnn", "wrappers.restore_sync_batch_norm", _MMCV_1),
    Mend("mmcv", "no_gpu.stay_on_cpu"),
    Mend("mmcv.parallel.scatter_gather", "no_gpu.scatter_to_cpu"),
    Mend("mmcv.parallel", "no_gpu.wrap_on_cpu"),
    Mend("mmcv.runner.fp16_utils", "no_gpu.keep_full_precision"),
    Mend("mmdet.utils.util_distribution", "no_gpu.distribute_on_cpu"),
)
