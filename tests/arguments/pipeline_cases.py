"""The cases for transforms."""

from tests.arguments import project
from tests.arguments.case import Also, at, insert, put, single, vary

SAMPLES, DETECTIONS, TRAIN = ("samples",), ("detections",), "data.train.pipeline"
DISK = dict(backend="disk")
CROWDS = put("data.train.ann_file", "crowds.json")
FLOATS = put(f"{TRAIN}.0.to_float32", True)


def step(kind, base=None, *, before=(), needs="", masks=False, seg=False, together=True, **values):
    """A transform after `Resize`."""
    place = at(f"{TRAIN}.3", *before, insert(3, dict(type=kind)), masks=masks, seg=seg)
    return vary(kind, place, SAMPLES, base, needs=needs, together=together, values=values)


def own(index, kind, *before, masks=False, seg=False, together=True, **values):
    """A transform that the pipeline has anyway."""
    place = at(f"{TRAIN}.{index}", *before, masks=masks, seg=seg)
    return vary(kind, place, SAMPLES, together=together, values=values)


def mixing(*steps):
    def edit(settings):
        inner = settings["data"]["train"]
        pipeline, inner["pipeline"] = inner["pipeline"], inner["pipeline"][:2]
        inner["pipeline"].append(dict(type="Resize", img_scale=(48, 32), keep_ratio=False))
        wrapper = dict(
            type="MultiImageMixDataset", dataset=inner, pipeline=[*map(dict, steps), *pipeline[3:]]
        )
        settings["data"]["train"] = wrapper

    return edit


def mixer(kind, base, masks=False, label="", **values):
    return vary(
        kind,
        at(f"{TRAIN}.0", mixing(dict(type=kind)), masks=masks),
        SAMPLES,
        base,
        label=label,
        values=values,
    )


def unfiltered(**values):
    return {key: Also({"skip_filter": False, key: value}) for key, value in values.items()}


def in_both(index, **changes):
    """Edits that change a step of the train pipeline and the same step of the test pipelines."""
    paths = [
        f"data.{split}.pipeline.{'0' if index == 0 else f'1.transforms.{index - 1}'}"
        for split in ("val", "test")
    ]
    return [
        put(f"{path}.{key}", value) for path in (f"{TRAIN}.{index}", *paths) for key, value in changes.items()
    ]


ONE_CHANNEL = in_both(3, mean=[120.0], std=[60.0], to_rgb=False)
LOADING = [
    *own(0, "LoadImageFromFile", to_float32=True, channel_order="rgb", file_client_args=DISK),
    *own(0, "LoadImageFromFile", *ONE_CHANNEL, color_type="grayscale"),
    *single(
        "16-bit images",
        at(f"{TRAIN}.0", *ONE_CHANNEL, put("data.train.img_prefix", "deep/")),
        SAMPLES,
        dict(color_type="unchanged"),
    ),
    *own(1, "LoadAnnotations", masks=True, seg=True, with_mask=True, with_seg=True, file_client_args=DISK),
    *own(1, "LoadAnnotations", masks=True, poly2mask=False),
    *own(1, "LoadAnnotations", put(f"{TRAIN}.6.keys", ["gt_bboxes", "img"]), with_label=False),
    *own(
        1,
        "LoadAnnotations",
        put(f"{TRAIN}.6.keys", ["img", "gt_labels", "gt_masks"]),
        masks=True,
        with_bbox=False,
    ),
    *own(1, "LoadAnnotations", denorm_bbox=True),
]

TWO = [(80, 40), (56, 64)]
SIZES = [
    *own(
        2,
        "Resize",
        masks=True,
        seg=True,
        img_scale=(50, 90),
        keep_ratio=False,
        interpolation="nearest",
        bbox_clip_border=False,
        backend="pillow",
        ratio_range=(0.6, 1.3),
        img_scale_2=Also(img_scale=TWO),
        img_scale_3=Also(img_scale=TWO, keep_ratio=False),
        multiscale_mode=Also(img_scale=TWO, multiscale_mode="value"),
    ),
    *step("Resize", dict(img_scale=(40, 40)), override=True),
    *own(
        4,
        "Pad",
        masks=True,
        seg=True,
        size_divisor=24,
        size=Also(size=(96, 112), size_divisor=...),
        pad_to_square=Also(pad_to_square=True, size_divisor=...),
        pad_val=dict(img=3, masks=0, seg=7),
        pad_val_2=1,
    ),
    *step("Pad", dict(size=(90, 100)), pad_val_3=dict(img=(114, 114, 114)), pad_val_4=114),
    *own(3, "Normalize", mean=[1.0, 2.0, 3.0], std=[1.0, 1.0, 1.0], to_rgb=False),
    *own(5, "DefaultFormatBundle", img_to_float=False, pad_val=dict(img=2, masks=0, seg=255)),
    *own(6, "Collect", keys=["img", "gt_bboxes", "gt_labels", "gt_bboxes_ignore"], meta_keys=("img_shape",)),
    *step(
        "Compose",
        transforms=[dict(type="RandomFlip", flip_ratio=0.5), dict(type="RandomCrop", crop_size=(30, 50))],
    ),
]

AS_TENSORS = [
    dict(type="ImageToTensor", keys=["img"]),
    dict(type="ToTensor", keys=["gt_bboxes", "gt_labels"]),
]
CONTAINERS = dict(
    type="ToDataContainer", fields=[dict(key="img", stack=True), dict(key="gt_bboxes"), dict(key="gt_labels")]
)
TRANSPOSED = [
    dict(type="Transpose", keys=["img"], order=(2, 0, 1)),
    dict(type="ToTensor", keys=["img", "gt_bboxes", "gt_labels"]),
]
FORMATS = [
    *single(
        "tensors by hand",
        at(f"{TRAIN}.5", put(f"{TRAIN}.5", CONTAINERS), insert(5, *AS_TENSORS)),
        SAMPLES,
        arguments=("ImageToTensor.keys", "ToTensor.keys", "ToDataContainer.fields"),
    ),
    *single(
        "channels first by hand",
        at(f"{TRAIN}.5", put(f"{TRAIN}.5", CONTAINERS), insert(5, *TRANSPOSED)),
        SAMPLES,
        arguments=("Transpose.keys", "Transpose.order"),
    ),
]

FLIP = dict(type="RandomFlip", flip_ratio=0.5)
CENTRED = dict(
    crop_size=(40, 56),
    ratios=(1.0,),
    border=16,
    mean=[9, 50, 99],
    std=[1, 1, 1],
    to_rgb=False,
    test_pad_mode=None,
)
CROPS = [
    *step(
        "RandomFlip",
        dict(flip_ratio=0.5),
        masks=True,
        seg=True,
        flip_ratio=0.8,
        direction="vertical",
        direction_2=Also(direction=["horizontal", "diagonal"]),
        flip_ratio_2=Also(flip_ratio=[0.2, 0.5], direction=["horizontal", "vertical"]),
    ),
    *step("RandomShift", dict(max_shift_px=12), shift_ratio=0.9, max_shift_px=30, filter_thr_px=9),
    *step(
        "RandomCrop",
        dict(crop_size=(36, 50)),
        masks=True,
        seg=True,
        crop_size=(50, 30),
        allow_negative_crop=True,
        recompute_bbox=True,
        bbox_clip_border=False,
        crop_type=Also(crop_type="absolute_range"),
        crop_type_2=Also(crop_type="relative", crop_size=(0.5, 0.8)),
        crop_type_3=Also(crop_type="relative_range", crop_size=(0.5, 0.8)),
    ),
    *step(
        "Expand",
        dict(ratio_range=(1, 2), seg_ignore_label=255),
        masks=True,
        seg=True,
        mean=(10, 90, 200),
        to_rgb=Also(mean=(10, 90, 200), to_rgb=False),
        ratio_range=(1.2, 1.5),
        seg_ignore_label=9,
        prob=0.9,
    ),
    *step(
        "MinIoURandomCrop",
        dict(min_ious=(0.01,)),
        masks=True,
        min_ious=(0.005, 0.02),
        min_crop_size=0.6,
        bbox_clip_border=False,
    ),
    *step(
        "RandomCenterCropPad",
        CENTRED,
        before=[FLOATS],
        crop_size=(64, 32),
        ratios=(0.8, 1.2),
        border=8,
        mean=[0, 0, 0],
        std=[2, 2, 2],
        to_rgb=True,
        bbox_clip_border=False,
    ),
    *step(
        "FilterAnnotations",
        dict(min_gt_bbox_wh=(9, 9)),
        masks=True,
        min_gt_bbox_wh=(40, 20),
        by_mask=True,
        min_gt_mask_area=Also(by_mask=True, min_gt_mask_area=1100),
        by_box=Also(by_box=False, by_mask=True),
        keep_empty=Also(keep_empty=False, min_gt_bbox_wh=(45, 45)),
    ),
    *step(
        "CutOut",
        dict(n_holes=2, cutout_shape=(8, 20)),
        n_holes=(1, 4),
        cutout_shape=[(4, 12), (30, 6)],
        fill_in=(9, 99, 200),
        cutout_ratio=Also(cutout_shape=..., cutout_ratio=(0.1, 0.4)),
    ),
    *single(
        "two flips",
        at(f"{TRAIN}.4", insert(3, FLIP, dict(FLIP, direction="vertical"))),
        SAMPLES,
        mend="repeated-flips",
    ),
    *single(
        "three flips", at(f"{TRAIN}.4", insert(3, FLIP, FLIP, dict(FLIP, direction="vertical"))), SAMPLES
    ),
    *single(
        "a crop between flips",
        at(f"{TRAIN}.5", insert(3, FLIP, dict(type="RandomCrop", crop_size=(40, 40)), FLIP)),
        SAMPLES,
    ),
    *single(
        "a shift among crowds",
        at(f"{TRAIN}.3", CROWDS, insert(3, dict(type="RandomShift", shift_ratio=1.0, filter_thr_px=9))),
        SAMPLES,
    ),
    *single(
        "a centred crop among crowds",
        at(f"{TRAIN}.3", CROWDS, FLOATS, insert(3, dict(CENTRED, type="RandomCenterCropPad"))),
        SAMPLES,
        dict(crop_size=(16, 16)),
    ),
    *single("a flip after Pad", at(f"{TRAIN}.5", insert(5, dict(FLIP, flip_ratio=1.0))), SAMPLES),
    *single(
        "a flip after Expand",
        at(
            f"{TRAIN}.4",
            insert(3, dict(type="Expand", prob=1.0, ratio_range=(2, 2)), dict(FLIP, flip_ratio=1.0)),
        ),
        SAMPLES,
    ),
    *single(
        "a crop after Normalize",
        at(f"{TRAIN}.4", insert(4, dict(type="RandomCrop", crop_size=(40, 50)))),
        SAMPLES,
    ),
    *single(
        "a hole after Normalize",
        at(f"{TRAIN}.4", insert(4, dict(type="CutOut", n_holes=1, cutout_shape=(20, 20)))),
        SAMPLES,
    ),
]

SURE = dict(level=10, prob=1.0, random_negative_prob=0.0)
MOVES = dict(level=5, prob=0.0, img_fill_val=(9, 99, 200), random_negative_prob=1.0)
NO_CHANGE = dict(brightness_delta=0, contrast_range=(1, 1), saturation_range=(1, 1), hue_delta=0)
CROP_AND_FLIP = [
    [dict(type="RandomCrop", crop_size=(30, 50))],
    [dict(type="Resize", img_scale=(40, 30), override=True), FLIP],
]
COLOURS = [
    *step(
        "PhotoMetricDistortion",
        NO_CHANGE,
        together=False,
        brightness_delta=60,
        contrast_range=(2, 2),
        saturation_range=(0.3, 0.3),
        saturation_range_2=(3, 3),
        hue_delta=90,
    ),
    *step("YOLOXHSVRandomAug", hue_delta=40, saturation_delta=5, value_delta=90),
    *(
        case
        for kind in ("Color", "Brightness", "Contrast")
        for case in step(f"{kind}Transform", dict(level=10, prob=1.0), together=False, level=5, prob=0.3)
    ),
    *step("EqualizeTransform", prob=1.0),
    *step(
        "Shear",
        SURE,
        masks=True,
        together=False,
        **MOVES,
        direction="vertical",
        max_shear_magnitude=0.5,
        interpolation="nearest",
    ),
    *step(
        "Rotate",
        SURE,
        masks=True,
        together=False,
        **MOVES,
        scale=1.5,
        center=(5, 5),
        max_rotate_angle=60,
    ),
    *step(
        "Translate",
        dict(SURE, max_translate_offset=8.0),
        together=False,
        **MOVES,
        direction="vertical",
        max_translate_offset=20.0,
        min_size=12,
    ),
    *(
        case
        for kind in ("Shear", "Rotate", "Translate")
        for case in step(kind, SURE, seg=True, seg_ignore_label=7)
    ),
    *step("AutoAugment", policies=CROP_AND_FLIP),
]

WITH_LABELS = dict(type="BboxParams", format="pascal_voc", label_fields=["gt_labels"])
ALBU_CROP = [dict(type="Crop", x_min=20, y_min=0, x_max=58, y_max=40)]
ALBU = step(
    "Albu",
    dict(transforms=ALBU_CROP, bbox_params=WITH_LABELS),
    needs="albumentations",
    together=False,
    transforms=[dict(type="VerticalFlip", p=1.0)],
    bbox_params=dict(WITH_LABELS, min_visibility=0.5, filter_lost_elements=True),
    keymap=Also(
        keymap=dict(img="image", gt_bboxes="bboxes", gt_labels="labels"),
        bbox_params=dict(WITH_LABELS, label_fields=["labels"]),
    ),
    update_pad_shape=True,
    skip_img_without_anno=True,
)

MIXES = [
    *mixer(
        "Mosaic",
        dict(img_scale=(32, 40)),
        img_scale=(40, 24),
        center_ratio_range=(0.9, 1.1),
        bbox_clip_border=False,
        pad_val=0,
        prob=0.5,
        **unfiltered(min_bbox_size=8),
        skip_filter=Also(skip_filter=False),
    ),
    *mixer(
        "MixUp",
        dict(img_scale=(32, 48), ratio_range=(1.0, 1.0), flip_ratio=0.0),
        img_scale=(40, 48),
        ratio_range=(1.2, 1.6),
        ratio_range_2=Also(ratio_range=(0.5, 0.5)),
        flip_ratio=1.0,
        pad_val=0,
        max_iters=1,
        bbox_clip_border=False,
        **unfiltered(min_bbox_size=16, min_area_ratio=1.5, max_aspect_ratio=1.1),
        skip_filter=Also(skip_filter=False),
    ),
    *step(
        "RandomAffine",
        max_rotate_degree=40.0,
        max_translate_ratio=0.3,
        scaling_ratio_range=(0.9, 1.1),
        max_shear_degree=20.0,
        border=(-4, -12),
        border_val=(0, 9, 200),
        bbox_clip_border=False,
        **unfiltered(min_bbox_size=16, min_area_ratio=0.9, max_aspect_ratio=1.2),
        skip_filter=Also(skip_filter=False),
    ),
    *mixer(
        "CopyPaste",
        {},
        masks=True,
        max_num_pasted=2,
        bbox_occluded_thr=1,
        mask_occluded_thr=20,
        selected=False,
    ),
    *mixer("CopyPaste", {}, label=" of boxes", selected=False, max_num_pasted=Also(max_num_pasted=3)),
    *vary(
        "MultiImageMixDataset",
        at("data.train", mixing(dict(type="Mosaic", img_scale=(32, 32)), FLIP)),
        SAMPLES,
        values=dict(skip_type_keys=["Mosaic"], max_refetch=3, dataset=Also(), pipeline=Also()),
    ),
]

VIEWS, TESTED = "data.test.pipeline.1", project.dataset()["pipeline"][1]["transforms"]
TESTING = [
    *vary(
        "MultiScaleFlipAug",
        at(VIEWS),
        DETECTIONS,
        together=False,
        values=dict(
            img_scale=(40, 100),
            img_scale_2=[(80, 60), (60, 40)],
            scale_factor=Also(img_scale=..., scale_factor=2.0),
            scale_factor_2=Also(img_scale=..., scale_factor=1.35),
            flip=True,
            flip_direction=Also(flip=True, flip_direction="vertical"),
            transforms=[dict(type="Resize", keep_ratio=False), *TESTED[1:]],
        ),
    ),
    *single(
        "no Resize to test",
        at(VIEWS),
        DETECTIONS,
        dict(img_scale=..., scale_factor=1.0, transforms=TESTED[1:]),
        mend="test-scale-factor",
    ),
]

CASES = [*LOADING, *SIZES, *FORMATS, *CROPS, *COLOURS, *ALBU, *MIXES, *TESTING]
