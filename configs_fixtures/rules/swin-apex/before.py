runner = dict(type='EpochBasedRunnerAmp', max_epochs=36)
fp16 = None
optimizer_config = dict(type='DistOptimizerHook', update_interval=1, grad_clip=None, use_fp16=True)
