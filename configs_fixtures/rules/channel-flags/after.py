# Migrated to MMDetection 3.5 by mmmigrate.
# mmmigrate config --to 3.5
default_scope = 'mmdet'
model = dict(
    data_preprocessor=dict(type='DetDataPreprocessor', bgr_to_rgb=True))
