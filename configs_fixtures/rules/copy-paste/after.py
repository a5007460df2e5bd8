# Migrated to MMDetection 3.3 by mmmigrate.
# mmmigrate config --to 3.3 --from 2.28
train_dataloader = dict(
    batch_size=2,
    num_workers=2,
    sampler=dict(type='DefaultSampler', shuffle=True),
    batch_sampler=dict(type='mmmigrate.AspectRatioBatchSampler'),
    dataset=dict(
        pipeline=[dict(type='LoadAnnotations', with_bbox=True), dict(type='mmmigrate.CopyPaste', paste_by_box=True)]))
custom_imports = dict(imports=['mmmigrate.compat'], allow_failed_imports=False)
