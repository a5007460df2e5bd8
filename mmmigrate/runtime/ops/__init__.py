"""What do mmcv's compiled operators compute? The same, written on torch and torchvision.

`mmcv_ext` and `old_extensions` offer the operators under the names and signatures that were compiled.
This folder is copied into environments and moved projects, so it imports nothing else of mmmigrate.
"""
