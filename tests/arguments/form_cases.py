"""Other ways to write a value, and settings that matter only together."""

import copy
from dataclasses import replace
from itertools import combinations

from tests.arguments import data_cases, schedule_cases
from tests.arguments.case import at, insert, put, single
from tests.arguments.data_cases import DATA, METRICS, TRAIN
from tests.arguments.pipeline_cases import DETECTIONS, FLIP, SAMPLES, in_both
from tests.arguments.schedule_cases import BEST, GROUPS, PARAMWISE, RUN, TEN_STEPS, running

PIPELINE = "data.train.pipeline"


def _is_number(value):
    return type(value) in (int, float)


def _renumbered(value):
    """Whole numbers as floats, and whole floats as ints."""
    if isinstance(value, (list, tuple)):
        return type(value)(map(_renumbered, value))
    if not _is_number(value) or value % 1:
        return value
    return float(value) if type(value) is int else int(value)


def _forms(value):
    forms = {"as other numbers": _renumbered(value)}
    if isinstance(value, (list, tuple)) and not any(isinstance(item, dict) for item in value):
        forms["in other brackets"] = (tuple if isinstance(value, list) else list)(value)
    elif isinstance(value, str) or _is_number(value):
        forms["in a list"] = [value]
    elif isinstance(value, bool):
        forms["as a number"] = int(value)
    return {name: form for name, form in forms.items() if repr(form) != repr(value)}


def in_other_forms(cases):
    """Each varied argument in every other form. 2.28 refuses many of them, and those are not compared."""
    found = []
    for case in cases:
        key = case.arguments[0].rpartition(".")[2] if case.arguments else None
        for words, form in (
            _forms(case.varied[0][key]).items() if case.varied and key in case.varied[0] else ()
        ):
            settings, varied = copy.deepcopy((case.settings, case.varied))
            varied[0][key] = form
            found.append(
                replace(case, name=f"{case.name} {words}", settings=settings, varied=varied, lines=set())
            )
    return found


def _grey(**normalize):
    return (*in_both(0, color_type="grayscale"), *in_both(3, mean=[120.0], std=[60.0], **normalize))


def _with_one_channel(name, *steps, parts=SAMPLES, **normalize):
    edits = (*_grey(**normalize), put("model.backbone.in_channels", 1), insert(3, *steps))
    return single(f"one channel {name}", at(f"{PIPELINE}.3", *edits), parts)


CHANNELS = [
    *_with_one_channel("with to_rgb", parts=SAMPLES + DETECTIONS, to_rgb=True),
    *_with_one_channel("flipped and cropped", FLIP, dict(type="RandomCrop", crop_size=(40, 50))),
    *_with_one_channel("padded first", dict(type="Pad", size=(96, 96), pad_val=dict(img=114))),
    *_with_one_channel("normalised twice", dict(type="Normalize", mean=[3.0], std=[2.0])),
    *single(
        "one mean for three channels", at(f"{PIPELINE}.3", *in_both(3, mean=[120.0], std=[60.0])), SAMPLES
    ),
]

_CHOOSING = dict(
    classwise=True,
    metric_items=["mAP_50", "mAP"],
    iou_thrs=[0.5, 0.75],
    metric=["proposal", "bbox"],
    interval=2,
)
_CHOICES = [{key: _CHOOSING[key] for key in pair} for pair in combinations(_CHOOSING, 2)]
BEST_OF = [
    case
    for choice in _CHOICES
    if choice.keys() != {"metric_items", "metric"}  # 2.28 has no such items for proposals.
    for case in single(
        f"the best by 'auto' with {' and '.join(choice)}",
        running("evaluation"),
        RUN,
        dict(choice, save_best="auto"),
    )
]


def _balanced(name, inner, **options):
    wrapper = dict(type="ClassBalancedDataset", oversample_thr=0.9, dataset=inner, **options)
    return single(f"balancing {name}", at("data.train", put("data.train", wrapper)), DATA)


THAWING = (
    PARAMWISE,
    put("model.backbone.frozen_stages", 1),
    put("custom_hooks", [dict(type="ThawHook")]),
    put("custom_imports", dict(imports=["tests.arguments.observe"])),
)
VAL_PHASE = put("workflow", [("train", 2), ("val", 1)])
TOGETHER = [
    *_balanced("one of two classes", dict(TRAIN, classes=("cat",))),
    *_balanced(
        "two files", [dict(TRAIN, classes=("cat",)), dict(TRAIN, classes=("cat",), ann_file="lvis.json")]
    ),
    *_balanced("empty images", dict(TRAIN, filter_empty_gt=False), filter_empty_gt=False),
    *single(
        "a hook that thaws",
        running("optimizer.paramwise_cfg", *THAWING),
        ("thawed",),
        dict(norm_decay_mult=0.0),
    ),
    *single("frozen parameters", at("optimizer.paramwise_cfg", *THAWING), GROUPS, dict(bias_lr_mult=2.0)),
    *single("the best of every third epoch", running("evaluation"), RUN, dict(BEST, interval=3, rule="less")),
    *single(
        "a late start in iterations",
        running("evaluation", *TEN_STEPS, put("checkpoint_config.interval", 10)),
        RUN,
        dict(BEST, start=3),
    ),
    *single(
        "an average and the best",
        running("custom_hooks.0", put("custom_hooks", [dict(type="EMAHook")]), put("evaluation", BEST)),
        RUN,
        dict(momentum=0.3, warm_up=2),
    ),
    *single(
        "an average after validation",
        running("custom_hooks.0", put("custom_hooks", [dict(type="EMAHook")])),
        RUN,
        dict(momentum=0.3, priority="LOWEST"),
    ),
    *single(
        "an average just before validation",
        running("custom_hooks.0", put("custom_hooks", [dict(type="EMAHook")])),
        RUN,
        dict(momentum=0.3, priority="LOW"),
    ),
    *single(
        "batch norm and an odd batch",
        at("data", schedule_cases.SLOW, put("model.neck.norm_cfg", dict(type="BN"))),
        ("epoch",),
        dict(samples_per_gpu=3),
    ),
    *single(
        "a Pad that stays and anchors at the border",
        at(
            f"{PIPELINE}.3",
            insert(3, dict(type="Pad", size=(96, 112))),
            put("model.train_cfg.allowed_border", 0),
        ),
        ("losses",),
    ),
    *single("the middle format to train on", at("data.train"), DATA, data_cases.MIDDLE),
    *single(
        "XMLDataset at many thresholds",
        at("data.val", put("evaluation.iou_thr", [n / 100 for n in range(50, 100, 2)])),
        METRICS,
        dict(data_cases.voc(2012), type="XMLDataset"),
    ),
    *single(
        "a val phase",
        running("runner", VAL_PHASE, put("data.train", dict(type="RepeatDataset", times=1, dataset=TRAIN))),
        ("epoch",),
    ),
]

CASES = [*CHANNELS, *BEST_OF, *TOGETHER]
