"""Own code that takes part in training. Each case is one module and one config on top of the example."""

import json
import shutil
import textwrap

from tests.project.fixtures import EXAMPLE, write

IMPORTS = """\
import copy, os, torch
from mmcv.runner import HOOKS, Hook
def say(*values):
    print('PROBE', *values)
def norm(tensors):
    return sum(float(one.abs().sum()) for one in tensors if one is not None)
"""
# All four images in a batch, or four copies of one in two batches: either way the order is of no account.
BASE = """\
_base_ = 'boats.py'
model = dict(test_cfg=dict(score_thr=0.001))
data = dict(samples_per_gpu=4, workers_per_gpu=0)
lr_config = dict(policy='step', step=[2])
runner = dict(max_epochs=3)
log_config = dict(interval=1)
evaluation = dict(iou_thrs=[0.05])
custom_hooks = []
"""
TWO_STEPS = "data = dict(samples_per_gpu=2, train=dict(ann_file='data/copies.json'))\n"
ITERATIONS = """\
runner = dict(_delete_=True, type='IterBasedRunner', max_iters=4)
evaluation = dict(interval=2)
checkpoint_config = dict(interval=2)
data = dict(samples_per_gpu=2, train=dict(ann_file='data/copies.json'))
"""
WARM_UP = "lr_config = dict(warmup='linear', warmup_iters=3, warmup_ratio=0.01)\n"
CASES = {}


def case(name, code, settings="", hooks=""):
    CASES[name] = IMPORTS + textwrap.dedent(code), f"{settings}\ncustom_hooks = [{hooks}]\n"


def hook(name, methods, settings="", priorities=("NORMAL",), imports="", stock=""):
    kind = name.title().replace("_", "")
    body = textwrap.indent(textwrap.dedent(methods), "    ")
    listed = ", ".join(f"dict(type={kind!r}, priority={one!r})" for one in priorities)
    case(name, f"{imports}\n@HOOKS.register_module()\nclass {kind}(Hook):{body}", settings, stock + listed)


ADDS_LOSS = """
def after_train_iter(self, runner):
    scales = [one.weight for one in runner.model.modules() if isinstance(one, torch.nn.BatchNorm2d)]
    runner.outputs['loss'] += 0.5 * sum(one.abs().sum() for one in scales)
"""
hook("adds_loss", ADDS_LOSS, priorities=["HIGH"])
hook(
    "accumulates",
    ADDS_LOSS + "    say(norm(one.grad for one in runner.model.parameters()))",
    TWO_STEPS + "optimizer_config = dict(type='GradientCumulativeOptimizerHook', cumulative_iters=4)",
    ["HIGH", "NORMAL"],
)
hook(
    "bn_eval",
    """
    def before_train_epoch(self, runner):
        for one in runner.model.modules():
            if isinstance(one, torch.nn.BatchNorm2d):
                one.eval()
    """,
)
hook("classes", "\ndef before_run(self, runner): say(tuple(runner.model.module.CLASSES))")
hook(
    "ema",
    """
    def before_run(self, runner):
        self.pairs = [(one.data, one.data.clone()) for one in runner.model.parameters()]
    def after_train_iter(self, runner):
        for trained, mean in self.pairs:
            mean.lerp_(trained, 0.5)
    def before_epoch(self, runner):
        for trained, mean in self.pairs:
            kept = trained.clone()
            trained.copy_(mean)
            mean.copy_(kept)
    after_epoch = before_epoch
    """,
    "evaluation = dict(save_best='bbox_mAP')",
    ["HIGH", "NORMAL"],
)
hook(
    "gradnorm",
    """
    def after_train_iter(self, runner):
        say(float(torch.nn.utils.clip_grad_norm_(runner.model.parameters(), 1e9)))
        say(runner.log_buffer.val_history.get('grad_norm'))
    """,
    "optimizer_config = dict(_delete_=True, grad_clip=dict(max_norm=2))",
    ["HIGH", "NORMAL"],
)
EVERY_STAGE = """
def tell(self, stage, runner):
    saved = sorted(one for one in os.listdir(runner.work_dir) if one.endswith('.pth'))
    say(stage, self.priority, runner.mode, runner.model.module.training, runner.current_lr(), saved)
    say(runner.epoch, runner.iter, runner.inner_iter, runner.max_epochs, runner.max_iters)
    buffer = runner.log_buffer
    say(buffer.ready, 'bbox_mAP' in buffer.output, buffer.val_history.get('loss'), runner.current_momentum())
def before_run(self, runner): self.tell('before_run', runner)
def before_epoch(self, runner): self.tell('before_epoch', runner)
def before_iter(self, runner): self.tell('before_iter', runner)
def after_iter(self, runner): self.tell('after_iter', runner)
def after_epoch(self, runner): self.tell('after_epoch', runner)
def after_train_epoch(self, runner): self.tell('after_train_epoch', runner)
def after_run(self, runner): self.tell('after_run', runner)
"""
EVERY_PRIORITY = ["HIGHEST", "HIGH", "ABOVE_NORMAL", "NORMAL", "LOW", 80, "VERY_LOW"]
hook("epoch_order", EVERY_STAGE, TWO_STEPS + WARM_UP, EVERY_PRIORITY)
hook("iter_runner", EVERY_STAGE, ITERATIONS + WARM_UP, EVERY_PRIORITY)
hook(
    "val_stage",
    EVERY_STAGE,
    "workflow = [('train', 1), ('val', 1)]\n"
    "lr_config = dict(_delete_=True, policy='CosineAnnealing', min_lr=0)",
)
hook(
    "cycles",
    EVERY_STAGE,
    TWO_STEPS
    + """
optimizer = dict(_delete_=True, type='AdamW', lr=1e-6, paramwise_cfg=dict(bias_lr_mult=2))
lr_config = dict(_delete_=True, policy='cyclic')
momentum_config = dict(policy='cyclic')
""",
)
hook(
    "load_checkpoint",
    """
    def before_run(self, runner):
        path, bias = os.path.join(runner.work_dir, 'twos'), runner.model.module.bbox_head.retina_reg.bias
        torch.save({'bbox_head.retina_reg.bias': torch.full_like(bias, 2)}, path)
        load_checkpoint(runner.model, path)
        say(bias[0].item())
    """,
    imports="from mmcv.runner import load_checkpoint",
)
hook(
    "lr_warmup",
    """
    def before_train_iter(self, runner):
        for group in runner.optimizer.param_groups if runner.iter in (0, 3) else ():
            group['lr'] = group['initial_lr'] * 0.01
    def after_train_iter(self, runner): say(runner.current_lr())
    """,
    TWO_STEPS,
)
hook(
    "new_group",
    """
    def before_run(self, runner):
        self.late = [runner.optimizer.param_groups[0]['params'].pop()]
        runner.optimizer.param_groups[0]['lr'] *= 2
    def before_train_epoch(self, runner):
        if runner.epoch == 1:
            runner.optimizer.add_param_group(dict(params=self.late, lr=0.1))
    def after_train_iter(self, runner): say(runner.current_lr())
    """,
    "lr_config = dict(_delete_=True, policy='poly', by_epoch=False, min_lr=0)",
    ["HIGHEST"],
)
hook(
    "meta",
    """
    def after_train_epoch(self, runner):
        messages = runner.meta['hook_msgs']
        say(sorted(messages), os.path.basename(messages['last_ckpt']), os.path.exists(messages['best_ckpt']))
    """,
    "evaluation = dict(save_best='bbox_mAP')",
    ["LOWEST"],
)
hook(
    "reads_map",
    "\ndef after_train_epoch(self, runner): say(dict(runner.log_buffer.output))",
    priorities=[80],
)
hook(
    "teacher",
    """
    def before_run(self, runner):
        self.teacher = copy.deepcopy(runner.model.module).eval()
    @torch.no_grad()
    def after_train_epoch(self, runner):
        meta = dict.fromkeys(('img_shape', 'ori_shape', 'pad_shape'), (64, 64, 3))
        say(len(self.teacher.simple_test(torch.ones(1, 3, 64, 64), [dict(meta, scale_factor=[1.0] * 4)])[0]))
    """,
)
hook(
    "pipeline",
    """
    def before_train_epoch(self, runner):
        say(runner.data_loader.batch_size)
        for step in runner.data_loader.dataset.pipeline.transforms:
            if type(step).__name__ == 'Resize' and runner.epoch == 1:
                step.img_scale = [(320, 256)]
    """,
    "data = dict(workers_per_gpu=1)",
)
hook(
    "batch",
    """
    def before_train_iter(self, runner):
        runner.data_batch['img'].data[0].mul_(0.5).add_(0.1)
        boxes = runner.data_batch['gt_bboxes'].data[0]
        boxes[:] = [one + 2 for one in boxes]
        say(sorted(one['ori_filename'] for one in runner.data_batch['img_metas'].data[0]))
    def after_train_iter(self, runner):
        with torch.no_grad():
            say(runner.model.train_step(runner.data_batch, runner.optimizer)['log_vars']['loss'])
    """,
)
hook(
    "own_step",
    """
    def after_train_iter(self, runner):
        runner.optimizer.zero_grad()
        runner.outputs['loss'].backward()
        runner.model.module.bbox_head.retina_cls.bias.grad.mul_(3)
        runner.optimizer.step()
    """,
    "optimizer_config = None",
)
hook(
    "stops_early",
    """
    def after_train_epoch(self, runner):
        runner.log_buffer.update(dict(patience=1))
        runner.meta['patience'] = runner.meta.get('patience', 0) + 1
        runner.save_checkpoint(runner.work_dir, 'mine_{}.pth', create_symlink=False)
        save_checkpoint(runner.model, os.path.join(runner.work_dir, 'bare.pth'))
        runner._max_epochs = 2
    """,
    imports="from mmcv.runner import save_checkpoint",
)
hook(
    "unfreeze",
    """
    def before_train_epoch(self, runner):
        runner.model.module.backbone.requires_grad_(runner.epoch > 0)
    def after_train_epoch(self, runner):
        say(os.path.exists(os.path.join(runner.work_dir, f'epoch_{runner.epoch + 1}.pth')))
    """,
    "optimizer = dict(paramwise_cfg=dict(norm_decay_mult=0.0))\nmodel = dict(backbone=dict(type='Frozen'))",
    imports="""
from mmdet.models import BACKBONES
from harbour.backbone import TinyNet
@BACKBONES.register_module()
class Frozen(TinyNet):
    def __init__(self):
        super().__init__()
        self.requires_grad_(False)
""",
)
hook(
    "beside_stock_ema",
    """
    def before_epoch(self, runner): say(runner.model.module.bbox_head.retina_cls.bias[0].item() + 4.6)
    after_epoch = after_run = before_epoch
    """,
    "optimizer = dict(lr=0.05)",
    ["HIGH", "NORMAL"],
    stock="dict(type='EMAHook', momentum=0.3, priority=49), ",
)
COUNTS = """
def before_train_iter(self, runner):
    runner.meta['count'] = runner.meta.get('count', 0) + 1
    say(runner.meta['count'], runner.epoch, runner.iter, runner.current_lr())
    runner.optimizer.param_groups[0]['lr'] /= 2
"""
hook("counts", COUNTS, TWO_STEPS + WARM_UP)
hook("resumes", COUNTS, TWO_STEPS + WARM_UP + "resume_from = 'RESULTS/old/counts/epoch_1.pth'")
hook("other_gpu_count", COUNTS, TWO_STEPS + WARM_UP + "resume_from = 'RESULTS/two_gpus.pth'")
CASES["counts"] = (
    CASES["counts"][0]
    + """
    def after_run(self, runner):
        if os.sep + 'old' + os.sep in runner.work_dir:
            saved = torch.load(os.path.join(runner.work_dir, 'epoch_1.pth'))
            saved['meta'].update(iter=1, config='gpu_ids = range(0, 2)')
            torch.save(saved, os.path.join(runner.work_dir, '../../two_gpus.pth'))
""",
    CASES["counts"][1],
)

case(
    "head_subdir",
    """
    from mmdet.models import HEADS, RetinaHead
    @HEADS.register_module()
    class NamingHead(RetinaHead):
        def loss(self, scores, deltas, boxes, labels, metas, gt_bboxes_ignore=None):
            say(sorted((one['ori_filename'], one['pad_shape'], one['img_shape']) for one in metas))
            losses = super().loss(scores, deltas, boxes, labels, metas)
            return dict(losses, loss_size=sum(one.pow(2).mean() for one in deltas), acc=scores[0].mean())
    """,
    "model = dict(bbox_head=dict(type='NamingHead'))\ndata = dict(train=dict(ann_file='data/cameras.json'))",
)
case(
    "device",
    """
    from mmdet.models import DETECTORS, RetinaNet, build_backbone
    @DETECTORS.register_module()
    class Taught(RetinaNet):
        def __init__(self, **settings):
            super().__init__(**settings)
            self.teachers = [build_backbone(dict(type='TinyNet'))]
            self.prototypes = torch.zeros(2, 16)
        def cuda(self, device=None):
            self.teachers[0].cuda(device)
            self.prototypes = self.prototypes.cuda(device)
            return super().cuda(device)
        def init_weights(self):
            super().init_weights()
            say('initialised')
            self.bbox_head.retina_reg.bias.data = torch.zeros(12)
            self.bbox_head.retina_cls.bias = torch.nn.Parameter(torch.full([6], -4.0))
            self.backbone.stages[0].requires_grad_(False)
    """,
    TWO_STEPS + "model = dict(type='Taught')",
)
TRIPLE = """
def triple(loss):
    forward = loss.forward
    loss.forward = lambda *given, **more: 3 * forward(*given, **more)
"""
case("patch_in_function", f"from mmdet.models.losses import L1Loss{TRIPLE}triple(L1Loss)")
case("patch_from_registry", f"from mmdet.models import LOSSES{TRIPLE}triple(LOSSES.get('L1Loss'))")
case(
    "loss_force_dict",
    """
    from mmdet.models import LOSSES
    @LOSSES.register_module()
    class LogLoss(torch.nn.Module):
        def forward(self, found, wanted, weight, avg_factor):
            return 3 * (torch.log1p((found - wanted).abs()) * weight).sum() / avg_factor
    LOSSES.module_dict['L1Loss'] = LogLoss
    """,
)
case(
    "unused_module",
    """
    from mmcv.runner import force_fp32
    from mmdet.models import HEADS, RetinaHead
    @HEADS.register_module()
    class UnusedHead(RetinaHead):
        loss = force_fp32()(RetinaHead.loss)
    """,
    TWO_STEPS + "resume_from = 'RESULTS/old/counts/epoch_1.pth'",
)
case(
    "old_torch",
    """
    import argparse, io
    from mmdet.models import BACKBONES
    from harbour.backbone import TinyNet
    @BACKBONES.register_module()
    class Loading(TinyNet):
        def init_weights(self):
            file = io.BytesIO()
            torch.save(dict(options=argparse.Namespace(depth=3)), file)
            file.seek(0)
            labels = torch.arange(3)
            say(torch.load(file)['options'].depth, labels[labels > 0].tolist())
    """,
    "model = dict(backbone=dict(type='Loading'))",
)


def write_project(folder, names, results):
    shutil.copytree(EXAMPLE, folder)
    coco = json.loads((folder / "data/all.json").read_text())
    images, boxes = coco["images"], [one for one in coco["annotations"] if one["image_id"] == 1]
    copies = dict(
        images=[dict(images[0], id=number) for number in range(4)],
        annotations=[dict(box, id=4 * box["id"] + at, image_id=at) for at in range(4) for box in boxes],
    )
    cameras = [dict(one, file_name=f"camera{one['id']}/x.png") for one in images]
    files = {
        "configs/base.py": BASE,
        "data/copies.json": json.dumps({**coco, **copies}),
        "data/cameras.json": json.dumps(dict(coco, images=cameras)),
    }
    for old, new in zip(images, cameras):
        files[f"data/{new['file_name']}"] = (folder / "data" / old["file_name"]).read_bytes()
    for name in names:
        code, settings = CASES[name]
        imports = f"custom_imports = dict(imports=['harbour', 'own_{name}'])"
        files[f"own_{name}.py"] = code
        files[f"configs/{name}.py"] = f"_base_ = 'base.py'\n{imports}\n{settings}".replace(
            "RESULTS", str(results)
        )
    return write(folder, files)
