"""The parts of a recording that are about training."""

from typing import Any, Callable, Dict

from mmmigrate.verify.recorder.losses import record_losses
from mmmigrate.verify.recorder.metrics import record_metrics
from mmmigrate.verify.recorder.mmdet2 import Mmdet2
from mmmigrate.verify.recorder.mmdet3 import Mmdet3
from mmmigrate.verify.recorder.rates import record_optimizer, record_schedule
from mmmigrate.verify.recorder.samples import record_datasets, record_samples

RECORDERS: Dict[str, Callable[..., Any]] = {
    "datasets": record_datasets,
    "samples": record_samples,
    "optimizer": record_optimizer,
    "schedule": record_schedule,
    "losses": record_losses,
    "metrics": record_metrics,
}
"""Each takes the install, and what was recorded earlier if this run is to be compared with that."""


def installed_mmdet() -> Any:
    import mmcv

    return Mmdet2 if hasattr(mmcv, "Config") else Mmdet3
