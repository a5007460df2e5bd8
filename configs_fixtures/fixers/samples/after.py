# Migrated to MMDetection 3.5 by mmmigrate.
from mmmigrate.scripting import build_data as build_dataset


def show(settings):
    datasets = [build_dataset(settings)]
    print(len(datasets[0]), datasets[0].CLASSES)
    # TODO(mmmigrate): samples have another form in 3.x, and this use of the data may read them
    print(datasets[0][0]['img'])
