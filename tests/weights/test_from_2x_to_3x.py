"""The keys of models that 2.28 builds, against those that 3.3 builds from upstream's migrated configs."""

import json
import subprocess

import pytest

from mmmigrate.knowledge.releases import Release
from mmmigrate.runtime.adapters import adapter
from mmmigrate.runtime.models import build_model, describe_model
from mmmigrate.weights.match import match, upgraded
from mmmigrate.weights.state import StateInfo
from tests.weights.detectors import stock_configs

pytestmark = pytest.mark.mmdet(3)

PAIRS = {
    "detr/detr_r50_8x2_150e_coco": "detr_r50_8xb2-150e_coco",
    "deformable_detr/deformable_detr_r50_16x2_50e_coco": "deformable-detr_r50_16xb2-50e_coco",
    "deformable_detr/deformable_detr_twostage_refine_r50_16x2_50e_coco": (
        "deformable-detr-refine-twostage_r50_16xb2-50e_coco"
    ),
    "maskformer/maskformer_r50_mstrain_16x1_75e_coco": "maskformer_r50_ms-16xb1-75e_coco",
    "mask2former/mask2former_r50_lsj_8x2_50e_coco": "mask2former_r50_8xb2-lsj-50e_coco",
    "yolact/yolact_r50_1x8_coco": "yolact_r50_1xb8-55e_coco",
    "rpn/rpn_r50_fpn_1x_coco": "rpn_r50_fpn_1x_coco",
}
# Both attentions of a decoder layer can have the same shapes, so 2.28 also says which is which.
DESCRIBE = """
import json, sys
from mmmigrate.runtime.adapters import adapter
from mmmigrate.runtime.models import build_model
from tests.weights.detectors import stock_configs

found = {}
for name in sys.argv[2:]:
    model = build_model(adapter().Config.fromfile(str(stock_configs() / f"{name}.py")))
    roles = {
        f"{path}.attentions.{n}.": role
        for path, layer in model.named_modules()
        for n, role in enumerate(step for step in getattr(layer, "operation_order", ()) if "attn" in step)
    }
    found[name] = {key: list(value.shape) for key, value in model.state_dict().items()}, roles
with open(sys.argv[1], "w") as file:
    json.dump(found, file)
"""


@pytest.fixture(scope="module")
def built_by_2x(stack_python, tmp_path_factory):
    file = tmp_path_factory.mktemp("v2") / "shapes.json"
    subprocess.run([stack_python(2), "-c", DESCRIBE, file, *PAIRS], check=True)
    return json.loads(file.read_text())


@pytest.mark.parametrize("name", PAIRS)
def test_every_tensor_finds_its_place(built_by_2x, name):
    shapes, roles = built_by_2x[name]
    source = StateInfo(
        {key: tuple(shape) for key, shape in shapes.items()}, meta=dict(mmdet_version="2.28.2")
    )
    config = stock_configs() / name.partition("/")[0] / f"{PAIRS[name]}.py"
    target, _ = describe_model(build_model(adapter().Config.fromfile(str(config))))
    plan = match(source, target)
    assert [*plan.missing, *plan.unexpected, *plan.misfits, *plan.findings] == []
    assert not plan.changes_nothing and not any(move.change for move in plan.moves.values())
    assert upgraded(source, Release(3, 3)).shapes.keys() == target.shapes.keys()
    for key, move in plan.moves.items():
        assert all(f".{role}." in key for old, role in roles.items() if move.source.startswith(old))
