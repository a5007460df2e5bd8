"""Public projects take a training step as they are. docs/contributing.md describes the folder."""

import json
import shutil

import pytest
from PIL import Image

from mmmigrate import make_environment
from tests.env.conftest import HERE, PROJECTS, for_each_project, free_port, run_in, tool

pytestmark = [pytest.mark.sweep, pytest.mark.env]

# Each with what its output must say.
KNOWN_FAILURES = {
    "MI-AOD": "missing 1 required positional argument",  # Its README has you replace a file of mmcv.
    "mmdet-rfla": "No module named 'aitodpycocotools'",
    "OBBDetection": "module 'BboxToolkit' has no attribute",  # A submodule, and not on pip's index.
    "OpenPSG": "No module named '",
    "InternImage": "is a compiled operator of `DCNv3`",
}


def draw_data(folder):
    folder.mkdir()
    images, annotations = [], []
    for number in range(1, 9):
        Image.effect_noise((320, 240), 60).convert("RGB").save(folder / f"{number}.jpg")
        images.append(dict(id=number, file_name=f"{number}.jpg", width=320, height=240))
        for x, y, w, h in ((20.5 + number, 30, 90, 150), (170.5, 60 + number, 110, 120)):
            shape = dict(
                bbox=[x, y, w, h],
                true_bbox=[x, y, w, h],
                segmentation=[[x, y, x + w, y, x + w, y + h, x, y + h]],
            )
            annotations.append(
                dict(shape, id=len(annotations) + 1, image_id=number, category_id=1, area=w * h, iscrowd=0)
            )
    content = dict(images=images, annotations=annotations, categories=[dict(id=1, name="person")])
    (folder / "all.json").write_text(json.dumps(content))


@for_each_project("running.tsv")
def test_a_project_takes_a_training_step_unchanged(row, torch_python, tmp_path):
    name = row["folder"].split("/")[0]
    shutil.copytree(PROJECTS / name, tmp_path / name, symlinks=True)
    project, base = tmp_path / row["folder"], PROJECTS / row["mmdet"] if row["mmdet"] else None
    made = make_environment(project, output=tmp_path / "env", mmdet=base, python=torch_python())
    draw_data(tmp_path / "data")
    script = (base or project) / row["script"] if row["script"] else tool(made.python, "train")
    script = project / row["script"] if (project / row["script"]).is_file() else script
    words = (script, row["config"], tmp_path / "data", row["edit"], *row["options"].split())
    alone = dict(RANK="0", WORLD_SIZE="1", MASTER_ADDR="127.0.0.1", MASTER_PORT=str(free_port()))
    output = run_in(made.python, HERE / "take_step.py", *words, cwd=project, check=False, **alone)
    said = "\n".join([*map(str, made.findings), output[-3000:]])
    assert KNOWN_FAILURES.get(name, "stepped on") in said, said
