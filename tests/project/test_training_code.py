"""Edits to the training code and the tools of a real 2.28, which stand in no config."""

import pickle
import re
import sys
from pathlib import Path

import pytest

import mmmigrate
from mmmigrate import migrate_code, migrate_project
from mmmigrate.code.tools.stock import outline
from mmmigrate.python.module import PythonFile
from tests.project.comparison import draw_dataset, installed_target, run, tiny_data
from tests.project.fixtures import RUNTIME, TOY_FORK, config_text, retinanet, write

RUN_ALL = f"""import runpy, sys
sys.path.append({str(Path(mmmigrate.__file__).parents[1])!r})
for command in sys.argv[1:]:
    sys.argv = command.split()
    try:
        runpy.run_path(sys.argv[0], run_name='__main__')
    except SystemExit as stop:
        print('stopped with', stop.code)
"""
CALL = "    train_detector(\n"


@pytest.fixture(scope="module")
def stock(stack_python):
    return next(Path(stack_python(2)).parents[1].glob("lib/*/site-packages/mmdet"))


def edited(path, old="", new=""):
    text = path.read_text()
    assert old in text
    return text.replace(old, new, 1)


def errors(moved):
    return [(one.code, Path(one.file).name, one.line) for one in moved.findings if one.severity == "error"]


def line_of(text, part):
    return text[: text.index(part)].count("\n") + 1


@pytest.fixture
def fork(stock):
    """The toy fork with the training code of 2.28."""
    names = ("apis/train.py", "apis/test.py", "core/evaluation/eval_hooks.py")
    files = {f"mmdet/{name}": (stock / name).read_text() for name in names}
    files["mmdet/apis/__init__.py"] = "from .test import *\nfrom .train import *\n"
    files["mmdet/core/__init__.py"] = TOY_FORK["mmdet/core/__init__.py"] + "from .evaluation import *\n"
    files["mmdet/core/evaluation/__init__.py"] = "from .eval_hooks import *\n"
    return {**TOY_FORK, **files, "tools/train.py": (stock / ".mim/tools/train.py").read_text()}


def test_fingerprints_are_the_same_on_every_python():
    text = b"def f(a, *b):\n    if a[1:2, 0] and a[0]:\n        a.x = f'{a!r:>{b}} c' if b else u'd'\n"
    assert outline(PythonFile("", text).tree.body)[0].inner[0].inner[0].fingerprint == "5af05981"


def test_an_edit_of_the_training_code_is_an_error_without_stock_files(move):
    text = "def train_detector(model, dataset, cfg):\n    model.train()\n"
    moved = move({**TOY_FORK, "mmdet/apis/__init__.py": "from .loop import *\n", "mmdet/apis/loop.py": text})
    assert errors(moved) == [("not-ported", "loop.py", 1)]
    assert moved.verdicts == {"configs/toy.py": "needs a person"}


def test_several_such_edits_are_one_error_that_leads_to_env(move, tmp_path):
    text = "def train_detector(model):\n    model.train()\ndef single_gpu_test(model):\n    model.half()\n"
    moved = move({**TOY_FORK, "mmdet/apis/__init__.py": "from .loop import *\n", "mmdet/apis/loop.py": text})
    (error,) = (one for one in moved.findings if one.severity == "error")
    assert re.findall(r"loop.py:(\d)", error.message) == ["1", "3"] and "mmmigrate env" in error.fix
    assert (tmp_path / "new/MIGRATION.md").read_text().count("error[not-ported]") == 2


def test_scripts_that_the_named_configs_do_not_need_get_one_warning(move, tmp_path):
    scripts = {
        f"s{n}.py": f"import mmdet.apis\nif __name__ == '__main__': mmdet.core.own{n}()\n" for n in range(5)
    }
    moved = move({**TOY_FORK, **scripts}, configs="configs/toy.py")
    assert [one.severity for one in moved.findings if one.code == "not-rewritten"] == ["warning"]
    assert (tmp_path / "new/MIGRATION.md").read_text().count("warning[not-rewritten]") == 5


@pytest.mark.mmdet(3)
@pytest.mark.parametrize(
    ("name", "old", "new", "at"),
    [
        ("apis/train.py", "    runner.run(", "    logger.info('Go.')  # Now.\n    runner.run(", None),
        ("apis/train.py", "    runner.run(", "    model.half()\n    runner.run(", "    model.half()"),
        ("apis/train.py", "    auto_scale_lr(cfg, distributed, logger)\n", "", "def train_detector"),
        ("apis/train.py", "def auto_s", "torch.manual_seed(1)\ndef auto_s", "torch.manual_seed(1)"),
        (
            "apis/train.py",
            "def auto_s",
            "try: import apex\nexcept ImportError: apex = None\ndef auto_s",
            None,
        ),
        (
            "core/evaluation/eval_hooks.py",
            "(BaseEvalHook):\n",
            "(BaseEvalHook):\n    less_keys = []\n",
            "less_k",
        ),
        ("core/evaluation/eval_hooks.py", "show=False", "show=True", "show=True"),
    ],
)
def test_only_an_edit_that_can_matter_is_an_error(move, fork, stock, name, old, new, at):
    text = edited(stock / name, old, new)
    expected = [("not-ported", Path(name).name, line_of(text, at))] if at else []
    assert errors(move({**fork, f"mmdet/{name}": text})) == expected


@pytest.mark.mmdet(3)
@pytest.mark.parametrize(
    ("old", "new", "written"),
    [
        ("cfg.get('find_unused_parameters', False)", "True", "find_unused_parameters = True"),
        ("=find_unused_parameters)", "=True)", "find_unused_parameters = True"),
        ("(val_dataloader, **", "(val_dataloader, save_best='bbox_mAP', **", "'coco/bbox_mAP'"),
        ("(val_dataloader, **", "(val_dataloader, interval=own(), **", None),
    ],
)
def test_a_setting_that_was_written_into_the_code_goes_into_the_config(
    move, fork, tmp_path, old, new, written
):
    text = fork["mmdet/apis/train.py"]
    assert old in text
    moved = move({**fork, "mmdet/apis/train.py": text.replace(old, new)})
    assert bool(errors(moved)) == (not written)
    assert not written or written in (tmp_path / "new/configs/toy.py").read_text()


@pytest.mark.mmdet(3)
def test_a_variable_that_only_the_log_reads_is_no_edit(move, fork):
    edit = "    size = sum(p.numel() for p in model.parameters())\n    logger.info(f'{size}')\n"
    assert errors(move({**fork, "tools/train.py": fork["tools/train.py"].replace(CALL, edit + CALL)})) == []


RUN = "    runner.run(data_loaders, cfg.workflow)\n"


@pytest.mark.mmdet(3)
@pytest.mark.parametrize(
    ("edit", "off", "on"),
    [
        (f"    if cfg.get('half'):\n        model.half()\n{RUN}", "half = False", "half = 1"),
        (f"    if not hasattr(cfg, 'own'):\n    {RUN}    else:\n        own()\n", "", "own = None"),
        (f"    n = cfg.get('n', 2)\n    if n != 2:\n        own()\n    else:\n    {RUN}", "n = 2", "n = 0"),
        (
            f"{RUN}    if not cfg.get('swa', False):\n        return\n    own()\n",
            "swa = 0",
            "swa = os.getenv('A')",
        ),
        (
            f"    if distributed and 'k' in cfg.optimizer:\n        own()\n{RUN}",
            "k = 1",
            "optimizer = dict(k=1)",
        ),
    ],
)
def test_an_edit_behind_a_switch_concerns_the_configs_that_turn_it_on(move, fork, edit, off, on):
    files = {
        f"configs/{name}.py": f"import os\n_base_ = 'toy.py'\n{line}\n"
        for name, line in dict(off=off, on=on).items()
    }
    files["mmdet/apis/train.py"] = fork["mmdet/apis/train.py"].replace(RUN, edit)
    moved = move({**fork, **files})
    assert [name for name, verdict in moved.verdicts.items() if verdict != "moved"] == ["configs/on.py"]
    assert ("own-setting", "on.py", 3) in errors(moved)


@pytest.mark.mmdet(3)
@pytest.mark.parametrize(
    "edit",
    [
        "if not cfg.get('plain'): model.half()",
        "if cfg.get('resume_from'): model.half()",
        "if distributed or cfg.get('half'): model.half()",
        "if model.half() and cfg.get('half'): own()",
        "validate = cfg.get('validates')",
        "on = False\n    on |= distributed\n    if on: model.half()",
    ],
)
def test_an_edit_that_no_switch_turns_off_concerns_every_config(move, fork, edit):
    text = fork["mmdet/apis/train.py"].replace(RUN, f"    {edit}\n{RUN}")
    assert move({**fork, "mmdet/apis/train.py": text}).verdicts == {"configs/toy.py": "needs a person"}


@pytest.mark.mmdet(3)
def test_a_tool_is_read_with_its_own_flags_at_their_defaults(move, fork, tmp_path):
    flag = "    parser.add_argument('--look', action='store_true')\n    args = p"
    ending = (
        "    args = parse_args()\n    if args.look == False:\n        main()\n    else:\n        look()\n"
    )
    text = fork["tools/train.py"].replace("    args = p", flag, 1).replace("    main()\n", ending)
    moved = move({**fork, "tools/train.py": text})
    assert errors(moved) == [("not-rewritten", "train.py", line_of(text, "if args.look"))]
    assert moved.verdicts == {"configs/toy.py": "moved"}
    assert "raise SystemExit" not in (tmp_path / "new/tools/train.py").read_text()


@pytest.mark.mmdet(3)
@pytest.mark.parametrize(
    ("edit", "code", "stops"),
    [
        ("cfg.optimizer.lr /= 8", "not-ported", True),
        ("model.backbone.requires_grad_(False)", "not-ported", True),
        ("torch.manual_seed(3)", "not-ported", True),
        ("if args.frozen: model.requires_grad_(False)", "not-rewritten", False),
        ("os.makedirs(cfg.work_dir + '/pictures')", "not-rewritten", False),
    ],
)
def test_an_edit_that_a_tool_cannot_keep(move, fork, tmp_path, edit, code, stops):
    text = fork["tools/train.py"].replace(CALL, f"    {edit}\n{CALL}")
    text = text.replace(
        "    args = p", "    parser.add_argument('--frozen', action='store_true')\n    args = p"
    )
    assert errors(move({**fork, "tools/train.py": text})) == [(code, "train.py", line_of(text, edit))]
    assert ("raise SystemExit" in (tmp_path / "new/tools/train.py").read_text()) == stops
    named = migrate_project(tmp_path / "old", configs="configs/toy.py")
    assert (bool(errors(named)), named.verdicts["configs/toy.py"] != "moved") == (stops, stops)


def test_a_script_fails_a_run_for_some_configs_only_if_it_names_one(move, tmp_path):
    script = "from mmdet.apis import multi_gpu_test\nif __name__ == '__main__':\n    multi_gpu_test({!r})\n"
    files = {"apart.py": script.format("configs/other.py"), "near.py": script.format("configs/toy.py")}
    assert "near.py" in str(move({**TOY_FORK, **files}).findings[0])
    named = migrate_project(tmp_path / "old", configs="configs/toy.py")
    assert [(Path(one.file).name, one.severity) for one in named.findings[:2]] == [
        ("near.py", "error"),
        ("apart.py", "warning"),
    ]


@pytest.mark.mmdet(3)
@pytest.mark.fork
def test_the_short_tools_do_what_the_old_ones_did(tmp_path, stock, stack_python):
    train = edited(stock / ".mim/tools/train.py", "default=None, help='random", "default=5, help='random")
    train = train.replace(CALL, f"    os.environ['MARK'] = 'kept'\n{CALL}").replace(
        "import os\n", "import os, say\n"
    )
    runtime = dict(RUNTIME, log_level="INFO", workflow=[("train", 1)])
    files = {
        "train.py": train,
        "test.py": (stock / ".mim/tools/test.py").read_text(),
        "say.py": "import atexit, os\natexit.register(lambda: print('mark', os.getenv('MARK')))\n",
        "net.py": config_text(model=retinanet(), data=tiny_data("data"), **runtime),
    }
    old, new = write(tmp_path / "old", files), tmp_path / "new"
    draw_dataset(old / "data")
    assert errors(migrate_project(old, output=new, to=installed_target())) == []
    assert (new / "train.py").read_text().count("\n") < 15
    alone = migrate_code(old / "train.py", to=installed_target()).files[0]
    assert alone.text == (new / "train.py").read_text()

    train = "train.py net.py --work-dir w --no-validate"
    test = "test.py net.py ../old/w/epoch_1.pth --eval bbox --eval-options classwise=True --out found.pkl"
    assert "stopped" not in run([stack_python(2), "-c", RUN_ALL, train, test], old)
    log = run([sys.executable, "-c", RUN_ALL, train, test, f"{train} --cfg-options optimizer.lr=1"], new)
    assert re.search(r"seed: 5\b", log) and "mark kept" in log and "Epoch(val)" not in log
    assert "red_precision" in log and re.findall("stopped.*", log) == ["stopped with 2"]
    before, after = (pickle.loads((folder / "found.pkl").read_bytes()) for folder in (old, new))
    assert sum(map(len, before[0])) and len(before) == len(after)
    for theirs, ours in zip(before[0], after[0]):
        assert ours == pytest.approx(theirs, abs=1e-3)


@pytest.mark.parametrize("is_called", [False, True])
def test_an_edit_of_the_inference_code_matters_to_a_script_that_calls_it(move, is_called):
    files = {
        "mmdet/apis/__init__.py": "from .inference import init_detector\n",
        "mmdet/apis/inference.py": "def init_detector(config):\n    return None\n",
        "look.py": "from mmdet.apis import init_detector\ninit_detector('configs/toy.py')\n" * is_called,
    }
    assert errors(move({**TOY_FORK, **files})) == [("not-ported", "inference.py", 1)] * is_called
