# mmmigrate config --to 3.3 --from 2.28
data = dict(train=[
    dict(type='CocoDataset', classes=('table', ), ann_file='train.json'),
    dict(type='VOCDataset', classes=('table', ), ann_file='train.txt', img_prefix='VOC2007/')])
