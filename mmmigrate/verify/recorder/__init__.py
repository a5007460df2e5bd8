"""What an installed mmdet does with a config, as plain data.

`verify --recorder` prints these modules as one script, for the old install, and `verify --expect` runs the
same code in the new one. So they keep to Python 3.6, import nothing of ours but each other, and share one
namespace.
"""

import pkgutil
import re

_MODULES = (
    "chance",
    "detections",
    "mmdet2",
    "mmdet1",
    "mmdet3",
    "samples",
    "rates",
    "losses",
    "metrics",
    "training",
    "main",
)
_DOCSTRING = re.compile(r'\A""".*?"""\n', re.DOTALL)
_OWN_IMPORT = re.compile(r"^from mmmigrate\S* import (\([^)]*\)|.*)\n", re.MULTILINE)


def script() -> str:
    """The recorder as one file, which starts with the docstring of `main`."""
    texts = [(pkgutil.get_data(__name__, f"{name}.py") or b"").decode() for name in _MODULES]
    bodies = (_OWN_IMPORT.sub("", _DOCSTRING.sub("", text)) for text in texts)
    return "\n".join([*_DOCSTRING.findall(texts[-1]), *bodies])
