"""`verify --against`, with 2.28 as the old side."""

import re
import shutil
from pathlib import Path

import pytest

from mmmigrate.api.prove import prove_move
from mmmigrate.verify.proof.result import PARTS
from tests.verify.proofs import CONFIG, contents, edit, move, write_old

pytestmark = pytest.mark.mmdet(3)

PIPELINE = "train_dataloader['dataset']['pipeline']"
SHIFT = """
from mmdet.registry import TRANSFORMS

@TRANSFORMS.register_module()
class Shift:
    def __call__(self, results):
        results['gt_bboxes'].translate_([1, 0])
        return results
"""
# ruff: noqa: E501
# Each fault is a statement at the end of the moved config, or an edit of another file. Then come the part
# that must differ, words of the finding, and words of the line that it is at.
FAULTS = {
    "dropped-hook": ("del custom_hooks[0]", "modes", "FreezeBackboneHook.before_train_epoch", "custom_hooks"),
    "swapped-channels": ("model['data_preprocessor']['bgr_to_rgb'] = False", "detections", "other pixels", "mean"),
    "late-hook": ("custom_hooks[0]['from_epoch'] = 5", "modes", "at the start of epoch 5", "FreezeBackboneHook"),
    "weaker-hook": ("custom_hooks[1]['share'] = 0.005", "weights", "bbox_head.retina_reg", "DecayHook"),
    "silent-hook": ("del custom_hooks[2]", "output", "Old: finished epoch 1", "custom_hooks"),
    "added-average": ("custom_hooks.append(dict(type='EMAHook', momentum=0.5))", "checkpoints", "in the checkpoint", ""),
    "late-milestone": ("param_scheduler[-1]['milestones'] = [5]", "schedule", "learning rate", "MultiStepLR"),
    "lost-warm-up": ("del param_scheduler[0]", "schedule", "at iteration 0", "MultiStepLR"),
    "lost-weight-decay": ("optim_wrapper['optimizer']['weight_decay'] = 0", "optimizer", "weight_decay", "weight_decay"),
    "lost-bias-rate": ("del optim_wrapper['paramwise_cfg']", "optimizer", "bias", "lr"),
    "other-momentum": ("optim_wrapper['optimizer']['momentum'] = 0.89", "optimizer", "momentum", "momentum"),
    "nesterov": ("optim_wrapper['optimizer']['nesterov'] = True", "rates", "nesterov", "nesterov"),
    "lost-clipping": ("del optim_wrapper['clip_grad']", "optimizer", "clipped", ""),
    "accumulation": ("optim_wrapper['accumulative_counts'] = 2", "optimizer", "batches in a step", "accumulative"),
    "other-batch-size": ("train_dataloader['batch_size'] = 1", "optimizer", "batch size", "batch_size"),
    "lost-shuffling": ("train_dataloader['sampler']['shuffle'] = False", "optimizer", "not shuffled", "shuffle"),
    "shifted-box": (
        f"custom_imports['imports'].append('shift'); {PIPELINE}.insert(3, dict(type='Shift'))",
        "samples",
        "mean x1",
        "Shift",
    ),
    "lost-flip": (f"{PIPELINE}[3]['prob'] = 0.0", "samples", "x1", ""),
    "other-padding": ("model['data_preprocessor']['pad_value'] = 1", "detections", "other pixels", "mean"),
    "swapped-classes": (
        "train_dataloader['dataset']['metainfo'] = dict(classes=('buoy', 'boat'))",
        "datasets",
        "label 0 of the train set is 'buoy'",
        "classes",
    ),
    "heavier-loss": ("model['bbox_head']['loss_bbox']['loss_weight'] = 1.01", "losses", "loss_bbox is", "loss_bbox"),
    "other-assigner": ("model['train_cfg']['assigner']['neg_iou_thr'] = 0.3", "losses", "loss_cls is", "loss_cls"),
    "other-anchors": ("model['bbox_head']['anchor_generator']['center_offset'] = 0.01", "detections", "decoding", ""),
    "other-nms": ("model['test_cfg']['nms']['iou_threshold'] = 0.3", "detections", "choosing", "test_cfg"),
    "other-metric": ("val_evaluator['iou_thrs'] = (0.5,)", "metrics", "bbox_mAP is", "iou_thrs"),
    "rarer-validation": ("train_cfg['val_interval'] = 3", "validation", "the old side validates", "val_interval"),
    "rarer-saving": ("default_hooks['checkpoint']['interval'] = 2", "checkpoints", "saves a checkpoint", "interval"),
    "unsaved-optimizer": ("default_hooks['checkpoint']['save_optimizer'] = False", "resume", "resumed run", ""),
    "other-first-weights": ("model['bbox_head']['init_cfg'] = None", "first weights", "initialised otherwise", ""),
    "other-activation": (
        ("harbour/backbone.py", "padding=1,", "padding=1, act_cfg=dict(type='LeakyReLU'),"),
        "detections",
        "backbone.stages.0.activate",
        "TinyNet",
    ),
    "other-bn-momentum": (("harbour/backbone.py", "'BN'", "'BN', momentum=0.11"), "weights", "bn.running_", "TinyNet"),
    "detached-stage": (
        ("harbour/backbone.py", "stage(maps[-1])", "stage(maps[-1].detach())"),
        "gradients",
        "gradient of backbone.stages.3",
        "TinyNet",
    ),
}  # fmt: skip
IN_CI = ("dropped-hook", "detached-stage")


@pytest.fixture(scope="module")
def harbour(tmp_path_factory):
    root = tmp_path_factory.mktemp("proof")
    move(write_old(root / "old"), root / "new")
    return root


@pytest.fixture
def prove(harbour, stack_python, monkeypatch):
    """The old side runs once for all the tests."""

    def run(folder, *arguments, **options):
        monkeypatch.chdir(folder)
        defaults = dict(against=harbour / "old", old_python=stack_python(2), keep=harbour / "kept")
        return prove_move(*arguments, **{**defaults, **options})

    return run


@pytest.mark.fork
def test_the_untouched_move_is_proved(harbour, cli, stack_python):
    before = contents(harbour / "old"), contents(harbour / "new")
    options = [
        "--old-python",
        stack_python(2),
        "--keep",
        harbour / "kept",
        "--report",
        harbour / "proof.html",
    ]
    run = cli("verify", "--against", "../old", *options, cwd=harbour / "new")
    assert (run.code, run.err) == (0, "")
    assert re.findall(r"^  (.*?) +equal ", run.out, re.MULTILINE) == list(PARTS)
    assert "  proved: it detects and trains the same\n" in run.out
    assert (harbour / "proof.html").read_text().count("<img ") == 4
    assert (contents(harbour / "old"), contents(harbour / "new")) == before


@pytest.mark.sweep
@pytest.mark.parametrize("attempt", range(10))
def test_it_is_proved_every_time(attempt, harbour, prove):
    proof = prove(harbour / "new", keep=None)
    assert (proof.verdict, proof.findings) == ("proved", ())
    assert set(proof.configs[0].parts.values()) == {"equal"}


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.sweep] * (name not in IN_CI)) for name in FAULTS]
)
def test_a_planted_fault_is_caught(name, harbour, prove):
    fault, part, said, at = FAULTS[name]
    new = shutil.copytree(harbour / "new", harbour / name, symlinks=True)
    (new / "shift.py").write_text(SHIFT)
    if isinstance(fault, str):
        (new / CONFIG).write_text(f"{(new / CONFIG).read_text()}{fault}\n")
    else:
        edit(new / fault[0], *fault[1:])
    proof = prove(new, CONFIG)
    told = "\n".join(map(str, proof.findings))
    assert (proof.verdict, proof.configs[0].parts[part]) == ("different", "different"), told
    (finding,) = [one for one in proof.findings if said in one.message][:1] or pytest.fail(told)
    assert finding.file == CONFIG
    assert not at or at in (new / CONFIG).read_text().splitlines()[finding.line - 1], told


TRAIN_SCRIPT = """
import runpy, sys
import mmcv, mmdet
import harbour

read = mmcv.Config.fromfile

def with_less_momentum(path):
    cfg = read(path)
    cfg.optimizer.momentum = 0.8
    return cfg

mmcv.Config.fromfile = with_less_momentum
runpy.run_path(mmdet.__path__[0] + '/.mim/tools/train.py', run_name='__main__')
"""


def test_with_no_data_it_sees_what_the_projects_training_script_changes(prove, tmp_path):
    old = write_old(tmp_path / "old")
    shutil.rmtree(old / "data")
    edit(old / CONFIG, "type='EpochBasedRunner', max_epochs=6", "type='IterBasedRunner', max_iters=2")
    new = move(old, tmp_path / "new")
    (old / "train.py").write_text(TRAIN_SCRIPT)
    (proof,) = prove(new, against=old, keep=None).configs
    (finding,) = proof.findings
    assert finding.message == "in step 1, the `momentum` of backbone.stages.0.conv.weight is 0.9, and was 0.8"
    assert proof.parts["detections"] == proof.parts["metrics"] == "equal"
    assert "drawn images stood in" in proof.not_covered[0]


@pytest.mark.sweep
def test_a_run_that_counts_iterations_is_proved_from_a_checkpoint(harbour, prove, tmp_path):
    prove(harbour / "new")
    checkpoint = next((harbour / "kept").glob("*/setup.start.pth"))
    old = write_old(tmp_path / "old")
    edit(old / CONFIG, "type='EpochBasedRunner', max_epochs=6", "type='IterBasedRunner', max_iters=90")
    edit(old / CONFIG, "dict(type='FreezeBackboneHook', from_epoch=4), ", "")
    edit(old / CONFIG, ", dict(type='CountHook')", "")
    edit(
        old / CONFIG,
        "    dict(type='Resize',",
        "    dict(type='PhotoMetricDistortion'),\n    dict(type='Resize',",
    )
    edit(old / CONFIG, "dict(type='LoadImageFromFile')", "dict(type='LoadImageFromFile', to_float32=True)")
    (proof,) = prove(move(old, tmp_path / "new"), CONFIG, checkpoint, against=old, keep=None).configs
    assert (proof.findings, set(proof.parts.values())) == ([], {"equal"})
    assert (proof.details["weights"], proof.details["resume"]) == ("6 steps", "2 steps")


@pytest.mark.sweep
def test_an_old_project_that_stops_is_not_proved_and_stays_as_it_is(prove, tmp_path):
    old = write_old(tmp_path / "old")
    new = move(old, tmp_path / "new")
    edit(old / "freeze_hook.py", "print('finished epoch', runner.epoch + 1)", f"open('{old}/notes.txt', 'w')")
    before = contents(old)
    proof = prove(new, against=old, keep=None)
    (finding,) = proof.findings
    assert (proof.verdict, finding.code) == ("not proved", "old-side-fails")
    assert "open(" in (new / finding.file).read_text().splitlines()[finding.line - 1]
    assert proof.configs[0].parts["weights"] == "not compared"
    assert contents(old) == before


@pytest.mark.sweep
def test_a_model_that_stops_at_a_small_batch_gets_larger_images(prove, tmp_path):
    old = write_old(tmp_path / "old")
    edit(old / CONFIG, "img_scale=(160, 128), keep_ratio", "img_scale=(1000, 800), keep_ratio")
    refusal = "if self.training and maps[-1].requires_grad and maps[0].shape[-1] < 400: raise RuntimeError"
    edit(old / "harbour/backbone.py", "        return ", f"        {refusal}\n        return ")
    assert prove(move(old, tmp_path / "new"), against=old, keep=None).verdict == "proved"


TRAIN_IN_PACKAGE = """
import argparse
import mmcv
from mmdet.apis import train_detector
from mmdet.datasets import build_dataset
from mmdet.models import build_detector

parser = argparse.ArgumentParser()
parser.add_argument('--config')
cfg = mmcv.Config.fromfile(parser.parse_args().config)
cfg.update(gpu_ids=[0], seed=0, device='cpu')
model = build_detector(cfg.model)
model.init_weights()
model.neck.requires_grad_(False)
train_detector(model, [build_dataset(cfg.data.train)], cfg, meta={})
"""


@pytest.mark.sweep
def test_a_training_script_is_found_in_a_package_and_given_its_config_by_a_flag(prove, tmp_path):
    old = write_old(tmp_path / "old")
    new = move(old, tmp_path / "new")
    (old / "harbour/train.py").write_text(TRAIN_IN_PACKAGE)
    proof = prove(new, against=old, keep=None)
    assert proof.verdict == "different" and "neck." in str(proof.findings)


OTHER_FILES = """
    def __init__(self, whole_ann_file='data/all.json', **options):
        super().__init__(**options)
        open(whole_ann_file).close()

    def evaluate(self, *arguments, **options):
        open('/home/author/scores.json')
"""


@pytest.mark.sweep
def test_a_dataset_that_cannot_score_here_leaves_only_the_metrics_out(prove, stack_python, tmp_path):
    old = write_old(tmp_path / "old")
    edit(old / "harbour/dataset.py", "'buoy')\n", f"'buoy')\n{OTHER_FILES}")
    edit(old / CONFIG, "train=dict(", "train=dict(whole_ann_file='raw/whole.json', ")
    stock = next(Path(stack_python(2)).parents[1].glob("lib/*/site-packages"))
    (proof,) = prove(move(old, tmp_path / "new", mmdet=stock), against=old, keep=None).configs
    assert [part for part, found in proof.parts.items() if found != "equal"] == ["metrics"]
    (finding,) = proof.findings
    assert finding.severity == "warning" and "/home/author/scores.json" in finding.message


@pytest.mark.sweep
def test_a_model_for_images_of_one_size_gets_such_drawn_ones(prove, tmp_path):
    old = write_old(tmp_path / "old")
    shutil.rmtree(old / "data")
    edit(old / CONFIG, "img_scale=(160, 128), keep_ratio", "img_scale=(400, 400), keep_ratio")
    edit(old / CONFIG, "dict(type='Pad', size_divisor=32)", "dict(type='Pad', size_divisor=4)")
    refusal = "if self.training and not maps[0][:, :, -1].any(-1).all(): raise RuntimeError"
    edit(old / "harbour/backbone.py", "        return ", f"        {refusal}\n        return ")
    assert prove(move(old, tmp_path / "new"), against=old, keep=None).verdict == "proved"


@pytest.mark.parametrize("hooks", ["custom_hooks = []", pytest.param("", marks=pytest.mark.sweep)])
def test_the_rate_goes_on_from_a_checkpoint_without_the_optimizer(hooks, prove, tmp_path):
    old = write_old(tmp_path / "old")
    edit(
        old / CONFIG, "checkpoint_config = dict(", f"{hooks}\ncheckpoint_config = dict(save_optimizer=False, "
    )
    (proof,) = prove(move(old, tmp_path / "new"), against=old, keep=None).configs
    assert (proof.findings, proof.parts["resume"]) == ([], "equal")


@pytest.mark.sweep
def test_a_backbone_that_insists_on_absent_weights_and_a_launcher_is_proved_without_them(prove, tmp_path):
    old = write_old(tmp_path / "old")
    summing = "__import__('torch').distributed.all_reduce(image)"
    edit(old / "harbour/backbone.py", "        maps = [", f"        {summing}\n        maps = [")
    edit(old / CONFIG, "'TinyNet'", "'TinyNet', init_cfg=dict(type='Pretrained', checkpoint='tiny.pth')")
    loading = "self.load_state_dict(__import__('torch').load(init_cfg['checkpoint'])['model'], False)"
    edit(old / "harbour/backbone.py", "\n    def forward", f"        {loading}\n\n    def forward")
    (proof,) = prove(move(old, tmp_path / "new"), against=old, keep=None).configs
    assert (proof.findings, set(proof.parts.values())) == ([], {"equal"})
    assert any(line.startswith("Loading tiny.pth") for line in proof.not_covered)


@pytest.mark.sweep
def test_a_model_that_detects_nothing_is_not_proved(prove, tmp_path):
    old = write_old(tmp_path / "old")
    edit(old / CONFIG, "score_thr=0.01", "score_thr=1.0")
    proof = prove(move(old, tmp_path / "new"), against=old, keep=None)
    assert proof.verdict == "not proved" and "no detections could be compared" in str(proof.findings)
