"""A test of a whole collection, and the part of it that runs every time."""

import random

import pytest


def sample_and_sweep(count):
    """Gives a test `choose`, which takes `count` items of a list by a fixed seed, or with `-m sweep` all."""

    def some(items):
        return random.Random(0).sample(sorted(items), count)

    choices = [pytest.param(some, id="sample"), pytest.param(sorted, id="all", marks=pytest.mark.sweep)]
    return pytest.mark.parametrize("choose", choices)
