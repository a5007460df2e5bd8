"""DINO's losses depend on the seed. That must not excuse a gradient that differs beside equal losses."""

import subprocess

import pytest

from mmmigrate import verify_config
from mmmigrate.verify import recorder
from tests.conftest import ON_FORK
from tests.project.comparison import draw_dataset

pytestmark = [pytest.mark.mmdet(3), pytest.mark.fork]

RECORD = """
import os, runpy, sys, torch, mmdet
from mmengine import Config
from mmdet.apis import init_detector

cfg = Config.fromfile(os.path.dirname(mmdet.__file__) + '/.mim/configs/dino/dino-4scale_r50_8xb2-12e_coco.py')
model = cfg.model
model.backbone.update(depth=18, base_channels=8, init_cfg=None)
model.neck.in_channels = [16, 32, 64]
model.num_queries, model.bbox_head.num_classes, model.test_cfg.max_per_img = 20, 2, 10
model.encoder.num_layers = model.decoder.num_layers = 1
model.dn_cfg.group_cfg.num_dn_queries = 4
steps = [dict(type=name) for name in ('LoadImageFromFile', 'LoadAnnotations', 'PackDetInputs')]
steps.insert(1, dict(type='Resize', scale=(150, 110), keep_ratio=False))
for split in ('train', 'test'):
    cfg[split + '_dataloader'].dataset.update(
        data_root='images/', ann_file='all.json', data_prefix=dict(img=''), pipeline=steps,
        metainfo=dict(classes=('red', 'blue')))
cfg.val_dataloader = cfg.val_evaluator = cfg.val_cfg = None
cfg.test_evaluator.ann_file = 'images/all.json'
cfg.dump('dino.py')
torch.manual_seed(0)
detector = init_detector('dino.py', device='cpu')
detector.init_weights()
for tensor in detector.parameters():
    tensor.data += 0.02 * torch.randn_like(tensor)
torch.save(dict(state_dict=detector.state_dict(), meta={}), 'dino.pth')
sys.argv = 'record.py dino.py dino.pth images --skip datasets samples optimizer schedule metrics'.split()
runpy.run_path('record.py', run_name='__main__')
"""


@pytest.mark.skipif(not ON_FORK, reason="3.5 has widened DINO's ref_point_head")
def test_the_gradient_of_the_widened_head_is_a_difference(tmp_path, stack_python, monkeypatch):
    monkeypatch.chdir(tmp_path)
    draw_dataset(tmp_path / "images")
    (tmp_path / "record.py").write_text(recorder.script())
    subprocess.run([stack_python(3), "-c", RECORD], check=True)
    result = verify_config("dino.py", "dino.pth", expect="expected.json")
    assert result.training == dict(losses="different")
    (finding,) = [one for one in result.findings if one.code == "training-differs"]
    assert "the gradient norm of decoder.ref_point_head" in finding.message
