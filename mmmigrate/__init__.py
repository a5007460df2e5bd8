"""Move an MMDetection config, checkpoint and dataset to a newer release, and prove the move.

The names in `__all__` are public, as are `hook`, `exact`, `compat`, `ssd`, `coco` and `scripting`.
"""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mmmigrate.api.calibration import read_calibration as read_calibration
    from mmmigrate.api.check_data import check_data as check_data
    from mmmigrate.api.code import migrate_code as migrate_code
    from mmmigrate.api.config import migrate_config as migrate_config
    from mmmigrate.api.config import migrate_configs as migrate_configs
    from mmmigrate.api.convert_weights import convert_weights as convert_weights
    from mmmigrate.api.doctor import diagnose_environment as diagnose_environment
    from mmmigrate.api.env import make_environment as make_environment
    from mmmigrate.api.explain_weights import explain_weights as explain_weights
    from mmmigrate.api.project import migrate_project as migrate_project
    from mmmigrate.api.prove import prove_move as prove_move
    from mmmigrate.api.rules import explain_key as explain_key
    from mmmigrate.api.rules import list_rules as list_rules
    from mmmigrate.api.verify import verify_config as verify_config
    from mmmigrate.findings import Finding as Finding
    from mmmigrate.findings import MigrateError as MigrateError

__version__ = "1.0.0"

# Imported on first use, so that each command pays only for its own dependencies.
_HOMES = {
    "Finding": "findings",
    "MigrateError": "findings",
    "check_data": "api.check_data",
    "convert_weights": "api.convert_weights",
    "diagnose_environment": "api.doctor",
    "explain_weights": "api.explain_weights",
    "list_rules": "api.rules",
    "explain_key": "api.rules",
    "make_environment": "api.env",
    "migrate_code": "api.code",
    "migrate_config": "api.config",
    "migrate_configs": "api.config",
    "migrate_project": "api.project",
    "prove_move": "api.prove",
    "read_calibration": "api.calibration",
    "verify_config": "api.verify",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'mmmigrate' has no attribute {name!r}")
    return getattr(import_module(f"mmmigrate.{_HOMES[name]}"), name)
