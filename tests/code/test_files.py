"""Names, notebooks, shell commands, and the command itself."""

import json
import re
from pathlib import Path

import pytest

from mmmigrate import MigrateError, migrate_code, migrate_config

INFERENCE = """import mmcv
from mmdet.apis import inference_detector, init_detector  # Two of them.

model = init_detector('base.py', 'old.pth', 'cpu')
result = inference_detector(model, 'é.png')
print(model.CLASSES, mmcv.load('a.json'), mmcv.imread('é.png'))
model.show_result('é.png', result, out_file='out.png')
"""


def notebook(*sources):
    output = dict(output_type="stream", name="stdout", text=["kept\n"])
    cells = [dict(cell_type="markdown", metadata={}, source=["Uses `cfg.data.train`."])]
    for source in sources:
        code = dict(execution_count=3, metadata={"id": "x"}, outputs=[output], source=source.splitlines(True))
        cells.append(dict(cell_type="code", **code))
    return json.dumps(dict(cells=cells, metadata={"colab": {}}, nbformat=4, nbformat_minor=0), indent=1)


def test_calls_get_their_successors(rewrite):
    result = rewrite(INFERENCE)
    assert result.findings == ()
    assert "detect_by_class as inference_detector, load_model as init_detector" in result.text
    assert result.text.endswith(INFERENCE.partition("\n\n")[2].replace("mmcv.load", "mmengine.fileio.load"))
    assert "# Two of them." in result.text


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_windows_gives_the_same(encoding, rewrite):
    saved = rewrite(INFERENCE.replace("\n", "\r\n").encode(encoding))
    assert saved.text == rewrite(INFERENCE).text.replace("\n", "\r\n")


def test_a_script_for_3x_is_left_alone(rewrite):
    text = "from mmdet.apis import inference_detector\nprint(inference_detector(m, 'a').pred_instances)\n"
    assert not rewrite(text).changed


@pytest.mark.parametrize(
    "text",
    [
        "from mmdet.core import bbox2result\nbbox2result(1)",
        "from mmcv.runner import build_runner\nbuild_runner(1)",
        "import mmdet\nmmdet.apis.multi_gpu_test(1)",
        "import mmdet\nresult = model(return_loss=False, **batch)",
        "import mmdet\ndataset.format_results(results)",
        "from mmdet.datasets import CocoDataset\nCocoDataset.CLASSES = ('a',)",
        "import os\nfrom mmdet.apis import *",
        "import mmcv\nload = getattr(mmcv, 'load')",
        "from mmdet.datasets import builder\nbuilder.worker_init_fn(1)",
        "from mmdet.apis import init_detector\ndef run(net, x):\n    return net(x)\n"
        "run(init_detector('base.py').eval(), 1); init_detector('base.py')(1)",
        "from mmdet.apis import init_detector\nimport mine\nmine.run(init_detector('base.py'))",
        "from mmdet.datasets import build_dataset\none = dict(type='CocoDataset')\nbuild_dataset(one)",
        "from mmdet.datasets import CocoDataset\nCocoDataset('a.json', [])",
        "import os, mmdet\nos.system('python tools/train.py a.py --cfg-options optimizer.lr=1')",
        "from mmdet.datasets import PIPELINES\n@PIPELINES.register_module()\nclass Mine: pass",
    ],
)
def test_what_has_no_successor_gets_an_error_at_its_line(text, rewrite):
    result = rewrite(f"{text}\n")
    assert text.count("\n") + 1 in [one.line for one in result.findings if one.severity == "error"]
    compile(result.text, "new.py", "exec")


def test_a_notebook_keeps_all_but_its_code(rewrite):
    cells = [
        "!pip install numpy\n%matplotlib inline\nfrom mmcv import Config",
        "%%time\ncfg = Config.fromfile('base.py')\nfiles = !ls\nif files:\n    !echo {files}\n"
        "cfg.optimizer.lr = 1.0",
        "!python tools/train.py base.py \\\n    --cfg-options runner.max_epochs=3",
        "%%html\n<b>cfgs</b>",
        "model.forward_dummy(x)\n",
    ]
    old = notebook(*cells)
    result = rewrite(old, "train.ipynb")
    new, old = json.loads(result.text), json.loads(old)
    sources = ["".join(cell.pop("source")) for cell in new["cells"]]
    assert sources[:5] == [
        "Uses `cfg.data.train`.",
        cells[0].replace("mmcv", "mmengine"),
        cells[1].replace("cfg.optimizer", "cfg.optim_wrapper.optimizer"),
        cells[2].replace("runner.", "train_cfg."),
        cells[3],
    ]
    assert new["cells"] == [{k: v for k, v in cell.items() if k != "source"} for cell in old["cells"]]
    (finding,) = result.findings
    assert finding.message.startswith("cell 6, line 1: ")
    assert "forward_dummy" in Path("train.ipynb").read_text().splitlines()[finding.line - 1]
    assert not rewrite(result.text, "train.ipynb").changed


def test_what_a_magic_runs_is_migrated_too(rewrite):
    cells = ["from mmcv import Config\ncfg = Config.fromfile('base.py')", "%time cfg.data.val.ann_file = 'a'"]
    result = rewrite(notebook(*cells, "!ls {cfg.data.val.img_prefix}"), "a.ipynb")
    assert "%time cfg.val_dataloader.dataset.ann_file = 'a'; cfg.val_evaluator.ann_file = 'a'" in result.text
    assert [one.message[:15] for one in result.findings] == ["cell 4, line 1:"]


def test_a_todo_is_an_error_until_it_is_deleted(rewrite):
    marked = rewrite("import mmdet\nmodel.forward_dummy(x)\n").text
    assert [(one.severity, one.line) for one in rewrite(marked).findings] == [("error", 3)]
    assert rewrite(re.sub(".*TODO.*", "", marked)).findings == ()


def test_onnx_export_is_sent_to_mmdeploy(rewrite):
    text = "import torch\nfrom mmdet.core.export import build_model_from_cfg as load\n"
    findings = rewrite(f"{text}net = load(1, 2)\ntorch.onnx.export(net)\n").findings
    assert [(one.line, "MMDeploy" in one.fix) for one in findings] == [(3, True), (4, True)]


def test_the_rank_is_taken_in_both_spellings(rewrite):
    text = "import argparse, mmcv\nparser = argparse.ArgumentParser()\nparser.add_argument('--local_rank')\n"
    exec(rewrite(text).text.replace(", mmcv", ""), scope := {})
    assert [scope["parser"].parse_args([f"--local{c}rank=1"]).local_rank for c in "-_"] == ["1", "1"]


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("a.py", "import mmdet\nx = (\n", "a.py:2"),
        ("a.ipynb", "{\n]", "a.ipynb:2"),
        ("a.py", "model = dict()\n", "config"),
    ],
)
def test_bad_input_is_refused_with_its_cause(name, text, said, rewrite):
    with pytest.raises(MigrateError, match=said):
        rewrite(text, name)


def test_the_command_checks_writes_and_never_runs_the_script(cli, tmp_path):
    script = tmp_path / "run.py"
    script.write_text(f"open('ran', 'w')\n{INFERENCE}", encoding="utf-8")
    assert cli("code", "run.py", "--check").code == 1
    assert "+from mmmigrate.scripting import detect_by_class" in cli("code", "run.py", "--diff").out
    assert cli("code", "run.py", "-o", "run.py").code == 2
    assert cli("code", "run.py", "--in-place", "--format", "json").json["files"][0]["changed"]
    assert not migrate_code(script).files[0].changed
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(("name", "text"), [("run.py", INFERENCE), ("run.ipynb", notebook(INFERENCE))])
def test_config_points_to_code(name, text, tmp_path):
    (tmp_path / name).write_text(text, encoding="utf-8")
    with pytest.raises(MigrateError, match="mmmigrate code"):
        migrate_config(tmp_path / name)
