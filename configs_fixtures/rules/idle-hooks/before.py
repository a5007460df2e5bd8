# mmmigrate config --to 3.3 --from 2.28
runner = dict(type='EpochBasedRunner', max_epochs=10)
custom_hooks = [dict(type='YOLOXModeSwitchHook', num_last_epochs=15)]
