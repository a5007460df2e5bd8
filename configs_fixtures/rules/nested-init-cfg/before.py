# mmmigrate config --to 3.3 --from 2.28
model = dict(
    init_cfg=dict(type='Pretrained', checkpoint='detector.pth'),
    backbone=dict(type='ResNet', depth=50, init_cfg=dict(type='Pretrained', checkpoint='torchvision://resnet50')))
