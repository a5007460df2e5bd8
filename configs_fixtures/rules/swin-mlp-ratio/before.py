# mmmigrate config --to 3.3 --from 2.28
model = dict(backbone=dict(type='SwinTransformer', mlp_ratio=4.))
