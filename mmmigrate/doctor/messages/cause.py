"""One row of the table of messages, and the phrases that rows share.

In a message, `{a,b}` stands for one of several, and `...` for any text: within the line, or with a space on
each side, also over the next lines. In a cure, CFG is the user's config, RELEASE the mmdet that they run, and
RELEASE_3 the same where it can only be 3.x. TOOLBOX is the package that raised the error.
"""

from __future__ import annotations

from typing import NamedTuple

from mmmigrate.findings import Code, Severity

WEIGHTS_DO_NOT_FIT = Code("logged-weights", "A log shows that a checkpoint did not load as it should.")
CONFIG_IS_FAULTY = Code("logged-config", "A log shows a fault in the config or its bases.")
DATA_DOES_NOT_FIT = Code("logged-data", "A log shows that the data and the config do not agree.")
SCRIPT_IS_OLD = Code("logged-script", "A log shows that a script is written for an older mmdet.")


class Cause(NamedTuple):
    code: Code
    title: str
    explanation: str
    cure: str
    messages: tuple[str, ...]
    severity: Severity = "error"
    is_vague: bool = False
    """Its messages have other causes too, so it is named only for a message that nothing else explains."""


DOCTOR = "mmmigrate doctor CFG"
MIGRATE = "mmmigrate config CFG --to RELEASE -o new.py"
CHECK = "mmmigrate check-data CFG"
EXPLAIN = "mmmigrate weights explain CKPT --config CFG"
CONVERT = "mmmigrate weights convert CKPT --config CFG -o new.pth"
ARGUMENT = "unexpected keyword argument "
NO_SETTING = "'ConfigDict' object has no attribute "
UNEXPECTED = "{unexpected key in source state_dict,Unexpected key(s) in state_dict}: "
MISSING = "{missing keys in source state_dict,Missing key(s) in state_dict}: "

IN_INIT = "...__init__() got an " + ARGUMENT
PORT = "run `mmmigrate code FILE` on a script, or `mmmigrate project SRC -o OUT` on a project with modules"
ENV = (
    "run `mmmigrate env . -o ../mmdet-env` in your project's folder, or with no project "
    "`mmmigrate env --to RELEASE -o mmdet-env`"
)
WITH_CONFIG = "name the config and the environment too: mmmigrate doctor CFG --log LOG --python PYTHON"
