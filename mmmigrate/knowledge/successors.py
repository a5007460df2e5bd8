"""What each top-level setting of 2.x became in 3.x."""

REPLACED_IN_V3 = {
    "data": "`train_dataloader`, `val_dataloader` and `test_dataloader`",
    "evaluation": "`val_evaluator` and `train_cfg`",
    **dict.fromkeys(("optimizer", "optimizer_config", "fp16"), "`optim_wrapper`"),
    **dict.fromkeys(("lr_config", "momentum_config"), "`param_scheduler`"),
    **dict.fromkeys(("total_epochs", "runner", "workflow"), "`train_cfg`"),
    **dict.fromkeys(("checkpoint_config", "log_config"), "`default_hooks`"),
    **dict.fromkeys(("dist_params", "opencv_num_threads", "mp_start_method"), "`env_cfg`"),
    **dict.fromkeys(("resume_from", "auto_resume"), "`load_from` and `resume`"),
}
SPELLED_IN_V3 = {
    "resume_from": "load_from = {} and resume = True",
    "auto_resume": "resume = {}",
    "total_epochs": "train_cfg = dict(max_epochs={})",
    "runner.max_epochs": "train_cfg = dict(max_epochs={})",
    "optimizer": "optim_wrapper = dict(optimizer=optimizer)",
    "optimizer_config.grad_clip": "optim_wrapper = dict(clip_grad={})",
    "optimizer_config.cumulative_iters": "optim_wrapper = dict(accumulative_counts={})",
    "fp16.loss_scale": "optim_wrapper = dict(type='AmpOptimWrapper', loss_scale={})",
    "evaluation.interval": "train_cfg = dict(val_interval={})",
    "evaluation.metric": "val_evaluator = dict(metric={})",
    "evaluation.save_best": "default_hooks = dict(checkpoint=dict(save_best='auto'))",
    "checkpoint_config": "default_hooks = dict(checkpoint={})",
    "log_config.interval": "default_hooks = dict(logger=dict(interval={}))",
    "data.samples_per_gpu": "train_dataloader = dict(batch_size={})",
    "data.workers_per_gpu": "train_dataloader = dict(num_workers={})",
}
"""Where the value stays as it is: what to write in a config whose bases are of 3.x."""
