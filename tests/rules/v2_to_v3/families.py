"""Upstream's 2.28 configs, made small enough to run on a CPU and pointed at the `pets` dataset."""

from mmmigrate.rules.run import settings_of
from mmmigrate.source.read.config import read_config
from mmmigrate.source.tree import ConfigDict, plain, walk

FAMILIES = {
    "atss": "atss/atss_r50_fpn_1x_coco",
    "autoassign": "autoassign/autoassign_r50_fpn_8x2_1x_coco",
    "cascade_mask_rcnn": "cascade_rcnn/cascade_mask_rcnn_r50_fpn_1x_coco",
    "cascade_rpn": "cascade_rpn/crpn_faster_rcnn_r50_caffe_fpn_1x_coco",
    "centernet": "centernet/centernet_resnet18_140e_coco",
    "cornernet": "cornernet/cornernet_hourglass104_mstest_8x6_210e_coco",
    "ddod": "ddod/ddod_r50_fpn_1x_coco",
    "deformable_detr": "deformable_detr/deformable_detr_r50_16x2_50e_coco",
    "deformable_detr_two_stage": "deformable_detr/deformable_detr_twostage_refine_r50_16x2_50e_coco",
    "detr": "detr/detr_r50_8x2_150e_coco",
    "double_heads": "double_heads/dh_faster_rcnn_r50_fpn_1x_coco",
    "dynamic_rcnn": "dynamic_rcnn/dynamic_rcnn_r50_fpn_1x_coco",
    "faster_rcnn": "faster_rcnn/faster_rcnn_r50_fpn_1x_coco",
    "fcos": "fcos/fcos_r50_caffe_fpn_gn-head_1x_coco",
    "foveabox": "foveabox/fovea_r50_fpn_4x4_1x_coco",
    "free_anchor": "free_anchor/retinanet_free_anchor_r50_fpn_1x_coco",
    "fsaf": "fsaf/fsaf_r50_fpn_1x_coco",
    "gfl": "gfl/gfl_r50_fpn_1x_coco",
    "ghm": "ghm/retinanet_ghm_r50_fpn_1x_coco",
    "grid_rcnn": "grid_rcnn/grid_rcnn_r50_fpn_gn-head_1x_coco",
    "htc": "htc/htc_r50_fpn_1x_coco",
    "libra_rcnn": "libra_rcnn/libra_faster_rcnn_r50_fpn_1x_coco",
    "mask2former": "mask2former/mask2former_r50_lsj_8x2_50e_coco",
    "mask_rcnn": "mask_rcnn/mask_rcnn_r50_fpn_1x_coco",
    "maskformer": "maskformer/maskformer_r50_mstrain_16x1_75e_coco",
    "ms_rcnn": "ms_rcnn/ms_rcnn_r50_fpn_1x_coco",
    "paa": "paa/paa_r50_fpn_1x_coco",
    "panoptic_fpn": "panoptic_fpn/panoptic_fpn_r50_fpn_1x_coco",
    "point_rend": "point_rend/point_rend_r50_caffe_fpn_mstrain_1x_coco",
    "queryinst": "queryinst/queryinst_r50_fpn_1x_coco",
    "reppoints": "reppoints/reppoints_moment_r50_fpn_1x_coco",
    "retinanet": "retinanet/retinanet_r50_fpn_1x_coco",
    "rpn": "rpn/rpn_r50_fpn_1x_coco",
    "sabl": "sabl/sabl_retinanet_r50_fpn_1x_coco",
    "scnet": "scnet/scnet_r50_fpn_1x_coco",
    "solo": "solo/solo_r50_fpn_1x_coco",
    "solov2": "solov2/solov2_light_r18_fpn_3x_coco",
    "sparse_rcnn": "sparse_rcnn/sparse_rcnn_r50_fpn_1x_coco",
    "ssdlite": "ssd/ssdlite_mobilenetv2_scratch_600e_coco",
    "tood": "tood/tood_r50_fpn_1x_coco",
    "vfnet": "vfnet/vfnet_r50_fpn_1x_coco",
    "yolact": "yolact/yolact_r50_1x8_coco",
    "yolof": "yolof/yolof_r50_c5_8x8_1x_coco",
    "yolov3": "yolo/yolov3_mobilenetv2_320_300e_coco",
    "yolox": "yolox/yolox_nano_8x8_300e_coco",
}
_NARROWER = 8
_FULL_SIZE = ("ssdlite", "cornernet", "yolox")
_FEWER = {
    "max_per_img": 12,
    "max_per_image": 12,
    "nms_pre": 100,
    "num": 16,
    "num_dets": 50,
    "num_points": 200,
}


def small(stock_configs, family, pets):
    """The settings of a family's config, with a narrow backbone, small images and no weights to fetch."""
    config = settings_of(read_config(stock_configs / f"{FAMILIES[family]}.py").tree)
    _shrink_model(config["model"])
    for table in walk(config["data"]):
        if "ann_file" in table and table.type != "RepeatDataset":
            table.update(ann_file=str(pets / "pets.json"), img_prefix=str(pets / "images"))
            table.update(seg_prefix=str(pets / "seg"))
            if table.type == "CocoDataset":
                table["classes"] = ("cat", "dog")
        if table.type == "RepeatDataset":
            table["times"] = 1
        if table.type == "MultiScaleFlipAug":
            table["flip"] = False
        for key in ("img_scale", "crop_size", "size", "border"):
            if isinstance(table.get(key), (list, tuple)) and family not in _FULL_SIZE:
                table[key] = _smaller(table[key], 2 if family in ("yolov3", "centernet") else 8)
    config["data"].update(samples_per_gpu=2, workers_per_gpu=0, persistent_workers=False)
    return plain(config)


def _smaller(size, factor):
    return (
        [_smaller(each, factor) for each in size]
        if isinstance(size, list)
        else tuple(side // factor for side in size)
    )


def _shrink_model(model):
    backbone = model["backbone"]
    backbone["init_cfg"] = None
    if backbone.type == "ResNet":
        backbone.update(base_channels=64 // _NARROWER, stem_channels=64 // _NARROWER)
        first = (model.dicts_at("neck") or model.dicts_at("panoptic_head") or model.dicts_at("bbox_head"))[0]
        key = "in_channel" if "in_channel" in first else "in_channels"
        width = first[key]
        first[key] = width // _NARROWER if isinstance(width, int) else [each // _NARROWER for each in width]
    elif backbone.type == "HourglassNet":
        backbone.update(stage_channels=[16] * 6, stage_blocks=[1] * 6, feat_channel=16)
        model["bbox_head"]["in_channels"] = 16
    is_panoptic = model.find("semantic_head") or model.find("panoptic_head.num_stuff_classes")
    for table in walk(model):
        for key in ("num_classes", "num_things_classes"):
            if table.get(key) == 80 and not is_panoptic:
                table[key] = 2
        if isinstance(table.get("class_weight"), list) and not is_panoptic:
            table["class_weight"] = table["class_weight"][-3:]
        table.update({key: 64 for key in ("fc_out_channels", "feedforward_channels") if key in table})
        if "num_layers" in table:
            table["num_layers"] = 2
    for table in walk([model.get("train_cfg"), model.get("test_cfg")]):
        table.update({key: value for key, value in _FEWER.items() if key in table})
        table.update({key: 0.001 for key in ("score_thr", "filter_thr", "object_mask_thr") if key in table})
    if "roi_head" in model and "panoptic_fusion_head" not in model:
        # Masks then hold probabilities. Cut at a half, those of random weights are all one value.
        model["test_cfg"]["rcnn"]["mask_thr_binary"] = -1
    if model.find("rpn_head.type") == "EmbeddingRPNHead":
        model["rpn_head"]["num_proposals"] = 12
    (model.dict_at("test_cfg.panoptic") or ConfigDict()).update(stuff_area_limit=16)
    (model.dict_at("roi_head.feat_relay_head") or ConfigDict()).update(in_channels=64)
    if model.type == "DDOD":
        # Deformable convolutions refuse the smallest feature maps.
        model["bbox_head"]["use_dcn"] = False
