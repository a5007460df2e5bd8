# Migrated to MMDetection 3.3 by mmmigrate.
# mmmigrate config --to 3.3 --from 2.28
train_dataloader = dict(
    batch_size=2,
    num_workers=2,
    sampler=dict(type='DefaultSampler', shuffle=True),
    batch_sampler=dict(type='mmmigrate.AspectRatioBatchSampler'),
    dataset=dict(pipeline=[dict(type='mmmigrate.LoadAnnotations'), dict(type='RandomCrop', crop_size=(512, 512))]))
custom_imports = dict(imports=['mmmigrate.compat'], allow_failed_imports=False)
