"""A tiny project for 2.28: its data in each format, and the settings that every case starts from."""

import json
import pickle
import random

from PIL import Image

CLASSES = ("cat", "dog")
FIRST_BOX = (8, 6, 30, 26)
# Width, height, and objects as (label, x, y, width, height, is crowd). The last two are not trained on.
IMAGES = [
    (64, 48, [(0, *FIRST_BOX, 0), (1, 34, 20, 28, 26, 0), (1, 3, 38, 6, 7, 0)]),
    (60, 44, [(0, *FIRST_BOX, 0), (0, 40, 10, 12, 30, 0)]),
    (48, 64, [(0, *FIRST_BOX, 0), (1, 4, 30, 40, 30, 0), (0, 30, 2, 16, 22, 1)]),
    (70, 50, [(0, *FIRST_BOX, 0), (1, 20, 14, 44, 33, 0)]),
    (56, 40, []),
    (44, 30, [(1, 5, 5, 30, 20, 0)]),
]
NORM = dict(mean=[120.0, 110.0, 100.0], std=[60.0, 55.0, 50.0], to_rgb=True)
META = ("filename", "ori_shape", "img_shape", "pad_shape", "scale_factor")


def write_data(root):
    for name in ("images", "deep", "seg", "panoptic", "VOC2007", "VOC2012"):
        (root / name).mkdir(parents=True)
    chance = random.Random(0)
    for number, (width, height, objects) in enumerate(IMAGES):
        blocks = Image.frombytes("RGB", (7, 5), bytes(chance.randrange(256) for _ in range(105)))
        image = blocks.resize((width, height), Image.BICUBIC)
        image.save(root / f"images/{number}.jpg")
        image.convert("L").convert("I").point(lambda value: value * 200).convert("I;16").save(
            root / f"deep/{number}.jpg", "png"
        )
        labels = blocks.resize((width, height), Image.NEAREST).convert("L").point(lambda value: value % 5)
        labels.save(root / f"seg/{number}.png")
        labels.point(lambda value: 4 - value).save(root / f"seg/{number}_other.png")
        _write_voc(root, number, image, objects)
    _write_coco(root)
    _write_panoptic(root)
    (root / "ids.txt").write_text("".join(f"{number}\n" for number in range(len(IMAGES))))
    (root / "classes.txt").write_text("dog\ncat\n")


def write_arrays(root):
    """The files that need numpy."""
    import numpy as np

    (root / "proposals.pkl").write_bytes(pickle.dumps([np.float32([[1, 2, 30, 30, 1]] * 3)] * len(IMAGES)))
    infos = []
    for number, (width, height, objects) in enumerate(IMAGES):
        boxes = np.float32([(x, y, x + w, y + h) for _, x, y, w, h, _ in objects]).reshape(-1, 4)
        annotations = dict(bboxes=boxes, labels=np.int64([one[0] for one in objects]))
        infos.append(dict(filename=f"{number}.jpg", width=width, height=height, ann=annotations))
    (root / "middle.pkl").write_bytes(pickle.dumps(infos))


def _write_voc(root, number, image, objects):
    text = f"<size><width>{image.width}</width><height>{image.height}</height></size>"
    for label, x, y, w, h, crowd in objects:
        box = f"<xmin>{x}</xmin><ymin>{y}</ymin><xmax>{x + w}</xmax><ymax>{y + h}</ymax>"
        text += f"<object><name>{CLASSES[label]}</name><difficult>{crowd}</difficult>"
        text += f"<bndbox>{box}</bndbox></object>"
    for year in ("VOC2007", "VOC2012"):
        for images, annotations in (("JPEGImages", "Annotations"), ("jpg", "xml")):
            for name in (images, annotations):
                (root / year / name).mkdir(exist_ok=True)
            image.save(root / year / images / f"{number}.jpg")
            (root / year / annotations / f"{number}.xml").write_text(f"<annotation>{text}</annotation>")


def _images():
    for number, (width, height, _) in enumerate(IMAGES):
        name = f"{number}.jpg"
        for_lvis = dict(coco_url=name, neg_category_ids=[], not_exhaustive_category_ids=[])
        yield dict(for_lvis, id=number, file_name=name, segm_file=f"{number}.png", width=width, height=height)


def _write_coco(root):
    annotations = []
    for number, (_, _, objects) in enumerate(IMAGES):
        for label, x, y, w, h, crowd in objects:
            outline = [[x, y, x + w, y, x + w, y + h, x + w / 4, y + h]]
            ids = dict(id=len(annotations) + 1, image_id=number, category_id=label + 1, iscrowd=crowd)
            annotations.append(dict(ids, bbox=[x, y, w, h], area=w * h, segmentation=outline))
    categories = [dict(id=n, name=name, frequency="fc"[n - 1]) for n, name in enumerate(CLASSES, 1)]
    content = dict(info={}, images=list(_images()), annotations=annotations, categories=categories)
    (root / "coco.json").write_text(json.dumps(content))
    # The ClassAwareSampler of 2.28 needs the ids of the categories to be their labels.
    by_label = [dict(one, category_id=one["category_id"] - 1) for one in annotations]
    labels = [dict(one, id=one["id"] - 1) for one in categories]
    (root / "labels.json").write_text(json.dumps(dict(content, annotations=by_label, categories=labels)))
    # Each image gets a large crowd, beside objects that a crop or a shift easily loses.
    specks = [dict(one, bbox=[*one["bbox"][:2], 3, 3], iscrowd=0) for one in annotations]
    crowds = [dict(one, id=one["id"] + 99, bbox=[2, 2, 40, 26], iscrowd=1) for one in annotations]
    (root / "crowds.json").write_text(json.dumps(dict(content, annotations=specks + crowds)))
    lvis = [one for one in annotations if not one["iscrowd"]]
    (root / "lvis.json").write_text(json.dumps(dict(content, annotations=lvis)))


def _write_panoptic(root):
    """2.28 takes a panoptic dataset's classes to be COCO's 80 things and 53 kinds of stuff."""
    annotations = []
    for number, (width, height, objects) in enumerate(IMAGES):
        picture = Image.new("RGB", (width, height), (1, 0, 0))
        segments = [dict(id=1, category_id=133, iscrowd=0, bbox=[0, 0, width, height])]
        for id, (label, x, y, w, h, crowd) in enumerate(objects, 2):
            picture.paste((id, 0, 0), (x, y, x + w, y + h))
            segments.append(dict(id=id, category_id=label + 1, iscrowd=crowd, bbox=[x, y, w, h]))
        picture.save(root / f"panoptic/{number}.png")
        areas = picture.getchannel(0).histogram()
        segments = [dict(one, area=areas[one["id"]]) for one in segments]
        annotations.append(dict(image_id=number, file_name=f"{number}.png", segments_info=segments))
    content = dict(info={}, images=list(_images()), annotations=annotations)
    (root / "panoptic.json").write_text(json.dumps(content))


def name_panoptic_categories(root):
    """Completes the panoptic annotations, and writes the instances that go with them. It needs mmdet 2.28."""
    from mmdet.datasets import CocoPanopticDataset

    categories = [
        dict(id=n, name=name.strip(), isthing=int(n <= 80))
        for n, name in enumerate(CocoPanopticDataset.CLASSES, 1)
    ]
    for old, new, count in (("panoptic", "panoptic", 133), ("coco", "things", 80)):
        content = dict(json.loads((root / f"{old}.json").read_text()), categories=categories[:count])
        (root / f"{new}.json").write_text(json.dumps(content))


def _backbone():
    stages = dict(num_stages=2, strides=(1, 2), dilations=(1, 1), out_indices=(0, 1))
    return dict(
        backbone=dict(type="ResNet", depth=18, stem_channels=4, base_channels=4, **stages),
        neck=dict(type="FPN", in_channels=[4, 8], out_channels=8, num_outs=2),
    )


def _anchors():
    return dict(type="AnchorGenerator", scales=[3, 5], ratios=[1.0], strides=[4, 8])


def _nms(threshold):
    return dict(type="nms", iou_threshold=threshold)


def _assigner():
    return dict(type="MaxIoUAssigner", pos_iou_thr=0.5, neg_iou_thr=0.4, min_pos_iou=0)


def retinanet():
    head = dict(type="RetinaHead", num_classes=2, in_channels=8, feat_channels=8, stacked_convs=1)
    head.update(anchor_generator=_anchors(), loss_cls=dict(type="FocalLoss", use_sigmoid=True))
    return dict(
        type="RetinaNet",
        **_backbone(),
        bbox_head=head,
        train_cfg=dict(assigner=_assigner(), allowed_border=-1, pos_weight=-1, debug=False),
        test_cfg=dict(nms_pre=100, score_thr=0.05, nms=_nms(0.5), max_per_img=10),
    )


def mask_rcnn():
    def extractor(size):
        layer = dict(type="RoIAlign", output_size=size, sampling_ratio=2)
        return dict(type="SingleRoIExtractor", roi_layer=layer, out_channels=8, featmap_strides=[4, 8])

    def stage():
        sampler = dict(type="RandomSampler", num=16, pos_fraction=0.5, add_gt_as_proposals=False)
        return dict(assigner=_assigner(), sampler=sampler, pos_weight=-1, debug=False)

    def proposals():
        return dict(nms_pre=100, max_per_img=30, nms=_nms(0.7), min_bbox_size=0)

    roi_head = dict(type="StandardRoIHead", bbox_roi_extractor=extractor(3), mask_roi_extractor=extractor(4))
    roi_head["bbox_head"] = dict(
        type="Shared2FCBBoxHead", in_channels=8, fc_out_channels=8, roi_feat_size=3, num_classes=2
    )
    roi_head["mask_head"] = dict(
        type="FCNMaskHead", num_convs=1, in_channels=8, conv_out_channels=8, num_classes=2
    )
    detections = dict(score_thr=0.05, nms=_nms(0.5), max_per_img=10, mask_thr_binary=0.5)
    return dict(
        type="MaskRCNN",
        **_backbone(),
        rpn_head=dict(type="RPNHead", in_channels=8, feat_channels=8, anchor_generator=_anchors()),
        roi_head=roi_head,
        train_cfg=dict(
            rpn=dict(stage(), allowed_border=-1), rpn_proposal=proposals(), rcnn=dict(stage(), mask_size=8)
        ),
        test_cfg=dict(rpn=proposals(), rcnn=detections),
    )


def train_pipeline(*, masks=False, seg=False):
    keys = ["img", "gt_bboxes", "gt_labels", *["gt_masks"] * masks, *["gt_semantic_seg"] * seg]
    return [
        dict(type="LoadImageFromFile"),
        dict(type="LoadAnnotations", with_bbox=True, with_mask=masks, with_seg=seg),
        dict(type="Resize", img_scale=(80, 60), keep_ratio=True),
        dict(type="Normalize", **NORM),
        dict(type="Pad", size_divisor=16),
        dict(type="DefaultFormatBundle"),
        dict(type="Collect", keys=keys, meta_keys=META),
    ]


def _test_pipeline():
    steps = [dict(type="Resize", keep_ratio=True), dict(type="RandomFlip"), *train_pipeline()[3:5]]
    steps += [dict(type="ImageToTensor", keys=["img"]), dict(type="Collect", keys=["img"])]
    return [
        dict(type="LoadImageFromFile"),
        dict(type="MultiScaleFlipAug", img_scale=(80, 60), transforms=steps),
    ]


def dataset(pipeline=None, **changes):
    files = dict(ann_file="coco.json", img_prefix="images/", seg_prefix="seg/")
    return {
        "type": "CocoDataset",
        "classes": CLASSES,
        **files,
        "pipeline": pipeline or _test_pipeline(),
        **changes,
    }


def settings(**options):
    """Paths are relative to the folder of `write_data`. Nothing in the pipeline is left to chance."""
    splits = dict(train=dataset(train_pipeline(**options)), val=dataset(), test=dataset())
    return dict(
        model=retinanet(),
        data=dict(samples_per_gpu=2, workers_per_gpu=0, **splits),
        evaluation=dict(interval=1),
        optimizer=dict(type="SGD", lr=0.02, momentum=0.9, weight_decay=0.001),
        optimizer_config=dict(grad_clip=None),
        lr_config=dict(policy="fixed"),
        runner=dict(type="EpochBasedRunner", max_epochs=5),
        checkpoint_config=dict(interval=5),
        log_config=dict(interval=50, hooks=[dict(type="TextLoggerHook")]),
        log_level="ERROR",
        load_from=None,
        resume_from=None,
        workflow=[("train", 1)],
    )
