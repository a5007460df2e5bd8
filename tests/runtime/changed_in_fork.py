"""Runs the parts that the fork has changed. As a program on 3.3, it saves their weights and results."""

import sys
from pathlib import Path

import mmdet
import torch
from mmdet.models.dense_heads.atss_vlfusion_head import DyConv
from mmdet.models.layers.transformer import GroundingDinoTransformerDecoder
from mmdet.registry import MODELS
from mmdet.structures import DetDataSample
from mmengine import Config, init_default_scope
from mmengine.model import revert_sync_batchnorm


def _noise(*shape):
    """The same on any torch."""
    return (torch.arange(torch.Size(shape).numel(), dtype=torch.float64) ** 2 % 977).sin().float().view(shape)


def _stock(name):
    return Config.fromfile(Path(mmdet.__file__).with_name(".mim") / "configs" / name).model


def _sample():
    shape = dict(img_shape=(64, 96), batch_input_shape=(64, 96))
    return [DetDataSample(metainfo=dict(shape, ori_shape=(80, 90), scale_factor=(96 / 90, 0.8)))]


def _dino(scope):
    model = _stock("dino/dino-4scale_r50_8xb2-12e_coco.py")
    model.update(type=f"{scope}DINO", num_queries=20)
    model.backbone.update(depth=18, base_channels=8, init_cfg=None)
    model.neck.in_channels, model.test_cfg.max_per_img = [16, 32, 64], 10
    model.encoder.num_layers = model.decoder.num_layers = 1
    return MODELS.build(model)


def _gradient(dino):
    scores, boxes = dino(_noise(1, 3, 64, 96), _sample(), mode="tensor")
    (scores.sum() + boxes.sum()).backward()
    return torch.cat([scores.flatten(), dino.decoder.ref_point_head.layers[0].weight.grad.norm()[None]])


def _rtmdet(scope):
    model = _stock("rtmdet/rtmdet-ins_tiny_8xb32-300e_coco.py")
    model.backbone.init_cfg = None
    model.bbox_head.update(type=f"{scope}RTMDetInsSepBNHead", num_classes=2)
    model.test_cfg.update(score_thr=0.0, max_per_img=3)
    return revert_sync_batchnorm(MODELS.build(model))


def _masks(rtmdet):
    rtmdet.train()  # Statistics of the batch keep random features apart.
    found = rtmdet.predict(_noise(1, 3, 64, 96), _sample())[0].pred_instances
    return torch.cat(
        [found.bboxes.flatten(), torch.tensor(found.masks.shape), found.masks.float().mean((1, 2))]
    )


def _ours(kind, scope, name):
    from mmmigrate.runtime.compat import fork

    return getattr(fork, name) if scope else kind


def _glip_layer(scope):
    def convolution(channels, outputs, stride):
        return torch.nn.Conv2d(channels, outputs, 3, stride, 1)

    return _ours(DyConv, scope, "_DyConv")(
        convolution, 4, 4, use_dyfuse=False, use_dyrelu=False, use_dcn=False
    )


def _fused(layer):
    return layer(dict(visual=[_noise(1, 4, 8, 8), _noise(1, 4, 4, 4)], lang=None))["visual"][0].flatten()


def _grounding_decoder(scope):
    attention = dict(embed_dims=256, num_heads=8)
    layer = dict(self_attn_cfg=attention, cross_attn_text_cfg=dict(attention))
    layer["cross_attn_cfg"] = dict(attention, num_levels=1)
    kind = _ours(GroundingDinoTransformerDecoder, scope, "_GroundingDecoder")
    return kind(num_layers=1, layer_cfg=layer, post_norm_cfg=None, return_intermediate=False)


def _decoded(decoder):
    levels = torch.tensor([[3, 4]]), torch.tensor([0]), torch.ones(1, 1, 2)
    inputs = _noise(1, 2, 256), _noise(1, 12, 256), None, None, _noise(1, 2, 4).abs(), *levels, None
    return decoder(*inputs, memory_text=_noise(1, 3, 256))[0].flatten()


PARTS = {
    "DINO": (_dino, _gradient),
    "RTMDet-Ins": (_rtmdet, _masks),
    "GLIP's DyConv": (_glip_layer, _fused),
    "Grounding DINO's decoder": (_grounding_decoder, _decoded),
}


def run(name, scope="", state=None):
    init_default_scope("mmdet")
    torch.manual_seed(0)
    build, compute = PARTS[name]
    part = build(scope).eval()
    if state:
        part.load_state_dict(state)
    state = {key: value.clone() for key, value in part.state_dict().items()}
    return state, compute(part).detach()


if __name__ == "__main__":
    torch.save({name: run(name) for name in PARTS}, sys.argv[1])
