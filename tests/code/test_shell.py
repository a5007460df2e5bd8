"""Shell scripts, and the shell lines of notebooks."""

import json
import subprocess

import pytest

from tests.code.test_files import notebook

TRAIN, TEST = "python tools/train.py base.py", "python tools/test.py base.py a.pth"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (
            f"{TRAIN} --cfg-options optimizer.lr=0.1 mine=2",
            f"{TRAIN} --cfg-options optim_wrapper.optimizer.lr=0.1 mine=2",
        ),
        (
            f"{TRAIN} --cfg-options lr_config.step='[2,4]' 2>&1 | tee log",
            f"{TRAIN} --cfg-options param_scheduler.1.milestones='[2,4]' 2>&1 | tee log",
        ),
        (
            f"{TRAIN} --seed 3 --resume-from a.pth > log",
            f"{TRAIN} --cfg-options randomness.seed=3 --resume a.pth > log",
        ),
        (
            "tools/train.py --seed=3 --auto-resume base.py",
            "tools/train.py --cfg-options randomness.seed=3 --resume auto base.py",
        ),
        ("tools/train.py --seed 3 base.py; ls", "tools/train.py base.py --cfg-options randomness.seed=3; ls"),
        (f"{TRAIN} --options optimizer.lr=$LR", f'{TRAIN} --cfg-options optim_wrapper.optimizer.lr="$LR"'),
        (
            f"{TEST} --options classwise=True",
            f"{TEST} --cfg-options val_evaluator.classwise=True test_evaluator.classwise=True",
        ),
        (
            "C=base.py\n  sh tools/dist_train.sh $C 8 --cfg-options runner.max_epochs=7  # Short.",
            "C=base.py\n  sh tools/dist_train.sh $C 8 --cfg-options train_cfg.max_epochs=7  # Short.",
        ),
        (
            "mim train mmdet base.py --gpus 2 --seed 1",
            "mim train mmdet base.py --gpus 2 --cfg-options randomness.seed=1",
        ),
    ],
)
def test_a_command_gets_the_new_keys(old, new, rewrite):
    result = rewrite(f"#!/bin/sh\n{old}\n", "run.sh")
    assert (result.text, result.findings) == (f"#!/bin/sh\n{new}\n", ())
    assert not rewrite(result.text, "run.sh").changed


@pytest.mark.parametrize(
    "value",
    ["`pwd`/a.json", "$D/'a.json'", "my\\ data/a.json", '"${D}/$(echo a b).json"', "'$D.json'", "~/a.json"],
)
def test_the_shell_expands_a_value_as_it_did(value, rewrite):
    def words(text):
        return subprocess.check_output(["bash", "-c", f"D=d\n{text}"], text=True).splitlines()

    old = f"printf '%s\\n' tools/train.py base.py --cfg-options data.val.ann_file={value} optimizer.lr=0.3\n"
    given = words(old)[3].partition("=")[2]
    assert set(words(rewrite(old, "run.sh").text)[3:]) == {
        f"val_dataloader.dataset.ann_file={given}",
        f"val_evaluator.ann_file={given}",
        "optim_wrapper.optimizer.lr=0.3",
    }


@pytest.mark.parametrize(
    "line",
    [
        "pip install mmcv-full",
        "git clone --branch v1.2.0 https://example.org/open-mmlab/mmdetection.git",
        f"{TEST} --gpu-id 1",
        f"{TEST} --fuse-conv-bn",
        f"{TEST} --out results.pkl",
        f"{TRAIN} --validate",
        f"{TRAIN} --cfg-options optimizer.lr=0.3 $EXTRA runner.max_epochs=7",
        f"{TRAIN} $MORE",
        f"bash -c '{TRAIN} --seed 1'",
        "python mine.py --set optimizer.lr=0.3",
        "python tools/train.py $1 --cfg-options data.val.ann_file=a.json",
        "python train.py base.py --cfg-options lr_config.warmup=None",
    ],
)
def test_a_command_that_cannot_be_rewritten_is_marked(line, rewrite):
    result = rewrite(f'MORE="--resume-from a.pth"\n{line}\n', "run.sh")
    assert [(one.severity, one.line) for one in result.findings] == [("error", 2)]
    assert result.text.splitlines()[1].startswith("# TODO(mmmigrate): ")
    again = rewrite(result.text, "run.sh")
    assert not again.changed and again.findings


def test_each_line_keeps_its_own_end(rewrite):
    old = f"#!/bin/sh\n# pasted\r\n{TRAIN} --resume-from x.pth\n"
    assert rewrite(old, "run.sh").text == old.replace("--resume-from", "--resume")


def commands_of(result):
    lines = (
        line for cell in json.loads(result.text)["cells"][1:] for line in "".join(cell["source"]).splitlines()
    )
    return [line for line in lines if not line.lstrip().startswith("#")]


ENV = "mmmigrate env --here --to 3.3"
CLONE = "git clone https://example.org/open-mmlab/mmdetection.git"


@pytest.mark.parametrize(
    ("cell", "left"),
    [
        (
            "!pip install torch==1.9.0+cu111 torchvision==0.10.0 -f https://example.org/torch.html\n"
            "!pip install -U openmim\n!mim install mmcv-full==1.7.0\n%pip install 'mmdet<3' seaborn\n"
            "!nvcc -V",
            [f"!{ENV}", "%pip install seaborn", "!nvcc -V"],
        ),
        (
            f"!pip install mmcv-full\n!{CLONE}\n%cd mmdetection\n!pip install -r requirements/build.txt\n"
            "!pip install -v -e .\n%cd ..\n!pip install -r mine.txt",
            [f"!{ENV}", "!pip install -r mine.txt"],
        ),
        (f"!pip install mmcv-full && {CLONE} && cd mmdetection && python setup.py develop", [f"!{ENV}"]),
        ("%%bash\npip install mmdet==2.25.1\nls", ["%%bash", ENV, "ls"]),
        (
            "if colab:\n    !pip install mmcv-full\nelse:\n    !mim install mmcv-full",
            ["if colab:", f"    !{ENV}", "else:", f"    !{ENV}"],
        ),
    ],
)
def test_an_install_cell_calls_env(cell, left, rewrite):
    result = rewrite(notebook(cell), "a.ipynb")
    assert (commands_of(result), result.findings) == (left, ())
    assert "install it from its clone" in result.text and "pip install mmmigrate" not in result.text


def test_what_was_in_the_clone_is_missed(rewrite):
    cell = f"!pip install mmcv-full\n!{CLONE}\n%cd mmdetection"
    (finding,) = rewrite(notebook(cell, "config = 'configs/a.py'"), "a.ipynb").findings
    assert finding.severity == "error" and finding.message.startswith("cell 2, line 3: ")


def test_the_install_cell_of_a_notebook_for_3x_stays(rewrite):
    assert not rewrite(
        notebook("!mim install mmengine 'mmcv>=2' mmdet", "import mmengine"), "a.ipynb"
    ).changed
