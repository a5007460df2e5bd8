"""The cases for optimizers, schedules, hooks and when to evaluate."""

from tests.arguments.case import Also, at, put, single, vary
from tests.arguments.data_cases import OTHER, TRAIN
from tests.arguments.pipeline_cases import DISK, mixing

SCHEDULE, GROUPS, RUN = ("schedule",), ("optimizer",), ("run",)
TEN_EPOCHS = (
    put("runner.max_epochs", 10),
    put("data.train", dict(type="RepeatDataset", times=10, dataset=TRAIN)),
)
ITERATIONS = put("runner", dict(type="IterBasedRunner", max_iters=200))
TWO_RATES = put("optimizer.paramwise_cfg", dict(custom_keys=dict(backbone=dict(lr_mult=0.1))))
WARM = dict(warmup="linear", warmup_iters=50, warmup_ratio=0.01)


def policy(name, base=None, key="lr_config", owner=None, pairs=(), **values):
    """Each argument in a run of epochs with two rates; then the policy by iteration, and with a warm-up."""
    owner = owner or f"{name}{'Lr' if key == 'lr_config' else 'Momentum'}UpdaterHook"
    start, base = (put(key, dict(policy=name)), TWO_RATES, *TEN_EPOCHS), base or {}
    cases = vary(owner, at(key, *start), SCHEDULE, base, values=values)
    cases += single(f"{owner} in iterations", at(key, *start, ITERATIONS), SCHEDULE, {**base, **dict(pairs)})
    if key == "lr_config" and "warmup" not in values and name != "YOLOX":
        cases += single(f"{owner} after a warm-up", at(key, *start), SCHEDULE, {**base, **WARM})
    return cases


def floors(name):
    return {
        f"min_{name}": 0.001 if name == "lr" else 0.5,
        f"min_{name}_ratio": Also({f"min_{name}": ..., f"min_{name}_ratio": 0.3}),
    }


CYCLES = dict(
    target_ratio=(1.05, 0.5),
    cyclic_times=2,
    step_ratio_up=0.2,
    anneal_strategy="linear",
    gamma=Also(gamma=0.5, cyclic_times=2),
    by_epoch=False,
)
ONE_CYCLE = dict(pct_start=0.4, anneal_strategy="linear", three_phase=True)
RESTARTS = dict(periods=[2, 4, 4], restart_weights=[1, 1, 1], min_lr=0)
LONG = dict(periods=[40, 160], restart_weights=[1, 0.5], **WARM)
YOLOX = dict(
    warmup="exp",
    by_epoch=False,
    warmup_by_epoch=True,
    warmup_ratio=1,
    warmup_iters=2,
    num_last_epochs=2,
    min_lr_ratio=0.05,
)
RATES = [
    *policy(
        "Step",
        dict(step=[4, 8], **WARM),
        owner="LrUpdaterHook",
        by_epoch=False,
        warmup="exp",
        warmup_2="constant",
        warmup_iters=15,
        warmup_ratio=0.5,
        warmup_by_epoch=Also(warmup_by_epoch=True, warmup_iters=2),
    ),
    *policy("Step", dict(step=[4, 8]), step=3, gamma=0.5, min_lr=1e-4),
    *policy("Exp", dict(gamma=0.99), gamma=0.7),
    *policy("Poly", power=0.9, min_lr=0.001),
    *policy("Inv", dict(gamma=0.1), gamma=0.5, power=2.0),
    *policy("CosineAnnealing", dict(min_lr=0), **floors("lr")),
    *policy(
        "LinearAnnealing", dict(min_lr=0), **floors("lr"), min_lr_ratio_2=Also(min_lr=..., min_lr_ratio=2.0)
    ),
    *policy("FlatCosineAnnealing", dict(min_lr=0), start_percent=0.4, **floors("lr")),
    *policy(
        "CosineRestart",
        RESTARTS,
        pairs=LONG,
        periods=[5, 3, 2],
        restart_weights=[0.8, 0.5, 0.2],
        **floors("lr"),
    ),
    *policy("Cyclic", **CYCLES),
    *policy(
        "OneCycle",
        dict(max_lr=0.1),
        max_lr=0.3,
        total_steps=300,
        div_factor=5,
        final_div_factor=10.0,
        **ONE_CYCLE,
    ),
    *policy(
        "YOLOX",
        YOLOX,
        pairs=dict(warmup_by_epoch=False, warmup_iters=20, num_last_epochs=0),
        num_last_epochs=4,
    ),
    *single(
        "rates scaled by the batch size",
        at("lr_config", *TEN_EPOCHS, put("auto_scale_lr", dict(enable=True, base_batch_size=8))),
        SCHEDULE,
        dict(policy="cyclic", anneal_strategy="linear"),
    ),
]

KEY = "momentum_config"
MOMENTA = [
    *policy(
        "Step",
        dict(step=[4]),
        KEY,
        owner="MomentumUpdaterHook",
        by_epoch=False,
        warmup=Also(warmup="linear", warmup_iters=30),
        warmup_iters=Also(warmup="exp", warmup_iters=9),
        warmup_ratio=Also(warmup="constant", warmup_iters=30, warmup_ratio=0.95),
    ),
    *policy("Step", dict(step=[4, 8]), KEY, step=3, gamma=0.9, min_momentum=0.4),
    *policy("CosineAnnealing", dict(min_momentum=0.8), KEY, **floors("momentum")),
    *policy("LinearAnnealing", dict(min_momentum=0.8), KEY, **floors("momentum")),
    *policy("Cyclic", None, KEY, **CYCLES),
    *policy("OneCycle", None, KEY, base_momentum=0.7, max_momentum=0.99, **ONE_CYCLE),
]

PVT = dict(
    type="PyramidVisionTransformerV2",
    embed_dims=4,
    num_layers=[1] * 4,
    num_heads=[1, 2, 2, 2],
    out_indices=(0, 1),
)
DEFORMABLE = put("model.bbox_head.conv_cfg", dict(type="DCNv2"))
FACTORS = dict(
    bias_lr_mult=2.0,
    bias_decay_mult=0.0,
    norm_decay_mult=0.5,
    dwconv_decay_mult=0.2,
    bypass_duplicate=True,
    custom_keys={"neck": dict(lr_mult=3.0), "lateral_convs.0": dict(decay_mult=0.0)},
)
PARAMWISE = put("optimizer.paramwise_cfg", {})
OPTIMIZERS = [
    *vary(
        "DefaultOptimizerConstructor",
        at("optimizer.paramwise_cfg", PARAMWISE, put("model.backbone", PVT)),
        GROUPS,
        values=FACTORS,
    ),
    *vary(
        "DefaultOptimizerConstructor",
        at("optimizer.paramwise_cfg", PARAMWISE, DEFORMABLE),
        GROUPS,
        dict(bias_lr_mult=2.0, bias_decay_mult=0.0),
        values=dict(dcn_offset_lr_mult=0.1),
    ),
    *single(
        "biases of depthwise convolutions",
        at("optimizer.paramwise_cfg", PARAMWISE, put("model.backbone", PVT)),
        GROUPS,
        dict(bias_decay_mult=0.0, norm_decay_mult=0.0),
        mend="bias-decay",
    ),
    *single(
        "a custom key with its own momentum",
        at("optimizer.paramwise_cfg", PARAMWISE),
        GROUPS,
        dict(custom_keys=dict(neck=dict(momentum=0.1, lr=1.0))),
        mend="custom-key-settings",
    ),
]
SLOW = put("optimizer.lr", 2e-4)


def running(path, *before):
    """The first step hardly moves the weights, since 3.x starts its average after it."""
    start = put("lr_config", dict(policy="fixed", warmup="linear", warmup_iters=1, warmup_ratio=1e-6))
    return at(path, start, SLOW, put("data.train_dataloader", dict(shuffle=False)), *before)


def hook(kind, base=None, *before, owner=None, **values):
    place = running("custom_hooks.0", put("custom_hooks", [dict(type=kind)]), *before)
    return vary(owner or kind, place, RUN, base, together=False, values=values)


TEN_STEPS = (put("runner", dict(type="IterBasedRunner", max_iters=10)), put("evaluation.interval", 4))
BEST = dict(save_best="bbox_mAP")
EARLY = dict(momentum=0.3, priority=49)
MOSAIC = mixing(dict(type="Mosaic", img_scale=(32, 32)))
CHECKED = put("custom_hooks", [dict(type="NumClassCheckHook")])
RUNS = [
    *vary(
        "dataloader",
        running("data.train_dataloader", lambda settings: settings["data"].pop("samples_per_gpu")),
        RUN,
        together=False,
        values=dict(
            samples_per_gpu=4,
            shuffle=False,
            drop_last=Also(drop_last=True, samples_per_gpu=3),
            pin_memory=True,
        ),
    ),
    *vary(
        "dataloader",
        running("data"),
        RUN,
        values=dict(
            workers_per_gpu=Also(workers_per_gpu=1),
            persistent_workers=Also(workers_per_gpu=1, persistent_workers=True),
        ),
    ),
    *vary(
        "dataloader",
        at(
            "data.train_dataloader",
            put("data.train_dataloader", {}),
            SLOW,
            put("data.train.ann_file", "labels.json"),
        ),
        ("steps",),
        label=" that shuffles",
        together=False,
        values=dict(drop_last=True, class_aware_sampler=dict(num_sample_class=2)),
    ),
    *single(
        "COCO and VOC to train on",
        running("data", CHECKED, put("data.train", [TRAIN, OTHER])),
        RUN,
        mend="concat-metainfo",
    ),
    *vary(
        "OptimizerHook",
        running("optimizer_config"),
        RUN,
        together=False,
        values=dict(grad_clip=dict(max_norm=0.1, norm_type=1), detect_anomalous_params=True),
    ),
    *vary(
        "GradientCumulativeOptimizerHook",
        running("optimizer_config"),
        RUN,
        dict(type="GradientCumulativeOptimizerHook"),
        values=dict(cumulative_iters=3),
    ),
    *vary(
        "CheckpointHook",
        running("checkpoint_config"),
        RUN,
        dict(interval=2),
        together=False,
        values=dict(
            interval=3,
            by_epoch=False,
            save_optimizer=False,
            out_dir="kept",
            max_keep_ckpts=Also(max_keep_ckpts=2, interval=1),
            max_keep_ckpts_2=1,
            save_last=False,
            sync_buffer=True,
            file_client_args=DISK,
        ),
    ),
    *single(
        "few checkpoints and the best",
        running("checkpoint_config", put("evaluation", BEST)),
        RUN,
        dict(interval=2, max_keep_ckpts=2),
    ),
    *vary(
        "EvalHook",
        running("evaluation"),
        RUN,
        together=False,
        values=dict(
            interval=2,
            start=3,
            start_2=Also(start=1, interval=2),
            start_3=0,
            by_epoch=False,
            dynamic_intervals=Also(interval=9, dynamic_intervals=[(3, 1)]),
            save_best="bbox_mAP_75",
            save_best_2="auto",
            rule=Also(BEST, rule="less"),
            greater_keys=Also(BEST, greater_keys=["bbox"]),
            less_keys=Also(BEST, greater_keys=["none"], less_keys=["bbox"]),
            out_dir=Also(BEST, out_dir="kept"),
            file_client_args=Also(BEST, file_client_args=DISK),
        ),
    ),
    *single(
        "evaluation in iterations",
        running("evaluation", *TEN_STEPS),
        RUN,
        dict(BEST, dynamic_intervals=[(7, 1)]),
    ),
    *hook("EMAHook", dict(EARLY, warm_up=1), momentum=0.5, interval=2, warm_up=20),
    *hook(
        "ExpMomentumEMAHook",
        dict(EARLY, total_iter=2),
        owner="BaseEMAHook",
        momentum=0.1,
        interval=2,
        skip_buffers=True,
    ),
    *hook("ExpMomentumEMAHook", EARLY, total_iter=5),
    *hook("LinearMomentumEMAHook", EARLY, warm_up=2),
    *single(
        "an average at the usual priority",
        running("custom_hooks.0", put("custom_hooks", [dict(type="EMAHook")])),
        RUN,
    ),
    *single(
        "an average in iterations",
        running("custom_hooks.0", put("custom_hooks", [dict(type="EMAHook")]), *TEN_STEPS),
        RUN,
        mend="idle-hooks",
    ),
    *hook(
        "YOLOXModeSwitchHook",
        dict(num_last_epochs=2),
        MOSAIC,
        num_last_epochs=1,
        skip_type_keys=("Mosaic", "Pad"),
    ),
    *single(
        "a switch that never comes",
        running("custom_hooks.0", put("custom_hooks", [dict(type="YOLOXModeSwitchHook")]), MOSAIC),
        RUN,
        mend="idle-hooks",
    ),
    *hook("CheckInvalidLossHook", interval=1),
    *hook("EmptyCacheHook", before_epoch=Also(before_epoch=True, after_epoch=False, after_iter=True)),
    *hook("SyncNormHook", num_last_epochs=Also(num_last_epochs=2, interval=2)),
    *hook("SyncBuffersHook", distributed=False),
    *hook(
        "ProfilerHook",
        dict(activities=["cpu"], json_trace_path="trace.json"),
        by_epoch=Also(
            by_epoch=False,
            profile_iters=2,
            record_shapes=True,
            profile_memory=True,
            with_stack=False,
            with_flops=True,
        ),
    ),
    *vary(
        "TextLoggerHook",
        running("log_config.hooks.0"),
        RUN,
        values=dict(
            interval=Also(
                interval=1, by_epoch=False, ignore_last=False, reset_flag=True, interval_exp_name=3
            ),
            out_dir=Also(out_dir="logs", out_suffix=(".log",), keep_local=True, file_client_args=DISK),
        ),
    ),
]
# One run stands for all the arguments of these, which have no say in training.
for case in RUNS:
    owner = case.name.partition(":")[0]
    if owner in ("EmptyCacheHook", "SyncNormHook", "ProfilerHook", "TextLoggerHook"):
        owners = (owner, "LoggerHook") if owner == "TextLoggerHook" else (owner,)
        case.arguments = tuple(f"{name}.{key}" for name in owners for key in case.varied[0])

CASES = [*RATES, *MOMENTA, *OPTIMIZERS, *RUNS]
