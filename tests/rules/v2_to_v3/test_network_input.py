"""The same sample and seed give the network the same input on both stacks. No size here is square."""

import pickle

import pytest

from tests.rules.v2_to_v3 import on_v3

pytestmark = pytest.mark.mmdet(3)

COLOURS = dict(mean=[120.0, 110.0, 100.0], std=[50.0, 60.0, 70.0])
NORMALIZE = dict(type="Normalize", **COLOURS)
RESIZE = dict(type="Resize", img_scale=(200, 120))
FLIP = dict(type="RandomFlip", flip_ratio=0.5)
PAD = dict(type="Pad", size_divisor=32)
FIXED = dict(type="Pad", size=(128, 224))


def crop(kind, size):
    return dict(type="RandomCrop", crop_type=kind, crop_size=size, allow_negative_crop=True)


def usual(*steps):
    return [*steps, FLIP, NORMALIZE, PAD]


TRAINING = {
    "keep_ratio by default": usual(RESIZE),
    "stretch": usual(dict(RESIZE, keep_ratio=False)),
    "range": usual(dict(RESIZE, img_scale=[(200, 80), (260, 140)])),
    "range, short edge first": usual(dict(RESIZE, img_scale=[(80, 200), (140, 260)], keep_ratio=False)),
    "range, mixed order": usual(dict(RESIZE, img_scale=[(80, 200), (260, 140)])),
    "choice": usual(dict(RESIZE, img_scale=[(200, 80), (220, 100), (120, 260)], multiscale_mode="value")),
    "ratio": usual(dict(RESIZE, img_scale=[(200, 120)], ratio_range=(0.5, 1.5), keep_ratio=False)),
    "absolute crop": usual(RESIZE, crop("absolute", (70, 130))),
    "relative crop": usual(RESIZE, crop("relative", (0.6, 0.9))),
    "absolute range crop": usual(RESIZE, crop("absolute_range", (70, 110))),
    "relative range crop": usual(RESIZE, crop("relative_range", (0.5, 0.9))),
    "policies": usual(dict(type="AutoAugment", policies=[[RESIZE], [crop("absolute", (70, 130)), RESIZE]])),
    "composed": usual(dict(type="Compose", transforms=[RESIZE, crop("absolute", (70, 130))])),
    "fixed size": [RESIZE, FLIP, NORMALIZE, FIXED],
    "pad, then normalise": [RESIZE, FLIP, FIXED, NORMALIZE],
    "pad with one number": [RESIZE, FLIP, dict(FIXED, pad_val=dict(img=114)), NORMALIZE],
    "pad with a colour after normalising": [RESIZE, FLIP, NORMALIZE, dict(PAD, pad_val=dict(img=(1, 2, 3)))],
    "normalise, then resize": [NORMALIZE, RESIZE, FLIP, PAD],
    "other colours than in testing": [RESIZE, FLIP, dict(NORMALIZE, to_rgb=False), PAD],
    "another divisor than in testing": [RESIZE, FLIP, NORMALIZE, dict(PAD, size_divisor=20)],
    "no padding": [RESIZE, FLIP, NORMALIZE],
    "rotate": usual(
        RESIZE, dict(type="Rotate", level=4, max_rotate_angle=20, random_negative_prob=1.0, prob=1.0)
    ),
    "shear": [
        RESIZE,
        FLIP,
        dict(
            type="Shear",
            level=10,
            max_shear_magnitude=1.0,
            direction="vertical",
            random_negative_prob=0.0,
            prob=1.0,
        ),
        NORMALIZE,
        PAD,
    ],
    "brightness": usual(RESIZE, dict(type="BrightnessTransform", level=10)),
    "equalize": [RESIZE, FLIP, dict(type="EqualizeTransform"), NORMALIZE, PAD],
}
BOXES_ONLY = {
    "center crop": [
        dict(
            type="RandomCenterCropPad",
            crop_size=(96, 160),
            ratios=(1.0,),
            border=32,
            to_rgb=True,
            test_pad_mode=None,
            **COLOURS,
        ),
        FLIP,
        NORMALIZE,
    ],
}
# 3.x draws these in another order or from another generator, so each range is closed to one value.
MIXING = {
    "mosaic": [dict(type="Mosaic", img_scale=(64, 96), center_ratio_range=(1, 1), min_bbox_size=3)],
    "mixup": [dict(type="MixUp", img_scale=(100, 140), ratio_range=(1, 1), flip_ratio=1.0)],
    "affine": [
        dict(
            type="RandomAffine",
            border=(-10, -25),
            max_rotate_degree=0,
            max_translate_ratio=0,
            scaling_ratio_range=(1, 1),
            max_shear_degree=0,
        )
    ],
}
TESTING = {
    "usual": [dict(type="Resize"), dict(type="RandomFlip"), NORMALIZE, PAD],
    "its own scale and odds": [
        dict(RESIZE, img_scale=(50, 50), keep_ratio=False),
        dict(FLIP, flip_ratio=1.0),
        NORMALIZE,
    ],
    "fixed size": [dict(type="Resize"), FLIP, NORMALIZE, FIXED],
    "grey border": [dict(type="Resize"), FLIP, dict(PAD, pad_val=dict(img=(128, 128, 128))), NORMALIZE],
    "square": [dict(type="Resize"), FLIP, dict(type="Pad", pad_to_square=True), NORMALIZE],
}


def config(
    pets, train=TRAINING["keep_ratio by default"], test=TESTING["usual"], masks=True, load=None, **options
):
    keys = ["img", "gt_bboxes", "gt_labels", *["gt_masks"] * masks]
    load = [dict(type="LoadImageFromFile", **load or {})]
    start = [*load, dict(type="LoadAnnotations", with_mask=masks)]
    end = [dict(type="DefaultFormatBundle"), dict(type="Collect", keys=keys)]
    meta = ("img_shape",)
    views = [
        *test,
        dict(type="ImageToTensor", keys=["img"]),
        dict(type="Collect", keys=["img"], meta_keys=meta),
    ]
    end[1]["meta_keys"] = meta
    coco = dict(
        type="CocoDataset",
        data_root=str(pets),
        ann_file="pets.json",
        img_prefix="images",
        classes=("cat", "dog"),
    )
    tester = dict(type="MultiScaleFlipAug", img_scale=(210, 120), flip=False, transforms=views)
    data = dict(
        train=dict(coco, pipeline=start + train + end, **options), test=dict(coco, pipeline=[*load, tester])
    )
    return dict(model=dict(type="RetinaNet"), data=data)


def mixed(pets, steps):
    settings = config(pets, [*steps, NORMALIZE], masks=False, ann_file="one.json")
    inner = settings["data"]["train"]
    inner["pipeline"], outer = inner["pipeline"][:2], inner["pipeline"][2:]
    settings["data"]["train"] = dict(type="MultiImageMixDataset", dataset=inner, pipeline=outer)
    return settings


def voc(pets, **options):
    settings = config(pets, masks=False)
    years = [str(pets / "VOC2007"), str(pets / "VOC2012")]
    lists = dict(ann_file=[str(pets / "ids.txt")] * 2, img_prefix=years, data_root=None)
    inner = dict(settings["data"]["train"], type="VOCDataset", **lists, **options)
    settings["data"]["train"] = dict(
        type="RepeatDataset", times=2, dataset=inner, img_prefix="left by a base"
    )
    return settings


def with_proposals(pets, file):
    settings = config(pets, [dict(type="LoadProposals"), *usual(RESIZE)], masks=False, proposal_file=file)
    settings["data"]["train"]["pipeline"][-1]["keys"].append("proposals")
    return settings


@pytest.fixture(scope="module")
def cases(pets):
    import json

    import numpy as np

    coco = json.loads((pets / "pets.json").read_text())
    alone = dict(coco, images=coco["images"][1:2], annotations=coco["annotations"][3:5])
    (pets / "one.json").write_text(json.dumps(alone))
    boxes = np.array([[10, 20, 50, 70], [0, 5, 140, 100]], dtype=np.float32)
    # 2.28's numpy does not know the name that numpy 2 has given its core.
    (pets / "old.pkl").write_bytes(pickle.dumps([boxes] * 5, 2).replace(b"numpy._core", b"numpy.core"))
    (pets / "new.pkl").write_bytes(pickle.dumps({f"images/{n}.jpg": dict(bboxes=boxes) for n in range(5)}))
    rgb = [RESIZE, FLIP, dict(NORMALIZE, to_rgb=False), PAD]
    return {
        **{("train", name): config(pets, steps) for name, steps in TRAINING.items()},
        **{
            ("train", name): config(pets, steps, masks=False, load=dict(to_float32=True))
            for name, steps in BOXES_ONLY.items()
        },
        **{("train", name): mixed(pets, steps) for name, steps in MIXING.items()},
        **{("test", name): config(pets, test=steps) for name, steps in TESTING.items()},
        ("test", "beside a fixed size"): config(pets, TRAINING["fixed size"]),
        ("test", "beside another divisor"): config(pets, TRAINING["another divisor than in testing"]),
        ("train", "loaded as RGB"): config(pets, rgb, load=dict(channel_order="rgb")),
        ("train", "empty images kept"): config(pets, filter_empty_gt=False),
        ("train", "both years of VOC"): voc(pets),
        ("train", "small VOC boxes"): voc(pets, min_size=52),
        ("train", "proposals"): with_proposals(pets, "old.pkl"),
    }


CASES = [
    *(("train", name) for name in (*TRAINING, *BOXES_ONLY, *MIXING)),
    *(
        ("train", name)
        for name in (
            "loaded as RGB",
            "empty images kept",
            "both years of VOC",
            "small VOC boxes",
            "proposals",
        )
    ),
    *(("test", name) for name in (*TESTING, "beside a fixed size", "beside another divisor")),
]
SEEDS = range(4)


@pytest.fixture(scope="module")
def old(on_v2, cases):
    return on_v2({(case, seed): ("sample", cases[case], case[0], seed) for case in cases for seed in SEEDS})


@pytest.mark.parametrize("case", CASES, ids=": ".join)
def test_the_network_gets_the_same(case, cases, old, migrate, pets):
    import numpy as np

    settings = with_proposals(pets, "new.pkl") if case[1] == "proposals" else cases[case]
    new = migrate(settings).config
    for seed in SEEDS:
        before, after = old((case, seed)), on_v3.sample(new, case[0], seed)
        assert before.keys() == after.keys()
        for key in before:
            np.testing.assert_allclose(after[key], before[key], atol=1e-4, err_msg=f"{key}, seed {seed}")
