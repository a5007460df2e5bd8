# mmmigrate config --to 3.3 --from 2.28
data = dict(train=dict(pipeline=[
    dict(type='RandomFlip', flip_ratio=0.5, direction='horizontal'),
    dict(type='RandomFlip', flip_ratio=0.5, direction='vertical'),
    dict(type='Resize', img_scale=(640, 640))]))
