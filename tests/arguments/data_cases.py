"""The cases for datasets, their wrappers, dataloaders and metrics."""

from tests.arguments import project
from tests.arguments.case import Also, at, insert, put, single, vary
from tests.arguments.pipeline_cases import DISK, SAMPLES

DATA, METRICS = ("datasets", "samples"), ("metrics",)
TRAIN = project.settings()["data"]["train"]


def voc(year, **changes):
    return dict(type="VOCDataset", ann_file="ids.txt", img_prefix=f"VOC{year}/", **changes)


def become(split, **changes):
    return lambda settings: settings["data"][split].update(changes)


def wrapper(kind, base, **values):
    return vary(kind, at("data.train", put("data.train", dict(type=kind))), DATA, base, values=values)


def evaluate(owner, dataset, base=None, label="", needs="", **values):
    place = at("evaluation", become("val", **dataset))
    return vary(
        f"{owner}.evaluate", place, METRICS, base, label=label, needs=needs, together=False, values=values
    )


PANOPTIC = dict(type="CocoPanopticDataset", classes=None, ann_file="panoptic.json", seg_prefix="panoptic/")
MIDDLE = dict(type="CustomDataset", ann_file="middle.pkl")
FILES = dict(
    ann_file=["coco.json", "lvis.json"],
    classes=("dog",),
    classes_2="classes.txt",
    data_root=Also(data_root="images", ann_file="../coco.json", img_prefix="", seg_prefix="../seg"),
    img_prefix="VOC2007/jpg",
    seg_prefix="./seg",
    seg_suffix="_other.png",
    filter_empty_gt=False,
    file_client_args=DISK,
    pipeline=project.train_pipeline(masks=True),
)
LOAD_PANOPTIC = put("data.train.pipeline.1", dict(type="LoadPanopticAnnotations"))
WITH_PROPOSALS = (become("train", proposal_file="proposals.pkl"), insert(1, dict(type="LoadProposals")))
DATASETS = [
    *vary("CustomDataset", at("data.train", seg=True), DATA, together=False, values=FILES),
    *vary(
        "CustomDataset", at("data.train", *WITH_PROPOSALS), DATA, values=dict(proposal_file="proposals.pkl")
    ),
    *vary("CustomDataset", at("data.val"), ("datasets",), values=dict(test_mode=False)),
    *vary("CustomDataset", at("data.train"), ("datasets",), label=" to train", values=dict(test_mode=True)),
    *single(
        "a few proposals",
        at("data.train", *WITH_PROPOSALS, put("data.train.pipeline.1.num_max_proposals", 2)),
        DATA,
        arguments=("LoadProposals.num_max_proposals",),
    ),
    *vary(
        "XMLDataset",
        at("data.train"),
        DATA,
        voc(2007),
        values=dict(min_size=14, img_subdir="jpg", ann_subdir="xml"),
    ),
    *single("VOC with empty images", at("data.train"), DATA, voc(2007, filter_empty_gt=False)),
    *single("VOC with one class", at("data.train"), DATA, voc(2007, classes=("dog",))),
    *single(
        "VOC with empty images and no small objects",
        at("data.train"),
        DATA,
        voc(2007, min_size=14, filter_empty_gt=False),
    ),
    *single("LVIS to train on", at("data.train"), DATA, dict(type="LVISV1Dataset", ann_file="lvis.json")),
    *vary(
        "CocoPanopticDataset",
        at("data.train", LOAD_PANOPTIC, masks=True, seg=True),
        DATA,
        PANOPTIC,
        needs="panopticapi",
        together=False,
        values=dict(
            ann_file="./panoptic.json",
            classes=None,
            data_root=".",
            file_client_args=DISK,
            filter_empty_gt=False,
            img_prefix="VOC2007/jpg",
            ins_ann_file="things.json",
            pipeline=Also(),
            seg_prefix="./panoptic",
        ),
    ),
    *vary(
        "LoadPanopticAnnotations",
        at("data.train.pipeline.1", LOAD_PANOPTIC, become("train", **PANOPTIC)),
        SAMPLES,
        needs="panopticapi",
        together=False,
        values=dict(with_mask=False, with_seg=False, file_client_args=DISK),
    ),
]

OTHER = dict(TRAIN, **voc(2012))
TWO_YEARS = dict(
    type="ConcatDataset", datasets=[project.dataset(**voc(2007)), project.dataset(**voc(2007, min_size=None))]
)
WRAPPERS = [
    *wrapper("RepeatDataset", dict(dataset=TRAIN, times=2), times=3, dataset=OTHER),
    *wrapper(
        "ClassBalancedDataset",
        dict(dataset=TRAIN, oversample_thr=0.9),
        oversample_thr=5.0,
        dataset=dict(TRAIN, filter_empty_gt=False),
        filter_empty_gt=False,
    ),
    *wrapper("ConcatDataset", {}, datasets=[TRAIN, dict(type="RepeatDataset", times=2, dataset=OTHER)]),
    *vary(
        "ConcatDataset",
        at("data.val", put("data.val", TWO_YEARS)),
        METRICS,
        values=dict(separate_eval=False, separate_eval_2=Also()),
    ),
    *single(
        "COCO and VOC to evaluate",
        at("data", put("data.val", [project.dataset(), project.dataset(**voc(2012))])),
        METRICS,
    ),
]

COCO = dict(
    metric="segm",
    metric_2=["bbox", "segm"],
    metric_3="proposal",
    metric_4="proposal_fast",
    classwise=True,
    iou_thrs=[0.5, 0.7],
    proposal_nums=(1, 2, 100),
    proposal_nums_2=Also(proposal_nums=(1, 2, 3), metric="proposal_fast"),
)
# 2.28 stops at `proposal_fast` for LVIS.
LVIS = {key: value for key, value in COCO.items() if "proposal_fast" not in repr(value)}
RECALL = Also(metric="recall", proposal_nums=(1, 2))
BY_AREA = dict(
    metric="recall",
    iou_thr=0.7,
    iou_thr_2=[0.5, 0.75],
    proposal_nums=RECALL,
    scale_ranges=[(0, 20), (20, 99)],
)
MANY_CLASSES = (*project.CLASSES, *(f"kind {number}" for number in range(23)))
EVALUATION = [
    *evaluate("CocoDataset", {}, **COCO, metric_items=["mAP_50", "AR@100"], jsonfile_prefix="results"),
    *single("classwise at one threshold", at("evaluation"), METRICS, dict(classwise=True, iou_thrs=[0.5])),
    *evaluate(
        "CityscapesDataset",
        dict(type="CityscapesDataset"),
        metric="segm",
        classwise=True,
        iou_thrs=[0.5, 0.7],
        proposal_nums=(1, 2, 100),
        outfile_prefix="results",
    ),
    *evaluate(
        "LVISV05Dataset", dict(type="LVISV1Dataset", ann_file="lvis.json"), **LVIS, jsonfile_prefix="results"
    ),
    *evaluate("VOCDataset", voc(2007), **BY_AREA),
    *evaluate("VOCDataset", voc(2012), label=" of 2012", iou_thr=0.7),
    *single("XMLDataset to evaluate", at("data.val"), METRICS, dict(voc(2012), type="XMLDataset")),
    *single(
        "25 classes as VOC2012",
        at("data.val"),
        METRICS,
        voc(2012, classes=MANY_CLASSES),
        mend="voc-class-names",
    ),
    *(
        case
        for key, value in BY_AREA.items()
        if key not in ("iou_thr_2", "scale_ranges")
        for case in single(
            f"CustomDataset.evaluate: {key}",
            at("data.val", put("evaluation", value if isinstance(value, Also) else {key: value})),
            METRICS,
            MIDDLE,
            arguments=(f"CustomDataset.evaluate.{key}",),
        )
    ),
    *evaluate(
        "CocoPanopticDataset",
        dict(PANOPTIC, ins_ann_file="things.json"),
        dict(metric="PQ", nproc=1),
        needs="panopticapi",
        metric=["PQ", "bbox", "segm"],
        classwise=True,
        nproc=2,
        jsonfile_prefix="results",
    ),
    *single(
        "variables in paths",
        at("data.train", put("folder", "images")),
        DATA,
        dict(img_prefix="${folder}/"),
        mend="config-variables",
    ),
]

CASES = [*DATASETS, *WRAPPERS, *EVALUATION]
