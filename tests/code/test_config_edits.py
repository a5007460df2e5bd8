"""The migrated script on the migrated config resolves to the migration of what the old script resolved to."""

import json
import subprocess
from pathlib import Path

import pytest

from mmmigrate import migrate_code, migrate_config
from mmmigrate.findings import has_errors
from mmmigrate.knowledge.settings import SETTINGS, V2_SETTINGS
from tests.code import programs
from tests.code.edits import EDITS, HEADER
from tests.conftest import TARGET

ON_2X = """
import json, sys
dumps = {}
for name, text in json.load(sys.stdin).items():
    try:
        exec(text, scope := {})
    except (AttributeError, KeyError):
        continue  # Some generated edits do not go together.
    dumps[name] = {key: repr(value) for key, value in scope["final"]._cfg_dict.to_dict().items()}
json.dump(dumps, open("dumps.json", "w"))
"""


def compared_in_real_mmdet(scripts, python):
    """The scripts that run on 2.28 and are migrated with no error. Each gives the same config."""
    from mmengine import Config

    def settings(cfg):
        return {key: value for key, value in cfg.to_dict().items() if key in SETTINGS - {"custom_imports"}}

    subprocess.run([python, "-c", ON_2X], input=json.dumps(scripts), text=True, check=True)
    dumps, new = json.loads(Path("dumps.json").read_text()), {}
    for name in dumps:
        Path("train.py").write_text(scripts[name])
        result = migrate_code("train.py", to=TARGET).files[0]
        assert has_errors(result.findings) == ("TODO" in result.text)
        new.update({} if has_errors(result.findings) else {name: result.text})
    Path("base.py").write_text(migrate_config("base.py", to=TARGET).text)
    for name, text in new.items():
        lines = (f"{key} = {value}\n" for key, value in dumps[name].items() if key in V2_SETTINGS)
        Path("dump.py").write_text("".join(lines))
        migrate_config("dump.py", to=TARGET, source="2.28", output="expected.py")
        exec(text, scope := {})
        assert settings(scope["final"]) == settings(Config.fromfile("expected.py")), scripts[name] + text
    return list(new)


@pytest.mark.mmdet(3)
@pytest.mark.parametrize("count", [30, pytest.param(600, marks=pytest.mark.sweep)])
def test_the_edits_mean_the_same_in_real_mmdet_or_are_an_error(count, rewrite, stack_python):
    scripts = {name: f"{HEADER}{text}final = cfg\n" for name, text in EDITS.items()}
    generated = {str(seed): programs.program(seed) for seed in range(count)}
    same = compared_in_real_mmdet({**scripts, **generated}, stack_python(2))
    print(len(same) - len(scripts), "of", count, "generated scripts have no error")
    assert set(scripts) < set(same)


@pytest.mark.parametrize(
    "text",
    [
        *(programs.wrapped(one, "c.optimizer.lr = 0.5") for one in programs.FOLLOWED.values()),
        *(programs.wrapped(programs.FOLLOWED["function"], one) for one in programs.EDITS),
    ],
)
def test_the_ordinary_forms_are_followed(text, rewrite):
    result = rewrite(HEADER + text)
    assert not has_errors(result.findings)
    assert text not in result.text


@pytest.mark.parametrize("name", EDITS)
def test_no_old_key_and_no_error_is_left(name, rewrite):
    result = rewrite(HEADER + EDITS[name])
    code = [line for line in result.text.splitlines() if not line.lstrip().startswith("#")]
    old = ("cfg.data.", "cfg.optimizer", "lr_config", "cfg.runner", "cfg.evaluation", "Collect", "img_scale")
    assert [line for line in code if any(key in line for key in old)] == []
    assert [str(finding) for finding in result.findings if finding.severity == "error"] == []
    assert not rewrite(result.text).changed


def test_expressions_and_comments_stay(rewrite):
    text = rewrite(
        HEADER + EDITS["another policy"] + EDITS["whole pipelines"] + "cfg.optimizer.lr = 1 / 8  # Low.\n"
    ).text
    for kept in ("=epochs", "# From the disk.", "dataset.pipeline = steps", "1 / 8", "# Low."):
        assert kept in text


def test_a_call_runs_once(rewrite):
    text = rewrite(HEADER + "cfg.data.val.ann_file = make_annotations()\n").text
    assert text.count("make_annotations()") == 1
    assert "cfg.val_evaluator.ann_file" in text
    assert "cfg.val_dataloader.dataset.ann_file" in text


@pytest.mark.parametrize(
    "line",
    [
        "for split in splits(): cfg.data[split].ann_file = 'a.json'",
        "for _ in range(2): cfg.data.train.pipeline.pop(3)",
        "tune(cfg)",
        "tune(cfg.optimizer)",
        "configs = [cfg]",
        "print('fp16' in cfg)",
        "cfg.data.train.pipeline = make_pipeline()",
        "cfg.data.train.update(**settings())",
        "cfg.lr_config = schedule()",
        "cfg.data.train.pipeline += [dict(type='Pad')]",
        "globals()['cfg'].optimizer.lr = 1",
        "cfg.optimizer.setdefault('paramwise_cfg', {})",
        "cfg.merge_from_dict(arguments.cfg_options)",
        "cfg.data.train.ann_file = cfg.data.val.ann_file = 'a.json'",
        "print(cfg.lr_config.policy)",
        "setattr(cfg, key, None)",
    ],
)
def test_what_is_not_followed_gets_a_finding_and_a_comment(line, rewrite):
    result = rewrite(f"{HEADER}{line}\n")
    assert 6 in [finding.line for finding in result.findings if finding.severity == "error"]
    assert "# TODO(mmmigrate): " in result.text


def test_keys_that_depend_on_a_branch_are_reported(rewrite):
    text = "if on:\n    cfg.data.val.data_root = 'a/'\nprint(1)\ncfg.data.val.ann_file = 'b.json'\n"
    assert [(one.code, one.line) for one in rewrite(HEADER + text).findings] == [("check-rewrite", 9)]


def test_a_config_that_is_not_at_hand_is_assumed_and_said_to_be(rewrite):
    result = rewrite(HEADER.replace("'base.py'", "arguments.config") + "cfg.data.val.ann_file = 'a.json'\n")
    assert "cfg.val_evaluator.ann_file = 'a.json'" in result.text
    assert [(one.code, one.line) for one in result.findings] == [("config-not-found", 4)]


def test_a_config_that_is_migrated_already_serves_too(rewrite):
    script = HEADER + EDITS["paths"] + EDITS["classes"] + "cfg.lr_config.warmup = None\n"
    first = rewrite(script)
    Path("base.py").write_text(migrate_config("base.py", to="3.3").text)
    second = rewrite(script)
    assert second.findings == ()
    text = second.text.replace("metainfo = dict(classes=names)", "metainfo.classes = names")
    assert sorted(text.splitlines()) == sorted(first.text.splitlines())


def test_a_wrapped_dataset_of_the_config_is_followed(rewrite, base_text):
    wrap = "data['train'] = dict(type='RepeatDataset', times=2, dataset=data['train'])\n"
    Path("base.py").write_text(base_text + wrap)
    text = rewrite(HEADER + "cfg.data.train.dataset.img_prefix = 'a/'\n").text
    assert "cfg.train_dataloader.dataset.dataset.data_prefix.img = 'a/'" in text
