"""How a checkpoint that does not fit is converted while mmdet loads it."""
