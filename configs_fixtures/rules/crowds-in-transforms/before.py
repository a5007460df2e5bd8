# mmmigrate config --to 3.3 --from 2.28
data = dict(train=dict(pipeline=[dict(type='LoadAnnotations'), dict(type='RandomCrop', crop_size=(512, 512))]))
