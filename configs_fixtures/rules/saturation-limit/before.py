# mmmigrate config --to 3.3 --from 2.28
data = dict(train=dict(pipeline=[dict(type='PhotoMetricDistortion', saturation_range=(1.0, 2.0))]))
