"""The cases for `train_cfg` and `test_cfg`."""

from mmmigrate.source.tree import plain
from tests.arguments import project
from tests.arguments.case import Also, Case, at, find, put, single, vary
from tests.rules.v2_to_v3 import families

LOSSES, DETECTIONS = ("losses",), ("detections",)
TWO_STAGES = put("model", project.mask_rcnn())
SOFT = dict(type="soft_nms", iou_threshold=0.3, min_score=0.1)
IGNORING = put("data.train.pipeline.6.keys", ["img", "gt_bboxes", "gt_labels", "gt_bboxes_ignore"])
PROPOSALS = dict(nms_pre=10, max_per_img=5, nms=dict(type="nms", iou_threshold=0.2), min_bbox_size=20)


def two_stages(owner, path, parts, **values):
    cases = vary(owner, at(f"model.{path}", TWO_STAGES, masks=True), parts, label=f" {path}", values=values)
    for case in cases:
        case.arguments += (f"heads.{path.split('.')[1]}",)
    return cases


ASSIGNING = dict(
    pos_iou_thr=0.6,
    neg_iou_thr=(0.1, 0.3),
    min_pos_iou=0.45,
    gt_max_assign_all=False,
    match_low_quality=False,
    ignore_iof_thr=0.3,
    ignore_wrt_candidates=Also(ignore_iof_thr=0.3, ignore_wrt_candidates=False),
    gpu_assign_thr=1,
    iou_calculator=dict(type="BboxOverlaps2D", scale=2.0),
)
RANDOM = dict(type="RandomSampler", num=8, pos_fraction=0.5, add_gt_as_proposals=False)
SAMPLING = two_stages(
    "RandomSampler",
    "train_cfg.rcnn.sampler",
    LOSSES,
    num=8,
    pos_fraction=0.1,
    neg_pos_ub=1,
    add_gt_as_proposals=True,
)
for case in SAMPLING:
    case.arguments += tuple(name.replace("Random", "Base") for name in case.arguments)
CASES = [
    *vary(
        "heads",
        at("model.test_cfg"),
        DETECTIONS,
        label=" test_cfg",
        values=dict(
            nms_pre=7,
            score_thr=0.5,
            nms=SOFT,
            nms_2=Also(nms=dict(SOFT, class_agnostic=True)),
            max_per_img=3,
            min_bbox_size=20,
            deploy_nms_pre=5,
        ),
    ),
    *vary(
        "heads",
        at("model.train_cfg"),
        LOSSES,
        values=dict(
            allowed_border=0,
            pos_weight=2.0,
            sampler=RANDOM,
            assigner=dict(type="MaxIoUAssigner", pos_iou_thr=0.3, neg_iou_thr=0.2),
        ),
    ),
    *vary("MaxIoUAssigner", at("model.train_cfg.assigner", IGNORING), LOSSES, values=ASSIGNING),
    *single(
        "crowd boxes that are not collected",
        at("model.train_cfg.assigner"),
        LOSSES,
        dict(ignore_iof_thr=0.3),
        mend="ignored-boxes",
    ),
    *SAMPLING,
    *two_stages("heads", "train_cfg.rpn", LOSSES, allowed_border=4, pos_weight=3.0),
    *two_stages("heads", "train_cfg.rpn_proposal", LOSSES, **PROPOSALS),
    *two_stages(
        "heads",
        "train_cfg.rcnn",
        LOSSES,
        pos_weight=3.0,
        sampler=dict(RANDOM, type="OHEMSampler"),
        sampler_2=Also(sampler=dict(RANDOM, type="IoUBalancedNegSampler")),
        soft_mask_target=True,
    ),
    *two_stages("heads", "test_cfg.rpn", DETECTIONS, **PROPOSALS),
    *two_stages(
        "heads", "test_cfg.rcnn", DETECTIONS, score_thr=0.35, nms=SOFT, max_per_img=3, mask_thr_binary=0.45
    ),
]

# The settings that only one family of upstream's has, all changed at once.
OF_FAMILIES = {
    "centernet": {"test_cfg.topk": 7, "test_cfg.local_maximum_kernel": 5},
    "ddod": {"train_cfg.reg_assigner.topk": 4},
    "dynamic_rcnn": {"train_cfg.rcnn.dynamic_rcnn.iou_topk": 5},
    "grid_rcnn": {"train_cfg.rcnn.pos_radius": 2, "train_cfg.rcnn.max_num_grid": 3},
    "point_rend": {
        "train_cfg.rcnn.num_points": 20,
        "train_cfg.rcnn.oversample_ratio": 2,
        "train_cfg.rcnn.importance_sample_ratio": 0.5,
        "test_cfg.rcnn.subdivision_steps": 2,
        "test_cfg.rcnn.subdivision_num_points": 50,
        "test_cfg.rcnn.scale_factor": 3,
    },
    "solo": {
        "test_cfg.mask_thr": 0.45,
        "test_cfg.filter_thr": 0.002,
        "test_cfg.kernel": "linear",
        "test_cfg.sigma": 1.0,
    },
    "tood": {
        "train_cfg.initial_epoch": 0,
        "train_cfg.initial_assigner.topk": 4,
        "train_cfg.alpha": 2,
        "train_cfg.beta": 3,
    },
    "yolact": {"train_cfg.neg_pos_ratio": 1, "test_cfg.iou_thr": 0.3, "test_cfg.top_k": 5},
    "yolov3": {"test_cfg.conf_thr": 0.5},
}


def of_family(stock_configs, root, family, changes, name=None, parts=("detections", "losses"), **options):
    """A stock config, made small, on the project's data."""
    settings = families.small(stock_configs, family, root)
    settings = eval(repr(plain(settings)).replace(f"{root}/pets.json", "coco.json").replace(f"{root}/", ""))
    for path, value in changes.items():
        put(path if "." not in path or path.startswith("optimizer") else f"model.{path}", value)(settings)
    arguments = tuple(f"heads.{key}" for path in changes for key in path.split(".")[1:])
    return Case(
        name or f"heads of {family}", settings, [find(settings, "model")], parts, arguments, **options
    )


def of_families(stock_configs, root):
    cases = [of_family(stock_configs, root, family, changes) for family, changes in OF_FAMILIES.items()]
    # CenterNet's own test pipeline sets these.
    cases[0].arguments += tuple(
        f"RandomCenterCropPad.test_{name}" for name in ("mode", "pad_mode", "pad_add_pix")
    )
    cases.append(of_family(stock_configs, root, "htc", {}, "smaller label maps", LOSSES))
    cases[-1].arguments, cases[-1].varied = ("SegRescale.scale_factor",), []
    keys = {"optimizer.paramwise_cfg.custom_keys.head": dict(lr_mult=10.0)}
    for family in ("detr", "deformable_detr_two_stage"):
        cases.append(
            of_family(
                stock_configs,
                root,
                family,
                keys,
                f"a key for the head of {family}",
                ("optimizer",),
                mend="parameter-names",
            )
        )
    cases.append(
        of_family(
            stock_configs, root, "detr", {}, "the first weights of detr", ("zeros",), mend="detr-biases"
        )
    )
    return cases
