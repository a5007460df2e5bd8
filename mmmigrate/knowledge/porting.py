"""What 3.x can still do for modules that were written for 2.x."""

from __future__ import annotations

import re
from typing import Literal

Kind = Literal["model", "data", "hook", "optimizer", "runner"]
"""What a registered type is for. Two kinds may each have a type of one name."""

CARRIED_SCOPE = "carried"
"""The package of carried code, and the scope of its types. A number follows if the name is taken."""

# Up to 2.11, mmdet used OpenMMLab's fork of pycocotools, whose methods have other names.
FIRST_WITH_PLAIN_COCO_API = (2, 12)
SNAKE_CASE_COCO = {"pycocotools.coco.COCO": "mmdet.datasets.api_wrappers.COCO"}

FIRST_WITH_MMCV_1 = (2, 3)
"""Earlier releases compiled their own operators, and took a GPU for granted."""
CHANGED_SINCE_MMCV_0 = ("impad", "impad_to_multiple")
"""The adapters' `mmcv0` module has these."""

TYPES_BY_ATTRIBUTE: dict[str, Kind] = {
    "core/bbox/assigners": "model",
    "core/bbox/samplers": "model",
    "ops": "model",
    "datasets": "data",
}
"""The packages in which 0.6 and 1.x look a type up with `getattr`, where 2.x has a registry."""
EARLY_REGISTRIES = ("utils/registry", "models/registry")
"""Where 0.6 and 1.x define their own `Registry`."""
EARLY_EVALUATION = "core/evaluation/eval_hooks"
"""Up to 1.0, its hooks did what a dataset's `evaluate` does later."""
FIRST_WITH_EVALUATE = (1, 1)
FIRST_WITH_TORCH_DDP = (1, 1)
"""Earlier releases gathered the gradients themselves, and so did not mind a parameter that got none."""

LOOKS_COMPILED = re.compile(r"(_ext|_cuda|_cpu|\b_C|cpp_extension|\bpyximport)\b")

OTHER_TOOLBOXES = frozenset({"mmseg", "mmcls", "mmpose", "mmaction", "mmdet3d", "mmocr", "mmedit", "mmtrack"})
"""Their releases for mmcv 1.x cannot be installed beside 3.x."""

REGISTRY_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("DATASETS", "PIPELINES"), "data"),
    "HOOKS": "hook",
    **dict.fromkeys(("OPTIMIZERS", "OPTIMIZER_BUILDERS"), "optimizer"),
    "RUNNERS": "runner",
}
"""Any other registry holds parts of a model."""

LEAF_SLOTS = ("backbone", "neck", "norm_cfg", "conv_cfg", "act_cfg", "dcn", "plugins")
"""The keys of a model under which 3.x calls a part as 2.x did. So are those that begin with `loss`."""

FIRST_WITH_INIT_CFG = (2, 12)
"""Earlier parts initialise through `init_weights(pretrained)`, which no later detector calls so."""
FIRST_DETECTING_AS_V3 = (2, 18)
"""Before it, `nms_pre` counted anchors and not pairs of anchor and class."""

TRAINING_MODULES = (
    "apis/train",
    "apis/test",
    "datasets/builder",
    "datasets/samplers",
    "core/evaluation/eval_hooks",
)
"""The parts of 2.x whose work the loops and samplers of 3.x have taken over."""

REPLACED_MODULES = (*TRAINING_MODULES, "apis", "core/hook", "core/optimizer", "core/utils/dist_utils")
"""With those, the parts that no longer run even where the model and the data are carried."""

RUNNER_ATTRIBUTES = frozenset(
    """
    model optimizer epoch iter inner_iter max_epochs max_iters rank world_size logger work_dir timestamp
    model_name mode meta outputs log_buffer data_loader data_batch batch_processor current_lr current_momentum
    save_checkpoint load_checkpoint resume register_hook register_hook_from_cfg call_hook
    """.split()  # noqa: SIM905
)
"""What a carried hook can ask of the runner."""
FIXED_IN_RUNNER = frozenset({"model", "batch_processor", "save_checkpoint"})
"""The old loop would have used what a hook put here."""
LOST_FROM_RUNNER = frozenset({"hooks", "train", "val", "run", "run_iter"})
"""Even a hook that first asks whether the runner has these would act otherwise without them."""

PLAIN_TRANSFORMS = frozenset(
    """
    LoadImageFromFile LoadAnnotations Resize RandomFlip Normalize Pad DefaultFormatBundle ImageToTensor
    Collect MultiScaleFlipAug
    """.split()  # noqa: SIM905
)
"""With these, 3.x's pipeline hands a model all that 2.x's did."""
PLAIN_INPUTS = frozenset({"img", "gt_bboxes", "gt_labels", "gt_masks"})

# By these a model shows that it is for another toolbox.
FOREIGN_MODEL_KEYS = frozenset(
    {"decode_head", "keypoint_head", "cls_head", "voxel_layer", "pts_voxel_layer", "generator", "tracker"}
)
FOREIGN_MODEL_TYPES = frozenset(
    {"ImageClassifier", "EncoderDecoder", "TopDown", "BottomUp", "ParametricMesh"}
)
