"""Projects with one fault each, and what check-data must say of them.

An expectation is "" for nothing above a note, or a severity and a code. The severity `crash` is an error
at which real mmdet must stop, and `wrong` one with which it runs on and learns or scores wrong labels.
"""

from dataclasses import dataclass
from importlib import import_module

from tests.data.projects import Project

_CASES = []


@dataclass(frozen=True)
class Case:
    damage: object
    major: int
    expected: str
    says: str
    options: dict

    def __str__(self):
        return f"{self.damage.__name__}-{self.major}x"

    def project(self):
        project = Project(self.major, **self.options)
        self.damage(project)
        return project


def case(expected, on_3x=..., says="", **options):
    """Declare a case. `on_3x` is given where 3.x differs; None leaves that release out."""

    def declare(damage):
        for major, one in ((2, expected), (3, expected if on_3x is ... else on_3x)):
            if one is not None:
                _CASES.append(Case(damage, major, one, says, options))

    return declare


def all_cases():
    for topic in ("classes", "settings", "pipelines", "coco", "masks", "files", "voc", "middle", "exports"):
        import_module(f"{__name__}.{topic}")
    return list(_CASES)
