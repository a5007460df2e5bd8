"""A trained model keeps its mAP on each target."""

import pytest

from tests.trained import shapes

pytestmark = [pytest.mark.mmdet, pytest.mark.fork]

TRAINED_TO = 0.887
"""What 2.28, on which scripts/train_shapes.py trained the model, gives for the weights as they are stored."""


def test_exact_geometry_keeps_the_map_and_modern_geometry_does_not(tmp_path):
    shapes.draw_dataset(tmp_path)
    assert shapes.mean_ap(tmp_path, "exact") == pytest.approx(TRAINED_TO, abs=0.002)
    assert shapes.mean_ap(tmp_path, "modern") < TRAINED_TO - 0.1
