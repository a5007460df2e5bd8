"""Old code takes a GPU for granted. Where there is none, what asks for one stays on the CPU.

Only calls that would have raised an error are changed, and nothing is where there is a GPU.
"""

from __future__ import annotations

import functools
import sys
from typing import Any, Callable

import torch
from torch import distributed
from torch.nn.parallel import DataParallel, DistributedDataParallel

_CALLS = {"forward": "__call__", "train_step": "train_step", "val_step": "val_step"}


def _without_gpu(mend: Callable[[Any], None]) -> Callable[[Any], None]:
    @functools.wraps(mend)
    def apply(module: Any) -> None:
        # Unlike `is_available`, this leaves a script free to set CUDA_VISIBLE_DEVICES after its imports.
        if not torch.cuda.device_count():
            mend(module)

    return apply


@functools.lru_cache(maxsize=None)
def _say_so() -> None:
    sys.stderr.write("mmmigrate: this code asks for a GPU and torch sees none, so it runs on the CPU\n")


def _stay(value: Any = None, *_: Any, **__: Any) -> Any:
    _say_so()
    return value


def _cpu_for_gpu(value: Any) -> Any:
    is_gpu = isinstance(value, (str, torch.device)) and str(value).startswith("cuda")
    return _stay(torch.device("cpu")) if is_gpu else value


@_without_gpu
def stay_on_cpu(_: Any) -> None:
    """`.cuda()`, `.to('cuda')`, the choice of a GPU, and NCCL."""
    move, join, wrap = torch.Tensor.to, distributed.init_process_group, DistributedDataParallel.__init__

    def to(tensor: Any, *args: Any, **kwargs: Any) -> Any:
        return move(tensor, *map(_cpu_for_gpu, args), **{k: _cpu_for_gpu(v) for k, v in kwargs.items()})

    @functools.wraps(join)
    def init_process_group(backend: Any = None, *args: Any, **kwargs: Any) -> Any:
        return join(_stay("gloo") if backend == "nccl" else backend, *args, **kwargs)

    @functools.wraps(wrap)
    def wrap_distributed(self: Any, module: Any, device_ids: Any = None, *args: Any, **kwargs: Any) -> None:
        wrap(self, module, None, *args, **kwargs)

    torch.Tensor.to, distributed.init_process_group = to, init_process_group
    DistributedDataParallel.__init__ = wrap_distributed
    # Each is a function of its own, since torch.compile keeps a rule for each.
    torch.Tensor.cuda = _stay
    torch.UntypedStorage.cuda = lambda storage, *_, **__: _stay(storage)
    torch.cuda.set_device = lambda device: None
    torch.cuda.synchronize = lambda device=None: None
    torch.cuda.current_device = lambda: _stay(torch.device("cpu"))


@_without_gpu
def scatter_to_cpu(scatter_gather: Any) -> None:
    """Before 1.4.4, mmcv cannot unpack a batch for the CPU, or gives each tensor of a list another axis."""

    def unpacked(value: Any) -> Any:
        if isinstance(value, scatter_gather.DataContainer):
            if len(value.data) != 1:
                raise RuntimeError(
                    f"this batch is for {len(value.data)} GPUs, and there is none: ask for one"
                )
            return value.data[0]
        if isinstance(value, dict):
            return type(value)([(key, unpacked(item)) for key, item in value.items()])
        if isinstance(value, (list, tuple)):
            return (list if isinstance(value, list) else tuple)(map(unpacked, value))
        return value

    scatter_gather.scatter = lambda inputs, target_gpus, dim=0: [unpacked(inputs)]


@_without_gpu
def wrap_on_cpu(parallel: Any) -> None:
    """With no GPU, mmcv's wrappers hand a batch to the model still packed."""

    def unpacking(method: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(method)
        def call(self: Any, *inputs: Any, **kwargs: Any) -> Any:
            args, keywords = parallel.scatter((inputs, kwargs), [-1])[0]
            return method(self, *args, **keywords)

        return call

    def wrap(self: Any, module: Any, device_ids: Any = None, output_device: Any = None, dim: int = 0) -> None:
        super(DataParallel, self).__init__()  # torch's own would take Apple's GPU, which the model is not on.
        self.module, self.device_ids, self.dim = module, [], dim

    def direct(name: str) -> Callable[..., Any]:
        return lambda self, *args, **kwargs: getattr(self.module, name)(*args, **kwargs)

    single, several = parallel.MMDataParallel, parallel.MMDistributedDataParallel
    single.__init__ = wrap
    for name, of_module in _CALLS.items():
        # In some releases, the single wrapper's own way for the CPU never worked.
        setattr(single, name, unpacking(direct(of_module)))
        if hasattr(several, name):
            setattr(several, name, unpacking(getattr(several, name)))


@_without_gpu
def distribute_on_cpu(module: Any) -> None:
    """From 2.24, mmdet refuses to train on several processes without a GPU."""
    stock = module.build_ddp

    @functools.wraps(stock)
    def build_ddp(model: Any, device: str = "cuda", *args: Any, **kwargs: Any) -> Any:
        return stock(model, "cuda" if device == "cpu" else device, *args, **kwargs)

    module.build_ddp = build_ddp


@_without_gpu
def keep_full_precision(fp16: Any) -> None:
    """With `fp16`, mmcv halves a model's input and counts on CUDA's autocast for the weights."""
    stock = fp16.cast_tensor_type

    def cast_tensor_type(inputs: Any, src_type: Any, dst_type: Any) -> Any:
        return _stay(inputs) if dst_type == torch.half else stock(inputs, src_type, dst_type)

    if hasattr(fp16, "autocast"):
        fp16.cast_tensor_type = cast_tensor_type
