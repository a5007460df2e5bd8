"""Runs in a moved project, and prints what the configs of docs/moved.md build and compute."""

import json
import pickle

import numpy as np
import torch
from mmdet.registry import DATASETS, MODELS
from mmengine import Config, init_default_scope
from mmengine.dataset import pseudo_collate


def step(name):
    config = Config.fromfile(f"configs/{name}.py")
    init_default_scope("mmdet")
    torch.manual_seed(0)
    model, dataset = MODELS.build(config.model), DATASETS.build(config.train_dataloader.dataset)
    model.init_weights()
    batch = model.data_preprocessor(pseudo_collate([dataset[0], dataset[1]]), True)
    loss, logged = model.parse_losses(model(**batch, mode="loss"))
    loss.backward()
    return dict(
        backbone=type(model.backbone).__module__,
        learns=any(one.grad is not None and bool(one.grad.any()) for one in model.backbone.parameters()),
        labels=batch["data_samples"][0].gt_instances.labels.tolist(),
        boxes=batch["data_samples"][0].gt_instances.bboxes.tolist(),
        **{key: float(value) for key, value in logged.items()},
    )


def shifted():
    """Where the bright square, its box, its mask and an ignored box are after a shift."""
    from carried.mmdet.core.mask.structures import BitmapMasks
    from carried.mmdet.datasets.pipelines.compose import Compose

    image = np.zeros((40, 100, 3), np.uint8)
    image[10:20, 40:50] = 255
    old = dict(img=image, img_shape=image.shape, gt_labels=np.array([1]))
    old.update(gt_bboxes=np.float32([[40, 10, 50, 20]]), gt_bboxes_ignore=np.float32([[60, 0, 70, 5]]))
    old.update(gt_masks=BitmapMasks(image[None, :, :, 0] // 255, 40, 100))
    shift = dict(type="TranslateX", prob=1.0, min_mag=0.1, max_mag=0.1, img_border_value=0)
    new = pickle.loads(pickle.dumps(Compose([shift])))(old)
    assert isinstance(new["gt_masks"], BitmapMasks)
    (mask,) = new["gt_masks"].masks
    lefts = [np.nonzero(one)[1].min() for one in (new["img"], mask)]
    lefts += [*new["gt_bboxes"][:, 0], *new["gt_bboxes_ignore"][:, 0] - 20]
    return dict(lefts=list(map(float, lefts)), labels=new["gt_labels"].tolist(), shape=new["img_shape"])


def first_weights(pretrained):
    from carried.mmdet.models.builder import build_backbone

    settings = dict(type="mmdet.CSPNeXt", deepen_factor=0.1, widen_factor=0.1, pretrained=pretrained)
    return build_backbone(settings).init_cfg.get("checkpoint")


def refusal(kind):
    from carried.mmdet.models.builder import build_head

    try:
        build_head(dict(type=kind))
    except (KeyError, TypeError) as error:
        return str(error)


if __name__ == "__main__":
    seen = {name: step(name) for name in ("base", "backbone", "loss", "augmented", "classes", "spare")}
    seen.update(
        shifted=shifted(), **{kind: refusal(kind) for kind in ("RTMDetHead", "CSPNeXtPAFPN", "Nowhere")}
    )
    print(json.dumps(dict(seen, first_weights=[first_weights(one) for one in (None, "mine.pth")])))
