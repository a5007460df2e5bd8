"""`mmmigrate rules KEY`."""

import pytest

from mmmigrate import explain_key
from mmmigrate.knowledge.settings import V2_SETTINGS


@pytest.mark.parametrize(
    ("key", "said", "shown"),
    [
        ("lr_config", "lr_config -> param_scheduler", "MultiStepLR"),
        ("img_scale", "-> train_dataloader.dataset.pipeline.2.scale", "RandomResize"),
        ("data.train.img_prefix", "-> train_dataloader.dataset.data_prefix.img", "data_prefix=dict(img="),
        ("cfg.data.samples_per_gpu", "-> train_dataloader.batch_size", "batch_size=4"),
        ("mmdet.core", "mmdet.structures", "from mmdet.evaluation import"),
    ],
)
def test_it_says_what_a_key_became_with_an_example(key, said, shown, cli):
    answer, _, example = cli("rules", key).out.partition("After:")
    assert said in answer
    assert shown in example


def test_every_setting_of_2x_has_an_answer():
    became = {key: explain_key(key).became[key] for key in V2_SETTINGS - {"mmmigrate_hook"}}
    assert (became["seed"], became["gpu_ids"]) == (["randomness.seed"], [])
    assert became["fp16"] == ["optim_wrapper"]
    dropped = {"auto_resume", "device", "device_ids", "gpu_ids", "gpus"}
    assert {key for key, new in became.items() if not new} == dropped
