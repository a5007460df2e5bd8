"""The top-level names that mmdet itself reads. Every other variable of a config is a helper."""

V2_SETTINGS = frozenset(
    """
    model train_cfg test_cfg data evaluation optimizer optimizer_config lr_config momentum_config fp16
    total_epochs runner workflow auto_scale_lr checkpoint_config log_config custom_hooks custom_imports
    dist_params log_level work_dir load_from resume_from auto_resume seed gpus gpu_ids device_ids device
    cudnn_benchmark find_unused_parameters opencv_num_threads mp_start_method mmmigrate_hook
    """.split()  # noqa: SIM905
)

V2_ONLY_SETTINGS = V2_SETTINGS.difference(
    """
    model train_cfg test_cfg auto_scale_lr custom_hooks custom_imports log_level work_dir load_from
    find_unused_parameters mmmigrate_hook
    """.split()  # noqa: SIM905
)
"""3.x passes over these in silence."""

V3_ONLY_SETTINGS = frozenset(
    """
    default_scope train_dataloader val_dataloader test_dataloader val_evaluator test_evaluator val_cfg
    optim_wrapper param_scheduler default_hooks env_cfg visualizer log_processor resume randomness
    tta_model tta_pipeline model_wrapper_cfg launcher runner_type experiment_name compile
    """.split()  # noqa: SIM905
)

SETTINGS = V2_SETTINGS | V3_ONLY_SETTINGS
