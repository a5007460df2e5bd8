"""An environment with no compiled code against the compiled stacks, and against what 1.0.0 recorded."""

import json
import os
from pathlib import Path

import pytest

from mmmigrate import make_environment
from tests.env.conftest import HERE, run_in

pytestmark = pytest.mark.env

# The compiled stack has no CPU kernel for these, or one that refuses their small maps or inverted boxes.
ONLY_ON_A_GPU = {"carafe", "dcn/pool", "dcnv2/pool", "ddod", "guided_anchoring", "reppoints", "sparse_rcnn"}
# The chosen configs of these need other packages, files or input, or more of a runner, than they get here.
_NEED_MORE = """boxinst bytetrack cascade_rpn convnext deepsort glip grounding_dino lad ld mask2former_vis
    masktrack_rcnn mm_grounding_dino ocsort paa qdtrack queryinst rtmdet simple_copy_paste soft_teacher sort
    ssd strong_baselines tood yolox"""
NOT_RUN = set(_NEED_MORE.split())
# With weights of noise, its losses are not finite on either side.
NOT_FINITE = {"detectors"}


def stock_results(python, families, folder):
    output = run_in(python, HERE / "stock_models.py", *families, cwd=folder)
    results = [json.loads(line) for line in output.splitlines() if line.startswith('{"family"')]
    return {one.pop("family"): one for one in results}


def differing(expected, found):
    def is_same(old, new):
        rows = [pytest.approx(row, abs=0.01) for row in old["detections"]]
        return new["losses"] == pytest.approx(old["losses"], rel=1e-3, abs=1e-5) and new["detections"] == rows

    ran = [name for name in expected if "error" not in expected[name]]
    return {
        name: found[name]
        for name in ran
        if "error" in found[name] or not is_same(expected[name], found[name])
    }


@pytest.mark.sweep
@pytest.mark.parametrize(
    "target, stack, base", [("2.28", 2, "base"), ("3.3", 3, "base"), ("3.5", 35, "base35")]
)
def test_every_stock_family_gives_the_compiled_stacks_results(
    target, stack, base, stack_python, torch_python, tmp_path
):
    made = make_environment(to=target, output=tmp_path / "env", python=torch_python(base))
    expected, found = (stock_results(python, (), tmp_path) for python in (stack_python(stack), made.python))
    assert made.operators == "pytorch" and differing(expected, found).keys() == NOT_FINITE
    assert {name for name in expected if "error" in expected[name]} <= ONLY_ON_A_GPU | NOT_RUN
    assert {name for name in found if "error" in found[name]} <= NOT_RUN


@pytest.mark.sweep
def test_upstreams_1_0_0_gives_the_recorded_detections(torch_python, tmp_path):
    if "MMMIGRATE_MMDET_1_0_0" not in os.environ:
        pytest.skip("needs a checkout of MMDetection 1.0.0: set MMMIGRATE_MMDET_1_0_0")
    made = make_environment(
        Path(os.environ["MMMIGRATE_MMDET_1_0_0"]), output=tmp_path / "env", python=torch_python()
    )
    output = run_in(made.python, HERE / "reference_families.py", cwd=tmp_path)
    assert output.count(": equal") == 24, output[-4000:]
