"""Runs in the stack of 3.3: saves small models, and what they compute, for the fork to be compared with."""

import sys
from pathlib import Path


def dino_settings():
    import mmdet
    from mmengine import Config

    model = Config.fromfile(
        Path(mmdet.__file__).parent / ".mim/configs/dino/dino-4scale_r50_8xb2-12e_coco.py"
    ).model
    model.backbone.update(depth=18, base_channels=4, init_cfg=None)
    model.neck.in_channels = [8, 16, 32]
    model.encoder.num_layers, model.decoder.num_layers, model.num_queries = 1, 2, 10
    model.bbox_head.num_classes, model.test_cfg.max_per_img = 2, 10
    return model.to_dict()


def detections(model):
    import torch
    from mmdet.structures import DetDataSample

    image = torch.arange(3 * 64 * 96).reshape(3, 64, 96) * 37 % 256
    facts = dict(img_shape=(64, 96), ori_shape=(64, 96), scale_factor=(1, 1))
    with torch.no_grad():
        [found] = model.eval().test_step(dict(inputs=[image], data_samples=[DetDataSample(metainfo=facts)]))
    return torch.cat([found.pred_instances.bboxes, 100 * found.pred_instances.scores[:, None]], 1)


if __name__ == "__main__":
    import mmengine
    import torch
    from mmdet.registry import MODELS
    from mmengine.registry import init_default_scope

    init_default_scope("mmdet")
    torch.manual_seed(0)
    settings = dino_settings()
    dino = MODELS.build(dino_settings())
    for tensor in dino.decoder.ref_point_head.parameters():
        tensor.data *= 5
    meta = dict(mmengine_version=mmengine.__version__, cfg=f"default_scope = 'mmdet'\nmodel = {settings!r}\n")
    torch.save(dict(state_dict=dino.state_dict(), meta=meta, found=detections(dino)), sys.argv[1])
