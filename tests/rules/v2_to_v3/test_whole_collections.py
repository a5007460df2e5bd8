"""Public configs, migrated with their `_base_` trees, load in mmengine and build on 3.3 and on the fork."""

import copy
import csv
import random
import re
from collections import Counter

import pytest

from mmmigrate import MigrateError, migrate_config, migrate_configs
from tests.conftest import TARGET

pytestmark = pytest.mark.mmdet(3)

# What 3.x or the CPU stack lacks, by the words of mmdet's error.
EXCUSES = {
    "a GPU": "is only available training on gpu|process group has not been initialized",
    "CustomDataset": "CustomDataset is not in",
    "C4 cascades": "Shared head is not supported",
    "OpenImages' meta file": "argument: 'meta_file'",
    "RF-Next's search results": "search_log",
    **{name: name for name in ("albumentations", "instaboostfast", "panopticapi", "mmpretrain")},
}


class Builder:
    """Builds each distinct part once, and with no memory behind its tensors."""

    def __init__(self):
        from mmdet.registry import VISUALIZERS
        from mmdet.utils import register_all_modules
        from mmengine.logging import MMLogger

        register_all_modules()
        MMLogger.get_instance("quiet", log_level="ERROR")
        VISUALIZERS.build(dict(type="DetLocalVisualizer", name="for the hooks"))
        self.models, self.seen = {}, {}

    def problems(self, config):
        from mmcv.transforms import Compose
        from mmdet.registry import DATASETS, HOOKS, MODELS

        parts = [(self._model, config.model), (self._optimizer, [config.model, config.get("optim_wrapper")])]
        parts += [(self._schedulers, config.get("param_scheduler") or [])]
        hooks = [*config.default_hooks.values(), *(config.get("custom_hooks") or ())]
        parts += [(HOOKS.build, {k: v for k, v in hook.items() if k != "priority"}) for hook in hooks if hook]
        parts += [(MODELS.build, config.model.data_preprocessor), (Compose, config.get("tta_pipeline", []))]
        pending = [config[key].dataset for key in config if key.endswith("_dataloader")]
        for dataset in pending:
            inner = dataset.get("datasets", [dataset["dataset"]] if "dataset" in dataset else [])
            pending += inner
            parts += [
                (Compose, dataset.get("pipeline", []))
                if inner
                else (DATASETS.build, dict(dataset, lazy_init=True))
            ]
        return {problem for part in parts if (problem := self._attempt(*part))}

    def _attempt(self, build, settings):
        key = (build.__name__, repr(settings))
        if key not in self.seen:
            try:
                build(copy.deepcopy(settings))
                self.seen[key] = None
            except Exception as error:
                self.seen[key] = f"{type(error).__name__}: {error}"
        return self.seen[key]

    def _model(self, settings):
        import torch
        from mmdet.registry import MODELS

        key = repr(settings)
        if key not in self.models:
            if "teacher_ckpt" in settings:
                settings["teacher_ckpt"] = None
            try:
                with torch.device("meta"):
                    self.models = {key: MODELS.build(copy.deepcopy(settings))}
            except (NotImplementedError, RuntimeError):
                # Some constructors compute with their tensors.
                self.models = {key: MODELS.build(settings)}
        return self.models[key]

    def _optimizer(self, settings):
        from mmengine.optim import build_optim_wrapper

        if settings[1]:
            build_optim_wrapper(self._model(settings[0]), settings[1])

    def _schedulers(self, schedulers):
        import torch
        from mmdet.registry import PARAM_SCHEDULERS

        optimizer = torch.optim.SGD([torch.zeros(1)], lr=0.1, momentum=0.9)
        for scheduler in schedulers:
            PARAM_SCHEDULERS.build(scheduler, default_args=dict(optimizer=optimizer, epoch_length=100))


def build_all(paths):
    """Prints how many build, and returns the problems that have no excuse."""
    from mmengine import Config

    builder, tally, failures = Builder(), Counter(), {}
    for path in paths:
        try:
            config = Config.fromfile(path, import_custom_modules=False)
        except Exception as error:
            failures[str(path)] = f"does not load: {error!r}"
            continue
        if "model" not in config or "train_dataloader" not in config:
            tally["load, and are fragments"] += 1
            continue
        problems = builder.problems(config)
        needs = {name for name, words in EXCUSES.items() if any(re.search(words, text) for text in problems)}
        rest = [text for text in problems if not re.search("|".join(EXCUSES.values()), text)]
        if rest:
            failures["/".join(path.parts[-2:])] = rest[0][:300]
        tally["fail" if rest else f"need {' and '.join(sorted(needs))}" if needs else "build"] += 1
    print(dict(tally), *(f"{name}: {text}" for name, text in failures.items()), sep="\n")
    return failures


def test_a_sample_of_the_configs_of_2_28_builds(stock_configs, tmp_path):
    paths = []
    for old in random.Random(0).sample(sorted(stock_configs.glob("[a-z]*/*_coco.py")), 12):
        migrate_configs(old, output=tmp_path / old.stem, to="3.3")
        paths += (tmp_path / old.stem).rglob(old.name)
    assert (len(paths), build_all(paths)) == (12, {})


@pytest.mark.sweep
def test_the_configs_of_2_28_build(stock_configs, tmp_path, monkeypatch):
    migrate_configs(stock_configs, output=tmp_path / "configs", to=TARGET)
    paths = sorted((tmp_path / "configs").rglob("*.py"))
    assert len(paths) == 666
    # Teachers' configs are named from the root of a checkout.
    monkeypatch.chdir(tmp_path)
    assert build_all(paths) == {}


@pytest.mark.sweep
@pytest.mark.parametrize(("name", "share"), [("stock-1.0", 1), ("wild", 0.95)])
def test_older_and_peoples_configs_build(name, share, corpus, tmp_path):
    with (corpus / "index.tsv").open(encoding="utf-8") as index:
        rows = list(csv.DictReader(index, delimiter="\t"))
    files = [corpus / row["file"] for row in rows if (row["set"], row["components"]) == (name, "stock")]
    paths = []
    for number, file in enumerate(files):
        try:
            codes = {finding.code for finding in migrate_config(file).findings if finding.severity == "error"}
        except MigrateError as error:
            codes = {error.finding.code}
        # The index is model-labelled. These configs lack a base, or have arguments that stock 2.28 refuses.
        if name == "wild" and codes & {"bad-base", "unknown-argument"}:
            print("not stock:", file.name, *codes)
            continue
        migrate_configs(file, output=tmp_path / str(number), to=TARGET)
        paths.append(min((tmp_path / str(number)).rglob(file.name), key=lambda path: "_base_" in path.parts))
    print(len(paths), "of", len(files), "configs")
    assert len(paths) > 0.8 * len(files)
    assert len(paths) - len(build_all(paths)) >= share * len(paths)
