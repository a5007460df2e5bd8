"""The commands agree on the facts that they share."""

import json

import pytest

from mmmigrate import MigrateError, explain_weights, migrate_config, verify_config

FCOS = (
    "model = dict(type='FCOS', bbox_head=dict(type='FCOSHead', num_classes=5))\ndata = dict(imgs_per_gpu=2)\n"
)


@pytest.fixture
def softmax_rpn(tmp_path):
    """Its background moved in 2.5, so it shows which release of 2.x is meant."""
    shapes = {
        "rpn_head.rpn_cls.bias": [6],
        "rpn_head.rpn_reg.bias": [12],
        "roi_head.bbox_head.fc_cls.bias": [3],
    }
    (tmp_path / "keys.json").write_text(json.dumps(shapes))
    return tmp_path / "keys.json"


@pytest.mark.parametrize("name", ["2.x", "2", "v2.28.2", "2.28.2+4f2a9c1"])
def test_a_major_version_means_its_last_release(name, softmax_rpn):
    assert "background moved last" in explain_weights(softmax_rpn, source="2.0").summary
    assert explain_weights(softmax_rpn, source=name) == explain_weights(softmax_rpn, source="2.28")


@pytest.mark.parametrize("name", ["2.28banana", "2.29", "4.0", "latest"])
@pytest.mark.parametrize("command", [migrate_config, explain_weights, verify_config])
def test_every_command_refuses_what_is_no_release(command, name, softmax_rpn):
    with pytest.raises(MigrateError, match="names no release"):
        command(softmax_rpn, source=name)


@pytest.mark.parametrize("variable", ["classes", "CLASSES", "class_list", "classnames", "class_name"])
def test_any_list_of_classes_keeps_a_count_from_being_lowered_in_silence(variable, tmp_path):
    (tmp_path / "c.py").write_text(f"{variable} = ['a', 'b', 'c', 'd', 'e']\n{FCOS}")
    assert "num_classes=5" in migrate_config(tmp_path / "c.py").text


@pytest.mark.parametrize("detector", ["YOLACT", "RPN"])
def test_a_model_whose_tensors_were_renamed_gets_the_hook(detector, tmp_path):
    (tmp_path / "c.py").write_text(f"model = dict(type='{detector}')\nload_from = 'absent.pth'\n")
    assert "mmmigrate.hook" not in migrate_config(tmp_path / "c.py", source="2.28").text
    result = migrate_config(tmp_path / "c.py", source="2.28", to="3.3")
    assert "mmmigrate.hook" in result.text
    assert "old-checkpoint" in [finding.code for finding in result.findings]
