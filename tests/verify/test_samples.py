"""Two pipelines that draw their numbers otherwise: chance raises no alarm, and a real difference does."""

import random

from mmmigrate.verify.training.samples import compare_samples


def samples(seed, flips=0.5, brightness=30, count=64):
    chance = random.Random(seed)

    def draw():
        measures = dict(
            height=chance.choice([480, 640, 800]),
            x1=90 if chance.random() < flips else 10,
            brightness=chance.uniform(-brightness, brightness) * (chance.random() < 0.5),
            spread=1,
        )
        return dict(next=chance.getrandbits(30), measures=measures, steps=[])

    return [dict(index=index, draws=[draw() for _ in range(count)]) for index in range(3)]


def test_chance_alone_raises_no_alarm():
    assert [
        seed for seed in range(300) if compare_samples(samples(seed), samples(-1 - seed * 1000), [])
    ] == []


def test_an_augmentation_that_never_runs_is_found():
    for seed in range(1, 20):
        assert "x1 is always 10" in compare_samples(samples(0), samples(seed, flips=0), []).message


def test_a_small_change_is_found_only_where_the_draws_are_paired():
    old, new = samples(0), samples(0, brightness=31)
    assert "With the same seed" in compare_samples(old, new, ["RandomFlip"]).message
    assert compare_samples(old, new, ["PhotoMetricDistortion"]) is None


def test_a_fixed_pipeline_that_becomes_random_is_found():
    old = samples(0, flips=0, brightness=0, count=1)
    assert compare_samples(old, samples(1), []) is not None
