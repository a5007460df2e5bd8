"""Writes a checkpoint's tensors into the layers of a Caffe prototxt."""
