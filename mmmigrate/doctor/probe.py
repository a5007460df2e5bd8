"""Loads torch and the compiled operators in a child process, since only running them shows that they fit."""

from __future__ import annotations

import re

from mmmigrate.doctor.codes import OPERATORS_DO_NOT_FIT
from mmmigrate.doctor.environment import Environment
from mmmigrate.doctor.installation import operators_home
from mmmigrate.doctor.interpreter import ask
from mmmigrate.doctor.repairs import env_command
from mmmigrate.findings import Code, Finding

IMPORT_FAILS = Code(
    "import-fails", "Importing torch or mmcv fails, for a cause that its version does not show."
)
NOT_PROBED = Code("not-probed", "The compiled operators were not tried, or gave no answer in time.")

_STEPS = {
    "start": "starting Python",
    "torch": "importing torch",
    "numpy": "passing a tensor to numpy",
    "operators": "importing the operators",
    "cpu": "running NMS on the CPU",
    "cuda": "running NMS on the GPU",
}
_BUILT_FOR_ANOTHER = re.compile(
    r"undefined symbol|Symbol not found|DLL load failed while importing _ext|miss in module|"
    r"\b_ext\.|torchvision::nms|lib(c10|torch|caffe2|cudart)\w*\.so"
)


def probe_operators(environment: Environment, seconds: float) -> tuple[str | None, list[Finding]]:
    """The last device on which the operators ran, or else why they did not."""
    home = operators_home(environment)
    if local := [name for name in environment.local if name in (home, "mmcv", "torch")]:
        message = f"the operators were not tried: that would run the {local[0]} in the current folder"
        return None, [NOT_PROBED.note(message, fix="to try them, put the folder in PYTHONPATH")]
    reply = ask(environment.python, ["probe", f"{home}.ops"], seconds)
    state = {"step": "start", **{key: value for answer in reply.answers for key, value in answer.items()}}
    if "done" in state:
        return state["done"], []
    step = _STEPS[state["step"]]
    if reply.exit_code is None and "error" not in state:
        message = f"{step} did not end within {seconds:g} seconds, so the operators are not checked"
        return None, [NOT_PROBED.warning(message, fix="allow more time with --timeout")]
    cause = state.get("error") or f"Python died with exit code {reply.exit_code}. {reply.last_line}".strip()
    detail = f"{step[0].upper()}{step[1:]}: {cause}"
    package, torch = environment.packages[home], environment.packages["torch"].label
    fix = env_command(environment)
    if state["step"] == "cuda":
        message = f"the operators of {package.label} were not built for this GPU or CUDA\n{detail}"
        fix = f"if torch itself is too old for this GPU, install a later one; then {fix}"
    elif state["step"] in ("operators", "cpu") and "torchvision" in cause:
        message, fix = (
            f"torchvision was built for another torch than {torch}\n{detail}",
            "install the two together",
        )
    elif state["step"] == "cpu" or (
        state["step"] == "operators" and ("error" not in state or _BUILT_FOR_ANOTHER.search(cause))
    ):
        message = f"the operators of {package.label} were built for another torch than {torch}\n{detail}"
    else:
        return None, [
            IMPORT_FAILS.error(f"{step} fails\n{cause}", fix="install or mend what the error names")
        ]
    return None, [OPERATORS_DO_NOT_FIT.error(message, package.folder, fix)]
