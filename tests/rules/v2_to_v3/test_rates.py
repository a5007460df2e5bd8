"""The learning rate and the momentum are the same at every iteration."""

import pytest

from mmmigrate.rules.run import settings_of
from mmmigrate.source.read.config import read_config
from mmmigrate.source.tree import plain
from tests.rules.v2_to_v3 import on_v3
from tests.sampling import sample_and_sweep

pytestmark = pytest.mark.mmdet(3)

EPOCH = 30
EPOCHS = dict(type="EpochBasedRunner", max_epochs=10)
ITERATIONS = dict(type="IterBasedRunner", max_iters=300)
WARM = dict(warmup="linear", warmup_iters=20, warmup_ratio=0.001)
LONG = dict(WARM, warmup_iters=70)
RESTARTS = dict(policy="CosineRestart", periods=[4, 6], restart_weights=[1, 0.5])
YOLOX = dict(
    policy="YOLOX", warmup="exp", by_epoch=False, warmup_by_epoch=True, warmup_ratio=1, warmup_iters=2
)


def case(lr, runner=EPOCHS, momentum=None, optimizer=None):
    optimizer = optimizer or dict(type="SGD", lr=0.02, momentum=0.9)
    extra = dict(momentum_config=momentum) if momentum else {}
    return dict(optimizer=optimizer, lr_config=lr, runner=runner, **extra)


FIXED = dict(policy="fixed")
ADAM = dict(type="AdamW", lr=0.001, betas=(0.95, 0.99))
EXACT = {
    "steps": case(dict(policy="step", step=[6, 8], **WARM)),
    "a step inside the warm-up": case(dict(policy="step", step=[1, 8], gamma=0.5, **LONG)),
    "steps out of order": case(dict(policy="step", step=[6, 3, 8])),
    "every third epoch": case(dict(policy="Step", step=3, **WARM)),
    "a floor that is never reached": case(dict(policy="step", step=[6], min_lr=1e-4)),
    "steps in iterations": case(dict(policy="step", step=[100, 250], **WARM), ITERATIONS),
    "iteration steps in epochs": case(dict(policy="step", step=[100, 250], by_epoch=False, **WARM)),
    "constant warm-up": case(dict(FIXED, **dict(LONG, warmup="constant"))),
    "exponential warm-up": case(dict(policy="step", step=[1], **dict(LONG, warmup="exp"))),
    "default ratio": case(dict(FIXED, warmup="linear", warmup_iters=20)),
    "fixed": case(FIXED),
    "exp": case(dict(policy="exp", gamma=0.8, **WARM)),
    "poly": case(dict(policy="poly", power=0.9, min_lr=1e-4)),
    "poly in iterations": case(dict(policy="poly", power=2, **WARM), ITERATIONS),
    "cosine": case(dict(policy="CosineAnnealing", min_lr=0, **LONG)),
    "cosine each iteration": case(dict(policy="CosineAnnealing", min_lr_ratio=0.01, by_epoch=False)),
    "cosine in iterations": case(dict(policy="CosineAnnealing", min_lr=1e-4), ITERATIONS),
    "flat cosine": case(dict(policy="FlatCosineAnnealing", min_lr=1e-4, start_percent=0.65, **WARM)),
    "flat cosine each iteration": case(
        dict(policy="FlatCosineAnnealing", min_lr=0, start_percent=0.6, by_epoch=False)
    ),
    "restarts": case(dict(RESTARTS, min_lr=0, **LONG)),
    "restarts with a floor": case(dict(RESTARTS, min_lr=0.002)),
    "restarts with a ratio": case(dict(RESTARTS, min_lr_ratio=0.1)),
    "linear": case(dict(policy="LinearAnnealing", min_lr_ratio=0.1, **LONG)),
    "linear to a floor": case(dict(policy="LinearAnnealing", min_lr=0.001), ITERATIONS),
    "cyclic": case(dict(policy="cyclic"), momentum=dict(policy="cyclic")),
    "cyclic with Adam": case(dict(policy="cyclic"), momentum=dict(policy="cyclic"), optimizer=ADAM),
    "cycles": case(dict(policy="cyclic", cyclic_times=7, gamma=0.8, target_ratio=(5, 0.1)), ITERATIONS),
    "cycles with no rise": case(
        dict(policy="cyclic", cyclic_times=2, gamma=0.8, step_ratio_up=0), ITERATIONS
    ),
    "linear cycles": case(dict(policy="cyclic", cyclic_times=3, anneal_strategy="linear"), ITERATIONS),
    "one cycle": case(dict(policy="OneCycle", max_lr=0.1)),
    "one cycle with momentum": case(dict(policy="OneCycle", max_lr=0.1), ITERATIONS, dict(policy="OneCycle")),
    "three phases": case(
        dict(policy="OneCycle", max_lr=0.1, three_phase=True, anneal_strategy="linear", total_steps=400),
        ITERATIONS,
        dict(policy="OneCycle", three_phase=True, anneal_strategy="linear"),
    ),
    "yolox": case(dict(YOLOX, num_last_epochs=3, min_lr_ratio=0.05)),
    "momentum steps": case(FIXED, momentum=dict(policy="step", step=[5])),
    "momentum cosine": case(FIXED, momentum=dict(policy="CosineAnnealing", min_momentum_ratio=0.9)),
    "momentum rising": case(FIXED, momentum=dict(policy="LinearAnnealing", min_momentum_ratio=1.05)),
}
# No stock scheduler gives these. With each stand words of the reason.
OURS = {
    "warm-up in epochs": (
        case(dict(FIXED, **dict(WARM, warmup_iters=2), warmup_by_epoch=True)),
        "one iteration earlier",
    ),
    "poly each iteration": (case(dict(policy="poly", by_epoch=False)), "one iteration earlier"),
    "cosine to a floor": (case(dict(policy="CosineAnnealing", min_lr=1e-4, **LONG)), "full minimum"),
    "cycles inside epochs": (
        case(dict(policy="cyclic", cyclic_times=4, step_ratio_up=0.3)),
        "inside an epoch",
    ),
    "linear cycles in epochs": (
        case(dict(policy="cyclic", anneal_strategy="linear")),
        "one iteration earlier",
    ),
    "momentum in epochs": (case(FIXED, momentum=dict(policy="OneCycle")), "momentum turns"),
    "momentum of Adam": (case(FIXED, momentum=dict(policy="OneCycle"), optimizer=ADAM), "momentum turns"),
    "a floor": (case(dict(policy="step", step=[3, 6], min_lr=0.001)), "no floor"),
    "inv": (case(dict(policy="inv", gamma=0.01, power=0.75, **WARM), ITERATIONS), "no policy"),
    "yolox with a ratio": (case(dict(YOLOX, warmup_ratio=0.5, num_last_epochs=3, min_lr=1e-3)), "only with"),
    "one cycle after a warm-up": (case(dict(policy="OneCycle", max_lr=[0.1], **WARM)), "cannot warm up"),
}


@pytest.fixture(scope="module")
def old(on_v2):
    cases = {**EXACT, **{name: ours[0] for name, ours in OURS.items()}}
    return on_v2({name: ("rates", settings, EPOCH) for name, settings in cases.items()})


@pytest.mark.parametrize("name", EXACT)
def test_every_iteration_has_the_same_rate(name, old, migrate):
    import numpy as np

    migrated = migrate(EXACT[name])
    assert migrated.findings == []
    np.testing.assert_allclose(on_v3.rates(migrated.config, EPOCH), old(name), rtol=1e-6)


@pytest.mark.parametrize("name", [*EXACT, *OURS])
def test_our_scheduler_follows_every_policy(name, old, migrate):
    import numpy as np

    settings = EXACT.get(name) or OURS[name][0]
    config = migrate(settings).config
    if name in EXACT:
        unit = dict(by_epoch=False) if settings["runner"] is ITERATIONS else dict(convert_to_iter_based=True)
        kinds = {"lr_config": "mmmigrate.PolicyLR", "momentum_config": "mmmigrate.PolicyMomentum"}
        config.param_scheduler = [
            dict(type=kinds[key], schedule=settings[key], **unit) for key in kinds if key in settings
        ]
        config.custom_imports = dict(imports=["mmmigrate.compat"])
    np.testing.assert_allclose(on_v3.rates(config, EPOCH), old(name), rtol=1e-6)


@pytest.mark.parametrize("name", OURS)
def test_stock_schedulers_alone_give_other_rates_and_an_error(name, old, migrate):
    settings, words = OURS[name]
    assert migrate(settings).said(words).severity == "note"
    stock = migrate(settings, stock=True)
    assert stock.said(words).severity == "error"
    assert abs(on_v3.rates(stock.config, EPOCH) / old(name) - 1).max() > 1e-5


WITHOUT_SCHEDULE = ("_base_/datasets/", "_base_/models/", "_base_/default_runtime.py")


@sample_and_sweep(12)
def test_every_stock_schedule_has_the_same_rates(choose, on_v2, migrate, stock_configs):
    import numpy as np

    schedules, without = {}, []
    paths = choose(stock_configs.rglob("*.py"))
    for path in paths:
        settings = plain(settings_of(read_config(path).tree, ("lr_config", "momentum_config", "runner")))
        if "lr_config" in settings:
            schedules[repr(settings)] = dict(settings, optimizer=dict(type="SGD", lr=0.02, momentum=0.9))
        else:
            without.append(path)
    # Some warm-ups end inside the first epoch of this length, and some in a later one.
    old = on_v2({name: ("rates", settings, 700) for name, settings in schedules.items()})
    for name, settings in schedules.items():
        np.testing.assert_allclose(
            on_v3.rates(migrate(settings).config, 700), old(name), rtol=1e-6, err_msg=name
        )
    print(len(schedules), "schedules")
    # The files that have no schedule to compare: fragments of other kinds.
    unscheduled = [path.relative_to(stock_configs).as_posix() for path in without]
    assert [name for name in unscheduled if not name.startswith(WITHOUT_SCHEDULE)] == []
