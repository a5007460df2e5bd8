"""The release of a config is read from its shape."""

from pathlib import Path

import pytest

from mmmigrate.inspect.versions import infer
from mmmigrate.source.read.config import read_config, read_text

FIXTURES = Path(__file__).resolve().parents[2] / "configs_fixtures"


@pytest.mark.parametrize(
    ("name", "source", "model_is_v1"),
    [
        ("retinanet_0_6", (0, 6), True),
        ("faster_rcnn_1x", (1, 2), True),
        ("fork_1x", (1, 2), True),
        ("tables_half_migrated", (2, 28), False),
    ],
)
def test_bundled_configs(name, source, model_is_v1):
    versions = infer(read_config(FIXTURES / f"{name}.py"))
    assert (versions.source, versions.model_is_v1, versions.ambiguous) == (source, model_is_v1, None)


@pytest.mark.parametrize(
    ("text", "source"),
    [
        ("test_cfg = dict(rpn=dict(nms_thr=0.7))", (2, 9)),
        ("model = dict(neck=dict(type='FPN', extra_convs_on_inputs=False))", (2, 13)),
        ("model = dict(data_preprocessor=dict(type='DetDataPreprocessor'))", (3, 3)),
        ("resume = True\ndata = dict(samples_per_gpu=2)", (2, 28)),
    ],
)
def test_the_newest_release_that_could_read_it(text, source):
    assert infer(read_text(text, "old.py")).source == source
