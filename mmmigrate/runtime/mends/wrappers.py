"""The parallel wrappers of mmcv 0.x and 1.x, which lean on private parts of torch 1."""

from __future__ import annotations

from typing import Any

import torch
from torch.nn.parallel import DistributedDataParallel


def name_streams_by_device(functions: Any) -> None:
    """mmcv asks for a stream by the GPU's number, and torch wants a `torch.device`."""
    stock = functions._get_stream
    functions._get_stream = lambda gpu: stock(torch.device("cuda", gpu) if isinstance(gpu, int) else gpu)


def follow_distributed_wrapper(distributed: Any) -> None:
    """torch no longer unpacks a batch through `scatter`, and has renamed `_sync_params`."""
    wrapper = distributed.MMDistributedDataParallel
    if not issubclass(wrapper, DistributedDataParallel):
        return

    def run(self: Any, *inputs: Any, **kwargs: Any) -> Any:
        args, keywords = self.scatter(inputs, kwargs, self.device_ids or [-1])
        return self.module(*args[0], **keywords[0])

    wrapper._run_ddp_forward = run
    wrapper._sync_params = DistributedDataParallel._sync_buffers


def restore_sync_batch_norm(_: Any) -> None:
    """Early releases tell each SyncBatchNorm how many GPUs its process has, which torch no longer asks."""
    if not hasattr(torch.nn.SyncBatchNorm, "_specify_ddp_gpu_num"):
        torch.nn.SyncBatchNorm._specify_ddp_gpu_num = lambda layer, count: None


def restore_dist_info(runner: Any) -> None:
    """0.6 and the first 1.0 import these from where they were before mmcv 0.2.15."""
    vars(runner.utils).update(get_dist_info=runner.get_dist_info, master_only=runner.master_only)
