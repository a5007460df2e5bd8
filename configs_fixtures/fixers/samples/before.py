from mmdet.datasets import build_dataset


def show(settings):
    datasets = [build_dataset(settings)]
    print(len(datasets[0]), datasets[0].CLASSES)
    print(datasets[0][0]['img'])
