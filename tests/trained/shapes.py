"""A drawn dataset, the detector that was trained on it, and its mAP in the installed mmdet."""

import json
import random
from pathlib import Path

from PIL import Image, ImageDraw

CONFIG, WEIGHTS = Path(__file__).with_name("config.py"), Path(__file__).with_name("weights.pth")
NAMES = ("box", "disc", "wedge")
WIDTH, HEIGHT = 160, 128


def draw_dataset(folder):
    """200 images to train on and 60 to evaluate on, each with two shapes. They are the same every time."""
    chance = random.Random(7)
    (folder / "images").mkdir(parents=True)
    categories = [dict(id=number, name=name) for number, name in enumerate(NAMES, 1)]
    for split, count in (("train", 200), ("val", 60)):
        images, annotations = [], []
        for number in range(count):
            image = Image.new("RGB", (WIDTH, HEIGHT), tuple(chance.randrange(70) for _ in "rgb"))
            for left in (0, WIDTH // 2):
                shape = _draw_shape(ImageDraw.Draw(image), left, chance)
                annotations.append(dict(shape, id=len(annotations) + 1, image_id=number))
            image.save(folder / f"images/{split}{number}.png")
            images.append(dict(id=number, file_name=f"{split}{number}.png", width=WIDTH, height=HEIGHT))
        content = dict(info={}, images=images, annotations=annotations, categories=categories)
        (folder / f"{split}.json").write_text(json.dumps(content))


def _draw_shape(pen, left, chance):
    w, h, kind = chance.randint(16, 60), chance.randint(16, 60), chance.randrange(3)
    x, y = left + chance.randint(1, WIDTH // 2 - 2 - w), chance.randint(1, HEIGHT - 2 - h)
    right, bottom, colour = x + w - 1, y + h - 1, tuple(chance.randint(130, 255) for _ in "rgb")
    if NAMES[kind] == "wedge":
        pen.polygon([(x, bottom), (right, bottom), (x + w // 2, y)], colour)
    else:
        (pen.rectangle, pen.ellipse)[kind]((x, y, right, bottom), colour)
    return dict(category_id=kind + 1, bbox=[x, y, w, h], area=w * h, iscrowd=0)


def mean_ap(folder, geometry):
    """Migrates the config for the installed mmdet, and has mmdet evaluate it on the dataset in `folder`."""
    from mmmigrate import migrate_config
    from mmmigrate.runtime.adapters import adapter, installed_release
    from mmmigrate.runtime.models import build_model, load_weights

    old, new, release = folder / "old.py", folder / f"{geometry}.py", installed_release()
    old.write_text(CONFIG.read_text().replace("'shapes/'", repr(f"{folder}/")))
    migrate_config(old, output=new, to=str(release), geometry=geometry)
    cfg = adapter().Config.fromfile(str(new))
    model = build_model(cfg)
    load_weights(model, WEIGHTS)
    return (_on_v3 if release.has_mmengine else _on_v2)(cfg, model, folder)


def _on_v2(cfg, model, folder):
    import torch
    from mmdet.datasets import build_dataloader, build_dataset
    from mmdet.utils import build_dp

    dataset = build_dataset(cfg.data.val, dict(test_mode=True))
    loader = build_dataloader(dataset, 1, 0, dist=False, shuffle=False)
    model = build_dp(model, "cpu")
    with torch.no_grad():
        results = [model(return_loss=False, rescale=True, **batch)[0] for batch in loader]
    return dataset.evaluate(results)["bbox_mAP"]


def _on_v3(cfg, model, folder):
    from mmengine.runner import Runner

    parts = {key: cfg[key] for key in ("val_dataloader", "val_cfg", "val_evaluator", "default_scope")}
    return Runner(model, str(folder / "work"), log_level="ERROR", **parts).val()["coco/bbox_mAP"]
