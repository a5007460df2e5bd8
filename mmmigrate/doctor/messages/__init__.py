"""The messages that people meet, their causes and their cures. docs/errors.md is made from this table.

Where two rows match the same words, the earlier one is named.
"""

from __future__ import annotations

from mmmigrate.doctor.messages import config, data, environment, scripts, weights

TOPICS = {
    "The environment": environment.CAUSES,
    "Your scripts and modules": scripts.CAUSES,
    "The config": config.CAUSES,
    "The checkpoint": weights.CAUSES,
    "The data": data.CAUSES,
}
