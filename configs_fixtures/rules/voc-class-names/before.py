# mmmigrate config --to 3.3 --from 2.28
data = dict(val=dict(type='VOCDataset', classes=('table', ), ann_file='val.txt', img_prefix='VOC2012/'))
