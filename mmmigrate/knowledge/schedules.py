"""How 2.x names the policies of `lr_config` and `momentum_config`."""

from __future__ import annotations


def policy_name(written: object) -> str:
    """The start of the name of its hook."""
    name = str(written)
    return name.title() if name.islower() else name
