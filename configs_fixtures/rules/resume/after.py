# Migrated to MMDetection 3.3 by mmmigrate.
# mmmigrate config --to 3.3 --from 2.28
load_from = 'epoch_8.pth'
resume = True
custom_imports = dict(imports=['mmmigrate.hook'], allow_failed_imports=False)
