"""Whether the datasets, their classes, the model and the evaluators agree."""
