"""Which configs an edit of a stock file carries, and what becomes of the types that no config names."""

import pytest

from mmmigrate import migrate_project
from tests.project.comparison import tiny_data
from tests.project.fixtures import RUNTIME, TOY_FORK, TOY_MMDET, config_text, retinanet, write

PARTS = """
from mmdet.core import draw
from .builder import BACKBONES, DETECTORS

WIDTH = 1

def block(): return WIDTH

class Base:
    def show_result(self): return draw()

@BACKBONES.register_module()
class ResNet:
    def forward(self): return block() + 0

@BACKBONES.register_module()
class HRNet:
    def forward(self): return block()

@DETECTORS.register_module()
class RetinaNet(Base): pass
"""
STOCK = {
    **{name: text for name, text in TOY_MMDET.items() if "body" not in name and "toy" not in name},
    "mmdet/version.py": "__version__ = '2.28.2'\n",
    "mmdet/models/__init__.py": "from .parts import *\n",
    "mmdet/models/parts.py": PARTS,
}
CONFIGS = {
    f"configs/{name}.py": config_text(
        model=dict(type="RetinaNet", backbone=dict(type=name, **options), neck=None, bbox_head=None),
        data=tiny_data("data"),
        **RUNTIME,
    )
    for name, options in dict(ResNet=dict(depth=18), HRNet=dict(extra={})).items()
}


@pytest.mark.parametrize(
    ("file", "old", "new", "carried"),
    [
        ("models/parts", "+ 0", "+ 1", ["ResNet"]),
        ("models/parts", "return WIDTH", "return 2", ["HRNet", "ResNet"]),
        ("models/parts", "WIDTH = 1", "WIDTH = 2", ["HRNet", "ResNet"]),
        ("models/parts", "class Base", "HRNet.forward.scale = 2\nclass Base", ["HRNet", "ResNet"]),
        ("models/parts", "class Base", "def unused(): pass\nclass Base", []),
        ("core/drawing", "pass", "return 1", []),
    ],
)
def test_an_edit_carries_the_configs_that_can_run_it(move, tmp_path, file, old, new, carried):
    name = f"mmdet/{file}.py"
    files = {**STOCK, **CONFIGS, name: STOCK[name].replace(old, new)}
    moved = move(files, mmdet=write(tmp_path / "stock", STOCK))
    assert sorted(one.path for one in moved.configs if one.model == "carried") == [
        f"configs/{one}.py" for one in carried
    ]


def test_a_type_that_no_config_names_goes_along_unless_configs_are_named(move, tmp_path):
    broken = "from .gone import Part\n" + TOY_MMDET["mmdet/models/other_body.py"].replace("\n        ", "\n")
    moved = move({**TOY_FORK, "mmdet/models/extra.py": broken.replace("OtherBody", "Extra(Part)")})
    assert {"mmdet/models/other_body.py", "mmdet/models/extra.py"} <= moved.carried.keys()
    assert [one.severity for one in moved.findings if one.code == "missing-module"] == ["warning"]
    assert "mmdet/models/other_body.py" not in migrate_project(tmp_path / "old", configs="configs").carried


def test_without_stock_files_such_a_type_is_ported_or_gets_a_note(move):
    module = "from mmdet.models import {0}\n@{0}.register_module()\nclass {1}: pass\n"
    files = {
        "net.py": config_text(model=retinanet(), data=tiny_data("data"), **RUNTIME),
        "neck.py": module.format("NECKS", "ThinNeck"),
        "head.py": "from mmdet.models import RetinaHead\n" + module.format("HEADS", "Thin(RetinaHead)"),
    }
    moved = move(files)
    assert dict(moved.ported) == {"neck.py": "neck.py"}
    assert [(one.severity, one.line) for one in moved.findings if one.code == "not-ported"] == [("note", 4)]
