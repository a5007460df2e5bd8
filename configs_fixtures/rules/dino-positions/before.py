# mmmigrate config --to 3.5
default_scope = 'mmdet'
model = dict(type='DINO', num_queries=900)
load_from = 'dino_on_3_3.pth'
