"""`verify` in a real mmdet: what passes, and that each failure names its cause."""

import json
import subprocess
import sys

import pytest
from PIL import Image

from mmmigrate import MigrateError, convert_weights, verify_config
from mmmigrate.cli import main
from tests.runtime import families
from tests.runtime.conftest import TARGET

pytestmark = pytest.mark.mmdet


def the_error(result):
    (error,) = [finding for finding in result.findings if finding.severity == "error"]
    return error


def edit(path, old, new):
    """Returns the line of the change."""
    text = path.read_text()
    path.write_text(text.replace(old, new, 1))
    return text[: text.index(old)].count("\n") + 1


def changed_checkpoint(path, change):
    import torch

    content = torch.load(path)
    content["state_dict"] = dict(change(key, tensor) for key, tensor in content["state_dict"].items())
    torch.save(content, path)


def test_the_command_compares_draws_and_trains(project, cli, shapes_data, tmp_path):
    made = project("mask_rcnn", families.training_config_text("mask_rcnn", shapes_data))
    run = cli(
        "verify", made.config, made.weights, "--expect", made.expected, "--train-steps", 2, "--draw", "out"
    )
    assert run.code == 0, run.err
    assert "all images: 80 of 80 detections equal" in run.out and "mask IoU 1.000" in run.out
    assert "data: train 2 images, val 2 images, test 2 images" in run.out and "step 2: loss" in run.out
    assert Image.open(tmp_path / "out/wide.png.detections.png").width > 2 * 301


def test_with_no_checkpoint_and_no_data_it_predicts_and_downloads_nothing(project, capsys):
    text = families.config_text("retinanet").replace("pretrained=None", "pretrained='no/such/weights.pth'")
    made = project("retinanet", text)
    capsys.readouterr()
    assert main(["verify", str(made.config), "--format", "json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert list(printed["detections"]) == ["drawn.png"]
    assert {finding["code"] for finding in printed["findings"]} == {"not-verified"}
    asked = the_error(verify_config(made.config, config_weights=True))
    assert "no/such/weights.pth" in asked.message


@pytest.mark.parametrize("geometry", ["exact", "legacy"])
@pytest.mark.parametrize(
    ("family", "sliced"), [("cascade_rcnn", False), ("faster_rcnn", False), ("faster_rcnn", True)]
)
def test_keys_renamed_by_hand_with_rows_unmoved(project, family, sliced, geometry):
    made = project(family, geometry=geometry)

    def by_hand(key, tensor):
        return key.replace("bbox_head.", "roi_head.bbox_head."), tensor[
            4:
        ] if sliced and "fc_reg" in key else tensor

    changed_checkpoint(made.weights, by_hand)
    is_refused = sliced or family == "cascade_rcnn"
    if is_refused:
        with pytest.raises(MigrateError, match="renamed by hand"):
            verify_config(made.config, made.weights, expect=made.expected)
    source = "2.28" if is_refused else None
    findings = verify_config(made.config, made.weights, expect=made.expected, source=source).findings
    assert next(finding.code for finding in findings if finding.severity == "error") == "background-first"


@pytest.mark.parametrize("layers", [("fc_cls", "fc_reg"), ("fc_cls",), ("retina_cls",)])
def test_swapped_classes(project, layers, tmp_path):
    made = project("retinanet" if layers == ("retina_cls",) else "faster_rcnn")
    convert_weights(made.weights, tmp_path / "new.pth", config=made.config)

    def swap(key, tensor):
        layer = key.split(".")[-2]
        if layer in layers:
            runs, width = (9 if layer == "retina_cls" else 1), (4 if layer == "fc_reg" else 1)
            rows = tensor.view(runs, len(tensor) // runs // width, -1)
            rows[:, [0, 1]] = rows[:, [1, 0]]
        return key, tensor

    changed_checkpoint(tmp_path / "new.pth", swap)
    error = the_error(verify_config(made.config, tmp_path / "new.pth", expect=made.expected))
    assert error.code == "class-order-differs" and "0 is now 1, 1 is now 0" in error.message


def test_class_names_in_another_order_than_the_checkpoint(project):
    names = json.loads((families.REFERENCE / "retinanet/shapes.json").read_text())["classes"][::-1]
    text = families.config_text("retinanet").replace(
        "type=dataset_type,", f"type=dataset_type, classes={names},"
    )
    made = project("retinanet", text)
    error = the_error(verify_config(made.config, made.weights, expect=made.expected))
    assert (
        error.code == "class-order-differs"
        and "classes" in made.config.read_text().splitlines()[error.line - 1]
    )


@pytest.mark.parametrize("geometry", ["modern", "legacy"])
@pytest.mark.parametrize("family", ["faster_rcnn", "retinanet"])
def test_other_geometry(project, family, geometry):
    made = project(family, geometry=geometry)
    error = the_error(verify_config(made.config, made.weights, expect=made.expected))
    assert error.code == "geometry-differs" and f"has {geometry} geometry" in error.message


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        ("400, 250", "400, 200", "input-differs"),
        ("max_per_img=60", "max_per_img=50", "detections-differ"),
        ("to_rgb=True", "to_rgb=False", "detections-differ"),
    ],
)
def test_other_settings(project, old, new, code):
    made = project("retinanet", families.config_text("retinanet").replace(old, new))
    assert the_error(verify_config(made.config, made.weights, expect=made.expected)).code == code


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("type='FPN'", "type='FNP'", "FNP is not in the"),
        ("of='MaskRCNN'", "of='MaskRNN'", "MaskRNN is not in the"),
        ("num_convs=2", "num_convolutions=2", "num_convolutions"),
        ("depth=18", "depth=19", "invalid depth"),
        ("type='LoadAnnotations'", "type='LoadNotes'", "LoadNotes"),
        ("'mmmigrate.exact'", "'mmmigrate.exact', 'my_heads'", "my_heads"),
    ],
)
def test_a_failure_names_its_line(project, old, new, said):
    made = project("mask_rcnn")
    line = edit(made.config, old, new)
    error = the_error(verify_config(made.config))
    assert (error.code, error.file, error.line) == ("fails-in-mmdet", str(made.config), line)
    assert said in error.message


@pytest.mark.parametrize(
    ("old", "new", "at"),
    [
        ("in_channels=[64,", "in_channels=[60,", "'FPN'"),
        ("mask_thr_binary=0.5", "mask_thr=0.5", "rcnn=dict("),
    ],
)
def test_a_failure_in_prediction_names_the_part(project, old, new, at):
    made = project("mask_rcnn")
    edit(made.config, old, new)
    error = the_error(verify_config(made.config))
    assert "cannot predict" in error.message
    assert at in made.config.read_text().splitlines()[error.line - 1]


def test_training_needs_data_and_finite_losses(project, shapes_data):
    made = project("retinanet")
    error = the_error(verify_config(made.config, made.weights, train_steps=1))
    assert (
        error.code == "not-verified" and "train.json" in made.config.read_text().splitlines()[error.line - 1]
    )
    made = project("retinanet", families.training_config_text("retinanet", shapes_data))
    line = edit(made.config, "lr=0.0025", "lr=1e30")
    error = the_error(verify_config(made.config, made.weights, train_steps=4))
    assert (error.code, error.line) == ("loss-not-finite", line)


def test_an_old_config_another_models_weights_and_a_broken_image(project, tmp_path):
    other = project("retinanet").weights.rename(tmp_path / "other.pth")
    made = project("fcos")
    assert the_error(verify_config(made.old)).code == "not-migrated"
    assert the_error(verify_config(made.config, other)).code == "incomplete-checkpoint"
    (tmp_path / "broken.jpg").write_text("no image")
    assert "broken.jpg" in the_error(verify_config(made.config, images=tmp_path / "broken.jpg")).message
    with pytest.raises(MigrateError, match="cannot use the device"):
        verify_config(made.config, device="abacus")


@pytest.mark.skipif(TARGET != "2.28", reason="the recorder is for the old install")
def test_the_recorder_records_on_2_28_what_verify_expects(project, cli, tmp_path):
    made = project("ms_rcnn", geometry="modern")
    convert_weights(made.weights, tmp_path / "new.pth", config=made.config)
    (tmp_path / "record.py").write_text(cli("verify", "--recorder").out)
    images = families.REFERENCE / "images"
    subprocess.run([sys.executable, "record.py", made.config, "new.pth", images], cwd=tmp_path, check=True)
    result = verify_config(
        made.config, tmp_path / "new.pth", expect=tmp_path / "expected.json", images=images
    )
    assert [(one.equal, one.mask_iou) for one in result.differences.values()] == [(40, 1.0)] * 2


def test_config_weights_that_do_not_fit_are_reported(project, tmp_path):
    import torch

    torch.save({"stem.weight": torch.zeros(1)}, tmp_path / "backbone.pth")
    text = families.config_text("fcos").replace("pretrained=None", f"pretrained='{tmp_path}/backbone.pth'")
    made = project("fcos", text)
    command = [sys.executable, "-m", "mmmigrate", "verify", made.config, "--config-weights"]
    said = subprocess.run(command, capture_output=True, text=True).stderr
    assert "warning[loader-warns]" in said and "stem.weight" in said


def test_a_custom_import_that_fails_shows_its_own_error(project, tmp_path, monkeypatch):
    (tmp_path / "fork_heads.py").write_text("from mmdet import long_gone\n")
    monkeypatch.syspath_prepend(tmp_path)
    made = project("retinanet")
    line = edit(made.config, "imports=['mmmigrate.exact'", "imports=['fork_heads', 'mmmigrate.exact'")
    error = the_error(verify_config(made.config))
    assert "cannot import name 'long_gone'" in error.message
    assert error.line in (line - 1, line)


def test_a_checkpoint_for_other_classes_is_led_to_a_trial_of_fine_tuning(project, shapes_data, cli):
    made = project("retinanet", families.training_config_text("retinanet", shapes_data))
    changed_checkpoint(made.weights, lambda key, tensor: (key, tensor[:9] if "retina_cls" in key else tensor))
    assert "--config-weights" in the_error(verify_config(made.config, made.weights, train_steps=1)).fix
    made.config.write_text(made.config.read_text() + f"load_from = {str(made.weights)!r}\n")
    # In a process of its own: in this one, another test may have imported the hook.
    result = cli("verify", made.config, "--config-weights", "--train-steps", 1, "--format", "json").json
    assert len(result["losses"]) == 1
    assert {finding["code"] for finding in result["findings"]} == {"loader-warns"}


@pytest.mark.parametrize("geometry", ["modern", "legacy", "exact"])
def test_1x_weights_in_modern_geometry_are_not_passed_in_silence(project, geometry):
    made = project("retinanet", geometry=geometry)
    codes = {finding.code for finding in verify_config(made.config, made.weights).findings}
    assert ("checkpoint-geometry" in codes) == (geometry == "modern")


def test_a_head_that_asks_the_runner_for_the_epoch_trains(project, shapes_data):
    made = project("retinanet", families.training_config_text("retinanet", shapes_data), geometry="modern")
    tood = """
model['bbox_head'] = dict(
    type='TOODHead', num_classes=80, in_channels=model['neck']['out_channels'], feat_channels=32,
    stacked_convs=1, loss_bbox=dict(type='GIoULoss'),
    anchor_generator=dict(type='AnchorGenerator', ratios=[1.0], scales=[8], strides=[8, 16, 32, 64, 128]))
model['train_cfg'].update(
    initial_epoch=4, initial_assigner=dict(type='ATSSAssigner', topk=9), alpha=1, beta=6,
    assigner=dict(type='TaskAlignedAssigner', topk=13))
"""
    made.config.write_text(made.config.read_text() + tood)
    result = verify_config(made.config, train_steps=1)
    assert len(result.losses) == 1, result.findings


def test_agreeing_with_a_recording_of_nothing_is_no_proof(project, tmp_path):
    made = project("retinanet")
    made.config.write_text(made.config.read_text() + "model['test_cfg']['score_thr'] = 1.0\n")
    (tmp_path / "none.json").write_text(json.dumps({"wide.png": dict(boxes=[], scores=[], labels=[])}))
    images = families.REFERENCE / "images"
    result = verify_config(made.config, made.weights, expect=tmp_path / "none.json", images=images)
    assert result.differences["wide.png"].matches
    assert any("holds no detection" in finding.message for finding in result.findings)
