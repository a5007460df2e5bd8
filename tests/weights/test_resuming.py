"""Training goes on from a 1.x checkpoint where it stopped, and what it saves is not converted again."""

import pytest

from tests.conftest import MMDET_MAJOR
from tests.weights import load_paths as paths
from tests.weights.detectors import HOOK, V1_META, as_1x, noise, save, state_of_1x, write_config

pytestmark = [pytest.mark.mmdet, pytest.mark.fork]
LAYER, EMA_LAYER = "rpn_head.rpn_conv.bias", "ema_rpn_head_rpn_conv_bias"
SOFTMAX_RPN = "model['rpn_head']['loss_cls'] = dict(use_sigmoid=False)\n"


def old_training(folder, more=""):
    """A 1.x checkpoint, its tensors for today's detector, and the momentum of those that train."""
    from mmmigrate.runtime.models import build_model

    model = build_model(paths.parse(str(write_config(folder, more))))
    state, parameters = noise(model.state_dict()), dict(model.named_parameters())
    momentum = noise({key: value for key, value in parameters.items() if value.requires_grad}, seed=1)
    # torch before 1.6 numbered parameters by their address.
    address = {key: 140_000_000 - 64 * n for n, key in enumerate(parameters)}
    optimizer = dict(
        state={address[key]: dict(momentum_buffer=as_1x(key, value)) for key, value in momentum.items()},
        param_groups=[dict(lr=0.002, initial_lr=0.02, momentum=0.9, params=list(address.values()))],
    )
    meta = dict(V1_META, config="/home/me/configs/mine.py\ntotal_epochs = 12\n")
    return dict(meta=meta, state_dict=state_of_1x(state), optimizer=optimizer), state, momentum


def training_state(config, checkpoint, epochs=None):
    runner = paths.train(str(config), checkpoint, resume=bool(checkpoint), epochs=epochs)
    optimizer = runner.optimizer if MMDET_MAJOR == 2 else runner.optim_wrapper.optimizer
    parameters = getattr(runner.model, "module", runner.model).named_parameters()
    momentum = {
        key: optimizer.state[p]["momentum_buffer"].numpy() for key, p in parameters if p in optimizer.state
    }
    return runner.iter, optimizer.param_groups[0]["lr"], paths.Loaded(momentum, "")


@pytest.mark.parametrize("groups", ["", "paramwise_cfg=dict(bias_lr_mult=2)"])
def test_momentum_and_schedule_go_on(fresh, tmp_path, groups):
    checkpoint, _, momentum = old_training(tmp_path)
    more = f"{'optimizer' if MMDET_MAJOR == 2 else 'optim_wrapper'} = dict({groups})\n"
    config = write_config(tmp_path, HOOK + more)
    iteration, rate, resumed = fresh(training_state, config, save(tmp_path / "old.pth", checkpoint))
    assert resumed.differs_from(momentum) == []
    assert (iteration, rate) == (4, pytest.approx(0.002))


def test_an_optimizer_for_other_parameters_is_refused(fresh, tmp_path):
    checkpoint, _, _ = old_training(tmp_path)
    checkpoint["optimizer"]["param_groups"][0]["params"].reverse()
    file = save(tmp_path / "old.pth", checkpoint)
    error = fresh(paths.run, paths.resume, write_config(tmp_path, HOOK), file).error
    assert "cannot-resume" in error and "load_from" in error


def test_what_resumed_training_saves_is_not_converted_again(fresh, tmp_path):
    import torch

    from mmmigrate import explain_weights

    checkpoint, state, _ = old_training(tmp_path, SOFTMAX_RPN)
    config = write_config(tmp_path, HOOK + SOFTMAX_RPN + "mmmigrate_hook = dict(source='1.0')\n")
    old = save(tmp_path / "old.pth", checkpoint)
    first = fresh(paths.run, paths.init_detector, config, old)
    assert first.differs_from(state) == ["rpn_head.rpn_cls.weight", "rpn_head.rpn_cls.bias"]
    fresh(training_state, config, old, epochs=3)
    new = str(tmp_path / "epoch_3.pth")
    saved = torch.load(new, weights_only=False)
    if MMDET_MAJOR == 2:
        assert saved["meta"]["mmdet_version"] == "1.0+unknown"
        assert saved["meta"]["mmmigrate"] == {"version": 1, "release": "2.28"}
    assert fresh(paths.run, paths.resume, config, new).differs_from(saved["state_dict"]) == []
    assert explain_weights(new).rules == {}


@pytest.mark.mmdet(2)
def test_a_checkpoint_that_fits_resumes_though_its_config_starts_with_a_path(fresh, tmp_path):
    checkpoint, state, _ = old_training(tmp_path)
    checkpoint["optimizer"]["state"] = {}
    file = save(tmp_path / "old.pth", dict(checkpoint, state_dict=state))
    resumed = fresh(paths.run, paths.resume, write_config(tmp_path, HOOK), file)
    assert (resumed.error, resumed.differs_from(state)) == ("", [])


def test_iterations_are_counted_anew_on_another_number_of_gpus(fresh, tmp_path):
    """The figure is that of stock 2.28, which this also checks there."""
    _, state, _ = old_training(tmp_path)
    meta = dict(epoch=2, iter=2, config="gpu_ids = range(0, 2)\n", mmdet_version="2.28.2")
    file = save(tmp_path / "old.pth", dict(meta=meta, state_dict=state))
    for more in (HOOK, "")[: 4 - MMDET_MAJOR]:
        assert fresh(training_state, write_config(tmp_path, more), file)[0] == 4


@pytest.mark.mmdet(3)
def test_a_finished_checkpoint_is_never_resumed_for_no_step(fresh, tmp_path):
    from mmmigrate import convert_weights

    checkpoint, state, _ = old_training(tmp_path)
    checkpoint["meta"]["epoch"] = 12
    old, new = save(tmp_path / "old.pth", checkpoint), str(tmp_path / "new.pth")
    convert_weights(old, new, config=write_config(tmp_path))
    config = write_config(tmp_path, HOOK)
    assert "no step is left" in fresh(paths.run, paths.resume, config, old).error
    assert fresh(training_state, config, new)[0] == 0
    assert fresh(paths.run, paths.resume, config, new).differs_from(state) == []


def trained_and_averaged(config, checkpoint):
    runner = paths.train(str(config), checkpoint, resume=True)
    if MMDET_MAJOR == 2:
        state = runner.model.module.state_dict()
        return state[LAYER].numpy(), state[EMA_LAYER].numpy()
    average = next(hook.ema_model for hook in runner.hooks if hasattr(hook, "ema_model"))
    assert average.steps == runner.iter
    return runner.model.state_dict()[LAYER].numpy(), average.module.state_dict()[LAYER].numpy()


def test_the_moving_average_of_2x_goes_on(fresh, tmp_path):
    """On 2.x this shows what mmdet itself does."""
    _, state, _ = old_training(tmp_path)
    content = dict(meta=dict(epoch=2, iter=4), state_dict={**state, EMA_LAYER: state[LAYER] + 1})
    file = save(tmp_path / "old.pth", content)
    if MMDET_MAJOR == 2:
        more = f"custom_hooks = [dict(type='ExpMomentumEMAHook', resume_from={file!r}, priority=49)]\n"
    else:
        more = HOOK + "custom_hooks = [dict(type='EMAHook', priority=49)]\n"
    trained, averaged = fresh(trained_and_averaged, write_config(tmp_path, more), file)
    assert (trained == (state[LAYER] + 1).numpy()).all()
    assert (averaged == state[LAYER].numpy()).all()


@pytest.mark.mmdet(3)
def test_an_average_that_was_saved_before_the_swap_stays_the_average(fresh, tmp_path):
    _, state, _ = old_training(tmp_path)
    content = dict(meta=dict(epoch=2, iter=4), state_dict={**state, EMA_LAYER: state[LAYER] + 1})
    more = "custom_imports = dict(imports=['mmmigrate.hook', 'mmmigrate.compat'])\n"
    more += "custom_hooks = [dict(type='mmmigrate.EMAHook', save_average=False)]\n"
    file = save(tmp_path / "old.pth", content)
    trained, averaged = fresh(trained_and_averaged, write_config(tmp_path, more), file)
    assert (trained == state[LAYER].numpy()).all()
    assert (averaged == (state[LAYER] + 1).numpy()).all()
