"""Reads a TensorRT calibration cache, and renames its tensors for a model."""
