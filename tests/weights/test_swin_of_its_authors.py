"""Detectors of the fork of Swin's authors load into mmdet's own Swin."""

import json
import re

import pytest

from mmmigrate import convert_weights, explain_weights

THEIR_NAMES = {
    "stages": "layers",
    r"w_msa\.": "",
    r"ffn\.layers\.0\.0": "mlp.fc1",
    r"ffn\.layers\.1": "mlp.fc2",
    "projection": "proj",
}


def as_theirs(key):
    for pattern, name in THEIR_NAMES.items():
        key = re.sub(pattern, name, key)
    return key


@pytest.mark.mmdet
@pytest.mark.fork
def test_the_tensors_are_those_that_mmdets_converter_gives_for_a_backbone(tmp_path):
    import torch
    from mmdet.models import SwinTransformer
    from mmdet.models.backbones import swin

    stock = SwinTransformer(embed_dims=4, depths=[1] * 4, num_heads=[1] * 4).state_dict()
    theirs = {as_theirs(key): torch.rand(value.shape) for key, value in stock.items()}
    torch.save({f"backbone.{key}": value for key, value in theirs.items()}, tmp_path / "old.pth")
    assert convert_weights(tmp_path / "old.pth", tmp_path / "new.pth").findings == ()
    converted, expected = torch.load(tmp_path / "new.pth")["state_dict"], swin.swin_converter(theirs)
    assert converted.keys() == expected.keys() == {f"backbone.{key}" for key in stock}
    assert [key for key in expected if not converted[key].equal(expected[key])] == []
    assert convert_weights(tmp_path / "new.pth", tmp_path / "again.pth").rules == {}
    assert explain_weights(tmp_path / "old.pth", against=tmp_path / "old.pth").rules == {}


def explained(tmp_path, backbone, **options):
    heads = {f"neck.convs.{n}.weight": [4, 4] for n in range(9)}
    for name, block in (("old", backbone), ("model", "stages.0.blocks.{}.attn.w_msa.qkv")):
        shapes = {f"backbone.{block.format(n)}.weight": [4, 4] for n in range(9)}
        (tmp_path / f"{name}.json").write_text(json.dumps({**shapes, **heads}))
    return explain_weights(tmp_path / "old.json", against=tmp_path / "model.json", **options)


def test_another_backbone_is_an_error_though_the_rest_loads(tmp_path):
    [finding] = explained(tmp_path, "layers.0.blocks.{}.modulation.f").findings
    assert (finding.severity, finding.code) == ("error", "backbone-does-not-fit")
    rename = [re.search(r"--rename '(.*)' '()'", finding.fix).groups()]
    followed = explained(tmp_path, "layers.0.blocks.{}.modulation.f", rename=rename)
    assert [(one.severity, one.code) for one in followed.findings] == [("warning", "missing-keys")]
