"""The stock datasets and their wrappers, and what each takes for granted."""

from __future__ import annotations

from typing import Literal, NamedTuple

from mmmigrate.knowledge.releases import V1, V2, V3, last_version

Format = Literal["coco", "voc", "middle"]


def _names(text: str) -> tuple[str, ...]:
    return tuple(name.strip() for name in text.split(","))


COCO_CLASSES = _names(
    """person, bicycle, car, motorcycle, airplane, bus, train, truck, boat, traffic light, fire hydrant,
    stop sign, parking meter, bench, bird, cat, dog, horse, sheep, cow, elephant, bear, zebra, giraffe,
    backpack, umbrella, handbag, tie, suitcase, frisbee, skis, snowboard, sports ball, kite, baseball bat,
    baseball glove, skateboard, surfboard, tennis racket, bottle, wine glass, cup, fork, knife, spoon, bowl,
    banana, apple, sandwich, orange, broccoli, carrot, hot dog, pizza, donut, cake, chair, couch,
    potted plant, bed, dining table, toilet, tv, laptop, mouse, remote, keyboard, cell phone, microwave,
    oven, toaster, sink, refrigerator, book, clock, vase, scissors, teddy bear, hair drier, toothbrush"""
)
VOC_CLASSES = _names(
    """aeroplane, bicycle, bird, boat, bottle, bus, car, cat, chair, cow, diningtable, dog, horse, motorbike,
    person, pottedplant, sheep, sofa, train, tvmonitor"""
)
CITYSCAPES_CLASSES = _names("person, rider, car, truck, bus, train, motorcycle, bicycle")
DEEPFASHION_CLASSES = _names(
    """top, skirt, leggings, dress, outer, pants, bag, neckwear, headwear, eyeglass, belt, footwear, hair,
    skin, face"""
)


class StockDataset(NamedTuple):
    metric: str
    """What evaluates it in 3.x."""
    format: Format | None = None
    """None where `check-data` does not follow its code."""
    classes: tuple[str, ...] = ()
    """The names that it looks for when the config gives none. It has a colour for each."""
    lvis_classes: int = 0
    """LVIS labels every category of the file whatever its name, so only the number matters."""
    majors: tuple[int, ...] = (2, 3)

    @property
    def class_count(self) -> int:
        return self.lvis_classes or len(self.classes)


DATASETS = {
    "CocoDataset": StockDataset("CocoMetric", "coco", COCO_CLASSES),
    "CityscapesDataset": StockDataset("CocoMetric", "coco", CITYSCAPES_CLASSES),
    "DeepFashionDataset": StockDataset("CocoMetric", "coco", DEEPFASHION_CLASSES),
    "LVISDataset": StockDataset("LVISMetric", "coco", lvis_classes=1230),
    "LVISV05Dataset": StockDataset("LVISMetric", "coco", lvis_classes=1230),
    "LVISV1Dataset": StockDataset("LVISMetric", "coco", lvis_classes=1203),
    "VOCDataset": StockDataset("VOCMetric", "voc", VOC_CLASSES),
    "XMLDataset": StockDataset("VOCMetric", "voc"),
    "CustomDataset": StockDataset("VOCMetric", "middle", majors=(2,)),
    "BaseDetDataset": StockDataset("CocoMetric", "middle", majors=(3,)),
    "WIDERFaceDataset": StockDataset("VOCMetric", classes=("face",)),
    "Objects365V1Dataset": StockDataset("CocoMetric"),
    "Objects365V2Dataset": StockDataset("CocoMetric"),
    "OpenImagesDataset": StockDataset("OpenImagesMetric"),
    "OpenImagesChallengeDataset": StockDataset("OpenImagesMetric"),
    "CocoPanopticDataset": StockDataset("CocoPanopticMetric"),
    "OccludedSeparatedCocoDataset": StockDataset("CocoOccludedSeparatedMetric", majors=(2,)),
}
KINDS = {name: dataset for name, dataset in DATASETS.items() if dataset.format}
XML_DATASETS = [name for name, dataset in DATASETS.items() if dataset.format == "voc"]
OPEN_IMAGES = [name for name, dataset in DATASETS.items() if dataset.metric == "OpenImagesMetric"]

SPLITS = ("train", "val", "test")
# Each wrapper, with the arguments that 2.x read from it. The first holds what it wraps.
WRAPPERS = {
    "ConcatDataset": ("datasets", "separate_eval"),
    "RepeatDataset": ("dataset", "times"),
    "ClassBalancedDataset": ("dataset", "oversample_thr"),
    "MultiImageMixDataset": ("dataset", "pipeline", "skip_type_keys", "max_refetch"),
}

_EVERY_RELEASE = "type, ann_file, pipeline, data_root, proposal_file, test_mode, file_client_args"
ARGUMENTS = {
    2: _names(f"{_EVERY_RELEASE}, classes, img_prefix, seg_prefix, seg_suffix, filter_empty_gt"),
    3: _names(
        f"""{_EVERY_RELEASE}, metainfo, data_prefix, filter_cfg, indices, serialize_data, lazy_init, _scope_,
        max_refetch, seg_map_suffix, backend_args, return_classes, caption_prompt"""
    ),
}
VOC_ARGUMENTS = {2: ("img_subdir", "ann_subdir", "min_size"), 3: ("img_subdir", "ann_subdir")}

METRICS_2X = {
    "coco": ("bbox", "segm", "proposal", "proposal_fast"),
    "voc": ("mAP", "recall"),
    "middle": ("mAP", "recall"),
}
"""What `evaluate` of a 2.x dataset accepts. The first is its default."""

RELEASES = {release.major: last_version(release) for release in (V1, V2, V3)}
"""The release that is predicted for a config of each major version."""

# The arguments that name a dataset's files and folders, in any release, and in mmseg.
FILE_ARGUMENTS = frozenset({"ann_file", "proposal_file", "ins_ann_file", "label_file"})
FOLDER_ARGUMENTS = frozenset({"img_prefix", "seg_prefix", "data_prefix", "img_dir", "ann_dir"})
# The settings that name where training and testing write.
OUTPUT_SETTINGS = frozenset(
    {"work_dir", "out_dir", "save_dir", "log_dir", "show_dir", "test_out_dir", "tmpdir", "out_file_path"}
    | {"outfile_prefix", "jsonfile_prefix", "txtfile_prefix"}
)
