"""What runs on each side of a proof, inside that side's mmdet.

The old side has no mmmigrate, and gets a copy of this package, the recorder and `safe_load`. So these modules
import nothing else of ours, and keep to Python 3.7.
"""
