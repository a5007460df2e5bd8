# Migrated to MMDetection 2.28 by mmmigrate.
custom_imports = dict(imports=['my_project.datasets', 'mmmigrate.hook'], allow_failed_imports=False)
model = dict(
    type='RetinaNet',
    backbone=dict(
        type='ResNet',
        depth=50,
        init_cfg=dict(type='Pretrained', checkpoint='checkpoints/retinanet_r50_fpn_1x_coco.pth')),
    neck=None,
    bbox_head=dict(type='RetinaHead', num_classes=80, in_channels=2048))
