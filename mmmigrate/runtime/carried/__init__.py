"""What joins code written for MMDetection 2.x, 1.x or 0.6 to 3.x.

`mmmigrate project` copies this folder into its output, beside the carried code, so that the output runs
without mmmigrate. Nothing here may import mmmigrate.
"""
