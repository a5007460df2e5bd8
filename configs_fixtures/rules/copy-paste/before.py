# mmmigrate config --to 3.3 --from 2.28
data = dict(train=dict(pipeline=[dict(type='LoadAnnotations', with_bbox=True), dict(type='CopyPaste')]))
