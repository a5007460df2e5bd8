"""How a checkpoint reaches a deployment: a caffemodel, or a TensorRT calibration cache."""
