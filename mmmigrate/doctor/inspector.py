"""Runs as a script in the interpreter under examination, which may be Python 3.6 and may lack mmmigrate.

`survey` imports none of the packages that it reports on. `probe` does, and may crash or hang.
Each answer is a line of JSON after MARK, since start-up files and imports print too.
"""

import sys

# Python puts the current folder first, where a file of the user's could stand in for one of these modules.
HERE = [sys.path.pop(0)] if __name__ == "__main__" and sys.path[:1] == [""] else []

import importlib.machinery  # noqa: E402
import importlib.util  # noqa: E402
import json  # noqa: E402
import os  # noqa: E402

MARK = "mmmigrate-doctor:"


def answer(value: object) -> None:
    sys.stdout.write("\n" + MARK + json.dumps(value) + "\n")
    sys.stdout.flush()


def locate(module: str) -> "str | None":
    try:
        spec = importlib.util.find_spec(module)
    except (ImportError, ValueError):
        return None
    # A folder with no __init__.py imports too, and holds nothing.
    return (
        os.path.dirname(os.path.realpath(spec.origin)) if spec and spec.has_location and spec.origin else None
    )


def survey(modules: "list[str]") -> None:
    installed = {module: locate(module) for module in modules}
    sys.path[:0] = HERE
    answer(
        {
            "python": ".".join(map(str, sys.version_info[:3])),
            "path": [os.path.realpath(folder) for folder in sys.path],
            "suffixes": importlib.machinery.EXTENSION_SUFFIXES,
            "started": [name for name in sys.modules if "." not in name],
            "installed": installed,
            "imported": {module: locate(module) for module in modules},
        }
    )


def probe(operators: str) -> None:
    """Names each step before it takes it, so that a crash is laid to the right one."""
    try:
        answer({"step": "torch"})
        torch = importlib.import_module("torch")
        answer({"step": "operators"})
        if operators == "mmcv.ops":
            importlib.import_module("mmcv._ext")
        ops = importlib.import_module(operators)
        answer({"step": "numpy"})
        torch.zeros(1).numpy()
        boxes = torch.tensor([[0.0, 0.0, 9.0, 9.0, 0.9], [0.0, 0.0, 9.0, 8.0, 0.8]])
        for device in ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"]:
            answer({"step": device})
            on = boxes.to(device)
            ops.nms(
                *((on[:, :4].contiguous(), on[:, 4].contiguous()) if operators == "mmcv.ops" else (on,)), 0.5
            )
        answer({"done": device})
    except Exception as error:
        answer({"error": f"{type(error).__name__}: {error}"[:2000]})


if __name__ == "__main__":
    if sys.argv[1] == "probe":
        probe(sys.argv[2])
    else:
        survey(sys.argv[2:])
