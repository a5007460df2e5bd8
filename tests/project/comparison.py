"""Tiny data, and the comparison of what `measure.py` saved in two installs."""

import json
import math
import os
import pickle
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from PIL import Image, ImageDraw

OFFLINE = Path(__file__).parents[1] / "offline"
EXTRA_PACKAGES = list(filter(None, [os.environ.get("MMMIGRATE_EXTRA_PACKAGES")]))
CLASSES = ("red", "blue")
NORMALIZE = dict(type="Normalize", mean=[123.675, 116.28, 103.53], std=[58.395, 57.12, 57.375], to_rgb=True)


def installed_target():
    import mmdet

    return mmdet.__version__


def draw_dataset(folder, count=4):
    """Images of two sizes with a rectangle of each class, and their annotations in COCO's format."""
    folder.mkdir(parents=True)
    chance, images, annotations = random.Random(0), [], []
    for index in range(count):
        width, height = (150, 110) if index % 2 else (140, 76)
        image = Image.frombytes(
            "RGB", (width, height), bytes(chance.choices(range(160), k=width * height * 3))
        )
        for label, colour in enumerate(CLASSES):
            x, y, w, h = 8 + 64 * label + index, 6 + 3 * index, 44 + 5 * label, 36 + 14 * label
            ImageDraw.Draw(image).rectangle([x, y, x + w, y + h], fill=colour)
            outline = [[x, y, x + w, y, x + w, y + h, x, y + h]]
            box = dict(bbox=[x, y, w, h], area=w * h, segmentation=outline, iscrowd=0)
            annotations.append(dict(box, id=len(annotations) + 1, image_id=index + 1, category_id=label + 1))
        image.save(folder / f"{index}.png")
        images.append(dict(id=index + 1, file_name=f"{index}.png", width=width, height=height))
    categories = [dict(id=label + 1, name=name) for label, name in enumerate(CLASSES)]
    content = dict(info={}, images=images, annotations=annotations, categories=categories)
    (folder / "all.json").write_text(json.dumps(content))


def tiny_data(folder, masks=False, scale=(160, 128)):
    """The `data` of a 2.x config for those images."""
    ends = [NORMALIZE, dict(type="Pad", size_divisor=32)]
    training = [
        dict(type="LoadImageFromFile"),
        dict(type="LoadAnnotations", with_bbox=True, with_mask=masks),
        dict(type="Resize", img_scale=scale, keep_ratio=True),
        dict(type="RandomFlip", flip_ratio=0.0),
        *ends,
        dict(type="DefaultFormatBundle"),
        dict(type="Collect", keys=["img", "gt_bboxes", "gt_labels", *["gt_masks"] * masks]),
    ]
    view = [dict(type="Resize", keep_ratio=True), dict(type="RandomFlip"), *ends]
    view += [dict(type="ImageToTensor", keys=["img"]), dict(type="Collect", keys=["img"])]
    testing = [
        dict(type="LoadImageFromFile"),
        dict(type="MultiScaleFlipAug", img_scale=scale, flip=False, transforms=view),
    ]
    files = dict(type="CocoDataset", classes=CLASSES, ann_file=f"{folder}/all.json", img_prefix=f"{folder}/")
    splits = dict(train=training, val=testing, test=testing)
    return dict(
        samples_per_gpu=2, workers_per_gpu=0, **{k: dict(files, pipeline=v) for k, v in splits.items()}
    )


def run(command, folder, **variables):
    """Without mmmigrate on the path, since the output must not need it."""
    path = os.pathsep.join([str(OFFLINE), str(folder), *EXTRA_PACKAGES])
    environment = dict(os.environ, PYTHONPATH=path, **variables)
    process = subprocess.run(command, cwd=folder, capture_output=True, text=True, env=environment)
    assert process.returncode == 0, process.stderr
    return process.stdout


def use_stock_tools(folder, scratch, *words, **variables):
    """What `use_stock_tools.py` saw."""
    result = scratch / f"used{variables.get('RANK', '')}.json"
    run([sys.executable, Path(__file__).with_name("use_stock_tools.py"), result, *words], folder, **variables)
    return json.loads(result.read_text())


def run_in_two_processes(folder, scratch, config):
    """The log of one training on the CPU."""

    def one(rank):
        variables = dict(RANK=rank, LOCAL_RANK=rank, GLOO_SOCKET_IFNAME="lo")
        return use_stock_tools(folder, scratch, "in_two", config, **variables)

    with ThreadPoolExecutor(2) as pool:
        return next(iter(list(pool.map(one, "01"))))


def measure(python, folder, jobs, scratch):
    """The results of these jobs, run from `folder` in one process."""
    jobs = [dict(job, result=str(scratch / f"result-{index}.pkl")) for index, job in enumerate(jobs)]
    (scratch / "jobs.json").write_text(json.dumps(jobs, default=str))
    command = [python, Path(__file__).with_name("measure.py"), scratch / "jobs.json"]
    run(command, folder)
    return [pickle.loads(Path(job["result"]).read_bytes()) for job in jobs]


def _unequal(old, new, tolerance):
    floor = tolerance * 1e-3 * max(map(abs, old.values()), default=0)
    names = sorted(old.keys() | new.keys())
    return [
        f"{name}: {old.get(name)} became {new.get(name)}"
        for name in names
        if not math.isclose(
            old.get(name, math.nan), new.get(name, math.nan), rel_tol=tolerance, abs_tol=floor
        )
    ]


def _is_among(row, rows):
    return any(
        row[5] == other[5]
        and abs(row[4] - other[4]) < 1e-4
        and max(abs(a - b) for a, b in zip(row[:4], other[:4])) < 0.02
        and abs(row[6] - other[6]) <= 2
        for other in rows
    )


def differences(old, new):
    """What differs, by kind. Keys were compared when the weights were loaded."""
    if "failure" in new:
        return dict(failure=new["failure"])
    assert old["detections"], "the original detects nothing, so there is nothing to compare"
    found = dict(
        detections=[row for row in old["detections"] if not _is_among(row, new["detections"])]
        + [row for row in new["detections"] if not _is_among(row, old["detections"])]
    )
    if "losses" in old:
        assert any(old["gradients"].values())
        found.update(
            losses=_unequal(old["losses"], new["losses"], 1e-4),
            gradients=_unequal(old["gradients"], new["gradients"], 2e-3),
        )
    return {kind: unequal[:5] for kind, unequal in found.items() if unequal}
