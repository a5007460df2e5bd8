"""Scripts run on 2.28, and after `project` they print the same on 3.x, or have an error at their line."""

import json
import random
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from mmmigrate import migrate_project
from tests.code import programs
from tests.conftest import ROOT, TARGET

pytestmark = [pytest.mark.mmdet(3), pytest.mark.fork]

OWN = """
from mmdet.datasets import DATASETS, CocoDataset
from mmdet.models.builder import BACKBONES
from harbour.backbone import TinyNet

@BACKBONES.register_module()
class FromClassifier(TinyNet):
    def __init__(self, num_classes=1):
        super().__init__()
        self.num_classes = num_classes
"""
COUNTED = """
from mmdet.datasets import DATASETS, CocoDataset

@DATASETS.register_module()
class Counted(CocoDataset):
    CLASSES = ('boat', 'buoy')

    def evaluate(self, results, **options):
        return dict(super().evaluate(results, **options), count=sum(len(c) for r in results for c in r))
"""
DETECT = "from mmdet.apis import inference_detector, init_detector\n"
MODEL = DETECT + "model = init_detector('configs/boats.py', 'old.pth', 'cpu')\n"
DATA = "from mmcv import Config\nfrom mmdet.datasets import build_dataloader, build_dataset\n"
DATA += "cfg = Config.fromfile('configs/boats.py')\n"
SCORE = """
from mmcv.parallel import MMDataParallel
from mmdet.apis import single_gpu_test
def score(data, *models):
    loader = build_dataloader(data, 1, 0, dist=False, shuffle=False)
    return [data.evaluate(single_gpu_test(MMDataParallel(one), loader), metric='bbox') for one in models]
"""
SAME = {
    "classes_of_the_backbone": MODEL.replace("boats.py", "classifier.py")
    + "seen = [len(rows) for rows in inference_detector(model, 'data/0.png')]",
    "own_evaluate": MODEL
    + DATA.replace("boats.py", "counted.py")
    + SCORE
    + "scores = score(build_dataset(cfg.data.test, dict(test_mode=True)), model)[0]\n"
    "seen = scores",
    "edits_of_carried_data": DATA.replace("boats.py", "counted.py")
    + "cfg.data.train.classes = ('buoy',)\ncfg.data.train.img_prefix = './data/'\n"
    "seen = build_dataset(cfg.data.train).CLASSES, cfg.data.train.img_prefix",
    "stock_evaluate": MODEL + DATA + SCORE + "sets = [build_dataset(cfg.data.test, dict(test_mode=True))]\n"
    "seen = score(sets[0], model), sets[0].CLASSES, len(sets[0])",
    "several_datasets": MODEL + DATA + SCORE + "cfg.data.test.ann_file = ['data/all.json', 'data/all.json']\n"
    "seen = score(build_dataset(cfg.data.test, dict(test_mode=True)), model)",
    "an_empty_image": DATA
    + "cfg.data.val.ann_file = 'data/some.json'\nfirst = len(build_dataset(cfg.data.val))\n"
    "cfg.data.val.test_mode = True\nseen = first, len(build_dataset(cfg.data.val))",
    "classes_by_any_spelling": MODEL + "bare = init_detector('configs/boats.py', None, device='cpu')\n"
    "seen = [getattr(one, 'CLASSES', None) for one in (model, bare)], hasattr(model, 'show_result')",
    "own_classes": MODEL + "model.CLASSES = ['a', 'b']\nseen = {'one': model}['one'].CLASSES",
    "an_argument_of_that_name": MODEL
    + "def run(image, inference_detector=inference_detector):\n    return inference_detector(model, image)\n"
    "seen = len(run('data/0.png')), run('x', lambda *given: given[1])",
    "two_aliases": "def a():\n    from mmdet.apis import init_detector as make\n"
    "    return make('configs/boats.py', 'old.pth', 'cpu')\n"
    "def b(model):\n    from mmdet.apis import inference_detector as make\n"
    "    return make(model, 'data/1.png')\nseen = [round(float(rows[:, 4].sum()), 3) for rows in b(a())]",
    "through_the_package": "import mmdet.apis\nimport mmcv as m\n"
    "model = mmdet.apis.init_detector('configs/boats.py', 'old.pth', 'cpu')\n"
    "detect = mmdet.apis.inference_detector\n"
    "seen = len(detect(model, m.imread('data/0.png'))), len(m.load('data/all.json')['images'])",
    "drawn_in_a_helper": MODEL + "def draw(net):\n"
    "    return net.show_result('data/0.png', inference_detector(net, 'data/0.png')).shape\n"
    "seen = draw(model)",
    "names_that_modules_have_too": "import numpy, torch\nfrom mmcv.runner import BaseModule\n"
    "from mmdet.apis import init_detector\nfrom mmdet.core import bbox_overlaps\n"
    "from mmdet.core.evaluation.bbox_overlaps import bbox_overlaps as of_arrays\n"
    "from mmdet.utils import get_root_logger\nget_root_logger(log_level='INFO').info('here')\n"
    "box = numpy.array([[0, 0, 2, 2], [1, 1, 2, 2]], 'float32')\n"
    "seen = of_arrays(box, box).tolist(), bbox_overlaps(*[torch.tensor(box)] * 2).tolist(), "
    "BaseModule().is_init",
    "a_config_from_a_function": "from mmcv import Config\ndef load():\n"
    "    return Config.fromfile('configs/boats.py')\nconf = load()\n"
    "conf.optimizer = dict(type='SGD', lr=0.0005)\nseen = conf.optimizer.lr, conf.runner.max_epochs",
    "old_mac_line_ends": (MODEL + "seen = model.CLASSES\n").replace("\n", "\r"),
}
# The last line of each is what cannot work.
NEED_A_PERSON = {
    "a_sample": DATA + "data = build_dataset(cfg.data.train)\nseen = list(data[0]['img'].data.shape)",
    "a_batch": DATA
    + "seen = len(next(iter(build_dataloader(build_dataset(cfg.data.train), 1, 0, dist=False))))",
    "the_coco_api": DATA + "seen = len(build_dataset(cfg.data.train).coco.imgs)",
    "options_from_elsewhere": DATA + "cfg.merge_from_dict(dict([('optimizer.lr', 1)])); seen = 0",
}
# What a script may do with a model or a dataset, with `c` for it. Some of it cannot work on 3.x.
USES = {
    "init_detector('configs/boats.py', 'old.pth', 'cpu')": (
        "seen.append(c.CLASSES)",
        "seen.append([len(rows) for rows in inference_detector(c, 'data/0.png')])",
        "seen.append(c.show_result('data/0.png', inference_detector(c, 'data/0.png')).shape)",
        "seen.append(len(c.forward_dummy(torch.ones(1, 3, 64, 64))))",
    ),
    "build_dataset(Config.fromfile('configs/boats.py').data.train)": (
        "seen.append((c.CLASSES, len(c)))",
        "seen.append(getattr(c, 'CLASSES'))",
        "seen.append(sorted(c[0]))",
        "seen.append(c.get_ann_info(0)['labels'].tolist())",
    ),
}


def generated(seed):
    chance = random.Random(seed)
    made, uses = chance.choice(list(USES.items()))
    wrapper = chance.choice([*programs.FOLLOWED.values(), *programs.HARDER.values()])
    wrapper = wrapper.replace("spare.data.val.data_root = 'x/'\nspare.lr_config.warmup = None\n", "")
    head = f"{programs.HEADER}{DETECT}import torch\n"
    head += "from mmcv import Config\nfrom mmdet.datasets import build_dataset\n"
    return f"{head}seen, thing = [], {made}\n" + programs.wrapped(wrapper, chance.choice(uses)).replace(
        "cfg", "thing"
    )


GENERATED = {f"seed{seed}": generated(seed) for seed in range(40)}
# 1.x took no model here, so this has no run on 2.28.
OF_1X = (
    MODEL + "from mmdet.apis import show_result_pyplot\nresult = inference_detector(model, 'data/0.png')\n"
)
OF_1X += "seen = show_result_pyplot('data/0.png', result, ('boat', 'buoy'), score_thr=0.001)"

SAVE_WEIGHTS = """
import torch, harbour
from mmcv import Config
from mmdet.models import build_detector
torch.manual_seed(0)
model = build_detector(Config.fromfile('configs/boats.py').model)
meta = dict(mmdet_version='2.28.2', CLASSES=('boat', 'buoy'))
torch.save(dict(state_dict=model.state_dict(), meta=meta), 'old.pth')
"""
RUN = """
import json, os, runpy, sys
os.environ['MPLBACKEND'] = 'Agg'
json.dump({name: runpy.run_path(name + '.py')['seen'] for name in sys.argv[1:]}, open('../seen.json', 'w'))
"""


def run(python, folder, code, names):
    done = subprocess.run([python, "-c", code, *names], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    return json.loads((folder.parent / "seen.json").read_text())


def test_each_gives_the_same_or_has_an_error_at_its_line(tmp_path, stack_python):
    old, new = shutil.copytree(ROOT / "examples/harbour", tmp_path / "old"), tmp_path / "new"
    config = (old / "configs/boats.py").read_text()
    files = {
        "own": OWN,
        "counted": COUNTED,
        "of_1x": OF_1X,
        "configs/classifier": config.replace("TinyNet", "FromClassifier").replace(
            "'harbour',", "'harbour', 'own',"
        ),
        "configs/counted": config.replace("HarbourDataset", "Counted").replace(
            "'harbour',", "'harbour', 'counted',"
        ),
    }
    for name, text in {**files, **SAME, **NEED_A_PERSON, **GENERATED}.items():
        (old / f"{name}.py").write_bytes(text.encode())
    labels = json.loads((old / "data/all.json").read_text())
    (old / "data/some.json").write_text(json.dumps(dict(labels, annotations=labels["annotations"][:1])))
    before = run(stack_python(2), old, SAVE_WEIGHTS + RUN, [*SAME, *NEED_A_PERSON, *GENERATED])
    assert all(before["classes_of_the_backbone"]) and before["own_evaluate"]["count"]

    moved = migrate_project(old, output=new, to=TARGET, mmdet=Path(stack_python(2)).parents[1])
    report = (new / moved.report).read_text().partition("## Needs a person")[2].partition("\n## ")[0]
    errors = set(re.findall(r"(\w+)\.py:(\d+)", report))
    expected = {(name, str(text.count("\n") + 1)) for name, text in NEED_A_PERSON.items()}
    assert {(name, line) for name, line in errors if name not in GENERATED} == expected, report
    quiet = sorted(GENERATED.keys() - dict(errors))
    print(len(quiet), "of", len(GENERATED), "generated scripts have no error")
    assert quiet
    after = run(sys.executable, new, RUN, [*SAME, *quiet, "of_1x"])
    assert after == {"of_1x": None, **{name: before[name] for name in (*SAME, *quiet)}}
