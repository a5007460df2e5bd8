"""What only the fork does: `weights_only`, its DINO, and numpy 2."""

import datetime
import subprocess

import pytest

import mmmigrate
from mmmigrate.runtime.adapters import adapter
from mmmigrate.runtime.models import build_model
from tests.conftest import ON_FORK
from tests.weights import load_paths as paths
from tests.weights import on_upstream
from tests.weights.detectors import HOOK, V1_META, noise, save, state_of_1x, write_config

pytestmark = [
    pytest.mark.mmdet(3),
    pytest.mark.fork,
    pytest.mark.skipif(not ON_FORK, reason="needs the fork"),
]


def distances(old, new):
    import torch
    from mmengine.runner import load_checkpoint

    apart = {}
    for file in (old, new):
        model = build_model(adapter().Config.fromstring(torch.load(new)["meta"]["cfg"], ".py"))
        load_checkpoint(model, file, strict=file == new)
        apart[file] = float((on_upstream.detections(model) - torch.load(old)["found"]).abs().max())
    return apart


def test_upstreams_dino_detects_the_same_once_converted(fresh, stack_python, tmp_path):
    old, new = str(tmp_path / "old.pth"), str(tmp_path / "new.pth")
    subprocess.run([stack_python(3), "-W", "ignore", on_upstream.__file__, old], check=True)
    assert mmmigrate.convert_weights(old, new, to="3.5").findings == ()
    apart = fresh(distances, old, new)
    assert apart[new] < 0.01 < apart[old]


def test_grounding_dinos_decoder_fails_as_the_finding_says():
    import torch
    from mmdet.models.layers.transformer import GroundingDinoTransformerDecoder

    layer = dict(cross_attn_cfg=dict(embed_dims=256, batch_first=True))
    decoder = GroundingDinoTransformerDecoder(num_layers=1, layer_cfg=layer, post_norm_cfg=None)
    query, boxes, ratios = torch.ones(1, 2, 256), torch.ones(1, 2, 4), torch.ones(1, 4, 2)
    with pytest.raises(RuntimeError, match="2x1024 and 512x256"):
        decoder(query, None, None, None, boxes, None, None, ratios, None)


def evaluated(config):
    import torch
    from mmdet.registry import METRICS

    metric = METRICS.build(adapter().Config.fromfile(config).val_evaluator)
    metric.dataset_meta = dict(classes=("cat", "dog", "owl"))
    for n in (1, 2):
        found = dict(
            bboxes=torch.tensor([[8.0, 8, 38, 38]]), scores=torch.ones(1), labels=torch.tensor([n - 1])
        )
        metric.process({}, [dict(img_id=n, ori_shape=(64, 64), pred_instances=found)])
    return metric.evaluate(2)["coco/bbox_mAP_50"]


def test_a_list_of_thresholds_is_evaluated(fresh, tmp_path):
    write_config(tmp_path)
    metric = dict(type="CocoMetric", ann_file=str(tmp_path / "coco.json"), iou_thrs=[0.5])
    (tmp_path / "old.py").write_text(f"default_scope = 'mmdet'\nval_evaluator = {metric!r}\n")
    with pytest.raises(ValueError, match="nonzero on 0d arrays"):
        fresh(evaluated, str(tmp_path / "old.py"))
    mmmigrate.migrate_config(tmp_path / "old.py", output=tmp_path / "new.py", to="3.5")
    assert fresh(evaluated, str(tmp_path / "new.py")) == 1


def test_the_hook_reads_an_old_file_without_unpickling_it_freely(fresh, tmp_path):
    state = noise(build_model(paths.parse(str(write_config(tmp_path)))).state_dict())
    config, meta = write_config(tmp_path, HOOK), dict(V1_META, at=datetime.date(2020, 1, 1), gpus=range(2))
    file = save(tmp_path / "old.pth", dict(meta=meta, state_dict=state_of_1x(state)))
    loaded = fresh(paths.run, paths.init_detector, config, file)
    assert loaded.differs_from(state) == [] and "Falling back" not in loaded.log
