import json
import pickle
import subprocess
import tempfile
from pathlib import Path

import pytest

from mmmigrate import migrate_config
from mmmigrate.knowledge.releases import FORK, V3, Release
from mmmigrate.rules.run import migrate_tree
from mmmigrate.source.read.config import read_text
from mmmigrate.source.tree import plain
from tests.conftest import ON_FORK

_TO = FORK if ON_FORK else V3
CLASSES = ("cat", "dog")
# Width, height, and boxes as (label, x, y, width, height, is crowd). The last two images are not trained on.
IMAGES = [
    (150, 110, [(0, 20, 15, 70, 60, 0), (1, 80, 50, 55, 50, 0), (1, 5, 70, 30, 30, 1)]),
    (140, 100, [(1, 30, 10, 90, 70, 0), (0, 10, 60, 12, 14, 0)]),
    (100, 140, [(0, 10, 20, 60, 100, 0)]),
    (120, 90, []),
    (60, 30, [(0, 5, 5, 40, 20, 0)]),
]


def source(settings):
    return "".join(f"{key} = {value!r}\n" for key, value in settings.items())


class Migrated:
    def __init__(self, settings, stock=False):
        self.stock = stock
        self.text = settings if isinstance(settings, str) else source(settings)
        migration = migrate_tree(
            read_text(self.text, "old.py"), target=_TO, source=Release(2, 28), stock=stock
        )
        self.tree, self.findings = migration.config, migration.findings
        self.settings = plain(self.tree)

    def __getitem__(self, path):
        return plain(self.tree.find(path, "<absent>"))

    def said(self, words):
        """The one finding that has these words."""
        [finding] = [finding for finding in self.findings if words in finding.message]
        return finding

    @property
    def config(self):
        """What mmengine reads from the text that the command writes."""
        from mmengine import Config

        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "old.py").write_text(self.text, encoding="utf-8")
            migrate_config(
                Path(folder, "old.py"),
                output=Path(folder, "new.py"),
                to=str(_TO),
                source="2.28",
                stock=self.stock,
            )
            # Some configs name the checkpoint hook, which would patch this process for good.
            return Config(Config.fromfile(Path(folder, "new.py"), import_custom_modules=False).to_dict())


@pytest.fixture(scope="session")
def migrate():
    """Migrates a 2.28 config, given as text or as a dict of settings."""
    return Migrated


@pytest.fixture(scope="session")
def on_v2(stack_python, tmp_path_factory):
    """Answers name -> (function of on_v2.py, arguments...) in one process of the 2.28 stack."""

    def ask(questions):
        folder = tmp_path_factory.mktemp("v2")
        (folder / "in").write_bytes(pickle.dumps([(job[0], job[1:]) for job in questions.values()]))
        command = [stack_python(2), Path(__file__).with_name("on_v2.py"), folder / "in", folder / "out"]
        process = subprocess.run(command, capture_output=True, text=True)
        assert process.returncode == 0, process.stderr
        answers = dict(zip(questions, pickle.loads((folder / "out").read_bytes())))

        def answer(name):
            if isinstance(answers[name], Exception):
                raise answers[name]
            return answers[name]

        return answer

    return ask


@pytest.fixture(scope="session")
def stock_configs(stack_python):
    """The configs in the wheel of mmdet 2.28.2."""
    return next(Path(stack_python(2)).parents[1].glob("lib/*/site-packages/mmdet/.mim/configs"))


@pytest.fixture(scope="session")
def pets(tmp_path_factory):
    """Five small images, annotated as COCO (pets.json, images/, seg/) and as VOC of both years."""
    import numpy as np
    from PIL import Image

    root, noise = tmp_path_factory.mktemp("pets"), np.random.RandomState(0)
    coco = dict(images=[], annotations=[], categories=[dict(id=i + 1, name=n) for i, n in enumerate(CLASSES)])
    years = [root / year for year in ("VOC2007", "VOC2012")]
    for folder in (
        root / "images",
        root / "seg",
        *(y / f for y in years for f in ("JPEGImages", "Annotations")),
    ):
        folder.mkdir(parents=True)
    for number, (width, height, boxes) in enumerate(IMAGES):
        blocks = Image.fromarray(noise.randint(0, 256, (9, 11, 3), dtype=np.uint8))
        for folder in (root / "images", *(year / "JPEGImages" for year in years)):
            blocks.resize((width, height), Image.BICUBIC).save(folder / f"{number}.jpg")
        blocks.resize((width, height), Image.NEAREST).convert("L").point(lambda v: v % 7).save(
            root / f"seg/{number}.png"
        )
        coco["images"].append(dict(id=number, file_name=f"{number}.jpg", width=width, height=height))
        objects = ""
        for label, x, y, w, h, crowd in boxes:
            outline = [[x, y, x + w, y, x + w, y + h, x, y + h / 2]]
            entry = dict(
                id=len(coco["annotations"]) + 1, image_id=number, category_id=label + 1, iscrowd=crowd
            )
            coco["annotations"].append(dict(entry, bbox=[x, y, w, h], area=w * h, segmentation=outline))
            box = f"<xmin>{x}</xmin><ymin>{y}</ymin><xmax>{x + w}</xmax><ymax>{y + h}</ymax>"
            objects += f"<object><name>{CLASSES[label]}</name><difficult>{crowd}</difficult>"
            objects += f"<bndbox>{box}</bndbox></object>"
        size = f"<size><width>{width}</width><height>{height}</height></size>"
        for year in years:
            (year / f"Annotations/{number}.xml").write_text(f"<annotation>{size}{objects}</annotation>")
    (root / "pets.json").write_text(json.dumps(dict(coco, info={})))
    (root / "ids.txt").write_text("".join(f"{number}\n" for number in range(len(IMAGES))))
    return root
