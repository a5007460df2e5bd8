# mmmigrate config --to 3.3 --from 2.28
optimizer = dict(type='SGD', lr=0.01, paramwise_cfg=dict(custom_keys=dict(neck=dict(lr_mult=2, momentum=0.5))))
