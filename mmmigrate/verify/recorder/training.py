"""The parts of a recording that are about training."""

import sys
from typing import Any, Callable, Dict, List

from mmmigrate.verify.recorder.losses import record_losses
from mmmigrate.verify.recorder.metrics import record_metrics
from mmmigrate.verify.recorder.mmdet1 import Mmdet1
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
    import mmdet

    if mmdet.__version__.startswith(("0.", "1.")):
        return Mmdet1
    return Mmdet2 if hasattr(mmcv, "Config") else Mmdet3


def record_training(install: Any, parts: List[str]) -> Dict[str, Any]:
    training, failures = {}, {}
    for part in parts:
        try:
            training[part] = RECORDERS[part](install, None)
        except Exception as error:  # The data may be elsewhere, and a fork is anyone's code.
            failures[part] = f"{type(error).__name__}: {error}"[:300]
            sys.stderr.write(f"warning: cannot record the {part}: {failures[part]}\n")
    return dict(training=training, not_recorded=failures)
