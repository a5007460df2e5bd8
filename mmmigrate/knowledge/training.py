"""Where 2.x had the code whose work the loops and samplers of 3.x have taken over."""

from mmmigrate.knowledge.porting import TRAINING_MODULES

TRAINING_FILES = (
    *TRAINING_MODULES,
    *("datasets/loader", "core/optimizer/builder", "core/optimizers/builder", "core/utils/dist_utils"),
    *("utils/compat_config", "apis/inference", "core/hook"),
)
NO_TRAINING_CODE = frozenset(
    {"build_dataset", "_concat_dataset", "encode_mask_results", "collate", "reduce_mean"}
    | {"get_root_logger", "show_result", "show_result_pyplot"}
)
"""These stood in those files, but are carried where they are needed, or only log or draw."""
TRAINING_ENTRIES = {
    "apis": ("train_detector", "single_gpu_test", "multi_gpu_test", "set_random_seed"),
    "datasets": ("build_dataloader",),
    "utils": ("compat_cfg",),
}
"""What mmdet's tools call of them, by package."""
WITH_WHOLE_CONFIG = frozenset(
    {"tools/train", "tools/test", "train_detector", "_dist_train", "_non_dist_train"}
)
"""In the others, a `cfg` is only a part of the config."""

DRAWING_METHODS = frozenset({"show_result"})
"""Neither training nor testing needs these methods of a detector, and 3.x draws with its own code."""
