"""`weights convert`, judged by torch and by stock mmdet."""

import gzip
import json
import runpy
from pathlib import Path

import pytest

from mmmigrate import MigrateError, convert_weights, explain_weights
from mmmigrate.rules.run import migrate_tree
from mmmigrate.runtime.models import build_model, describe_model, installed_release, load_weights
from mmmigrate.source.read.config import read_config
from mmmigrate.source.tree import plain
from mmmigrate.weights import tensors
from mmmigrate.weights.match import match
from mmmigrate.weights.state import StateInfo
from tests.conftest import MMDET_MAJOR, ON_FORK, TARGET
from tests.weights import load_paths as paths
from tests.weights.detectors import HOOK, V1_META, noise, part, save, state_of_1x, stock_configs, write_config

pytestmark = pytest.mark.mmdet
REFERENCE = Path(__file__).parent.parent / "reference_1x"
FAMILIES = sorted(path.parent.name for path in REFERENCE.glob("*/shapes.json"))


@pytest.fixture(scope="module")
def state(tmp_path_factory):
    return noise(
        build_model(paths.parse(str(write_config(tmp_path_factory.mktemp("detector"))))).state_dict()
    )


def assert_same(one, other):
    assert list(one) == list(other)
    assert [key for key in one if one[key].dtype != other[key].dtype or not one[key].equal(other[key])] == []


def strictly(config, checkpoint):
    if MMDET_MAJOR == 2:
        from mmcv.runner import load_checkpoint
    else:
        from mmengine.runner import load_checkpoint
    model = build_model(config)
    load_checkpoint(model, checkpoint, strict=True)
    return model


def strictly_with_hook(config, checkpoint):
    import mmmigrate.hook  # noqa: F401

    return strictly(config, checkpoint)


@pytest.mark.parametrize("family", FAMILIES)
def test_each_1x_family_loads_strictly_converted_and_through_the_hook(fresh, tmp_path, family):
    import torch

    config, new = REFERENCE / family / "config.py", str(tmp_path / "new.pth")
    old = save(
        tmp_path / "old.pth", runpy.run_path(str(REFERENCE / "weights.py"))["checkpoint"](config.parent)
    )
    report = convert_weights(old, new, to=TARGET)
    assert (report.findings, report.unexpected) == ((), ())
    converted = torch.load(new)["state_dict"]
    if family == "cascade_rcnn_per_class":  # Its exact model keeps the background's rows, as the last ones.
        for key, rows in torch.load(old)["state_dict"].items():
            if ".fc_reg." in key and not key.startswith("bbox_head.2."):
                converted[f"roi_head.{key}"] = torch.cat([converted[f"roi_head.{key}"], rows[:4]])
    again = [(strictly_with_hook, new)] if family in ("faster_rcnn_softmax_rpn", "ssd300") else []
    for path, file in [(strictly, new), (strictly_with_hook, old), *again]:
        loaded = fresh(paths.run, path, config, file)
        assert (loaded.error, loaded.differs_from(converted)) == ("", [])


def stock_model(config):
    """Cascades with a shared head ended with 1.x. For their keys, it is built apart and put in."""
    settings = plain(migrate_tree(read_config(config), target=installed_release()).config)
    roi_head = settings["model"].get("roi_head", {})
    if roi_head.get("type") != "CascadeRoIHead" or not roi_head.get("shared_head"):
        return build_model(settings)
    from mmdet.models import ResLayer

    arguments = {key: value for key, value in roi_head.pop("shared_head").items() if key != "type"}
    model = build_model(settings)
    model.roi_head.shared_head = ResLayer(**arguments)
    return model


@pytest.mark.sweep
def test_each_stock_1x_table_maps_onto_its_migrated_config(corpus, monkeypatch):
    import torch

    stock = json.loads(gzip.decompress((REFERENCE / "stock-shapes.json.gz").read_bytes()))
    [root] = (corpus / "stock-1.0").iterdir()
    for name in ("kaiming_uniform_", "kaiming_normal_"):
        monkeypatch.setattr(torch.nn.init, name, lambda tensor, *_, **__: tensor)
    left = {}
    for name, table in stock["configs"].items():
        source = StateInfo({key: tuple(shape) for key, shape in stock["tables"][table].items()})
        plan = match(source, describe_model(stock_model(root / name))[0])
        left[name] = [*plan.missing, *plan.unexpected, *plan.misfits, *plan.findings]
    assert len(left) == 137
    assert {name: keys for name, keys in left.items() if keys} == {}


@pytest.mark.skipif(ON_FORK, reason="there `meta` is saved in built-in types")
@pytest.mark.parametrize("with_config", [True, False])
def test_a_1x_file_is_converted_once_and_keeps_its_meta(cli, state, tmp_path, with_config):
    import numpy
    import torch

    meta = dict(V1_META, best=numpy.float32(0.5), counts=numpy.arange(3), seen={1, 2}, gpus=range(2))
    save(tmp_path / "0.pth", dict(meta=meta, state_dict=state_of_1x(state), optimizer=dict(state={})))
    options = dict(config=write_config(tmp_path)) if with_config else {}
    first = convert_weights(tmp_path / "0.pth", tmp_path / "1.pth", **options)
    assert [finding.code for finding in first.findings] == ["training-state-dropped"]
    assert convert_weights(tmp_path / "1.pth", tmp_path / "2.pth", **options).rules == {}
    result = torch.load(tmp_path / "2.pth")
    assert_same(result["state_dict"], state)
    assert set(result) == {"meta", "state_dict"}
    assert repr({key: result["meta"][key] for key in meta}) == repr(meta)


def test_the_command_says_what_it_wrote_and_what_that_lacks(cli, state, tmp_path):
    import torch

    save(tmp_path / "bare.pth", part("backbone.", state))
    run = cli("weights", "convert", "bare.pth", "-o", "new.pth", "--config", write_config(tmp_path))
    assert run.code == 1 and "wrote new.pth" in run.out and "incomplete-checkpoint" in run.err
    assert_same(part("backbone.", torch.load(tmp_path / "new.pth")["state_dict"]), part("backbone.", state))


def test_nothing_is_written_over_the_input_or_when_nothing_fits(state, tmp_path):
    file = save(tmp_path / "other.pth", {"encoder.kernel": state["backbone.conv1.weight"][0]})
    with pytest.raises(MigrateError, match="overwrites-input"):
        convert_weights(file, file)
    with pytest.raises(MigrateError, match="nothing-fits"):
        convert_weights(file, tmp_path / "new.pth", config=write_config(tmp_path))
    assert not (tmp_path / "new.pth").exists()


def test_load_weights_gives_every_tensor_or_refuses(state, tmp_path):
    model = build_model(write_config(tmp_path))
    load_weights(model, save(tmp_path / "old.pth", state_of_1x(state)))
    assert_same(model.state_dict(), state)
    with pytest.raises(MigrateError, match="incomplete-checkpoint"):
        load_weights(model, save(tmp_path / "bare.pth", part("backbone.", state)))


@pytest.mark.parametrize("zipped", [True, False])
def test_tensors_are_read_as_torch_reads_them(tmp_path, zipped):
    import torch

    grid = torch.arange(24.0).reshape(4, 6)
    content = {str(kind): grid.to(kind) for kind in (torch.half, torch.bfloat16, torch.int64, torch.bool)}
    content.update(view=grid.t()[1:, ::2], scalar=grid[1, 1], empty=grid[:0], wide=grid[0].expand(3, 6))
    content.update(parameter=torch.nn.Parameter(grid))
    torch.save(content, tmp_path / "all.pth", _use_new_zipfile_serialization=zipped)
    assert_same(tensors.load(tmp_path / "all.pth"), content)


def test_an_exact_cascade_gets_its_background_boxes_from_the_old_file_or_the_converted_one(tmp_path):
    import torch

    old = runpy.run_path(str(REFERENCE / "weights.py"))["checkpoint"](REFERENCE / "cascade_rcnn_per_class")
    convert_weights(save(tmp_path / "old.pth", old), tmp_path / "stock.pth")
    stock = torch.load(tmp_path / "stock.pth")["state_dict"]
    exact = dict(stock)
    for key, tensor in old["state_dict"].items():
        if ".fc_reg." in key and not key.startswith("bbox_head.2."):
            exact[f"roi_head.{key}"] = torch.cat([tensor[4:], tensor[:4]])
    save(tmp_path / "exact.pth", exact)

    def converted(name, against):
        report = convert_weights(tmp_path / name, tmp_path / "new.pth", against=tmp_path / against)
        return torch.load(tmp_path / "new.pth")["state_dict"], [finding.code for finding in report.findings]

    for name in ("old.pth", "stock.pth"):
        assert_same(converted(name, "exact.pth")[0], exact)
    assert_same(converted("exact.pth", "stock.pth")[0], stock)
    padded, codes = converted(save(tmp_path / "bare.pth", stock), "exact.pth")
    assert codes == ["no-background-box"] and not padded["roi_head.bbox_head.0.fc_reg.weight"][-4:].any()


def train_one_epoch(config):
    paths.train(config, None, resume=False, epochs=1)


@pytest.mark.fork
def test_a_checkpoint_of_real_training_still_resumes_after_converting(fresh, tmp_path):
    import torch

    config, new = write_config(tmp_path), str(tmp_path / "new.pth")
    fresh(train_one_epoch, str(config))
    findings = convert_weights(tmp_path / "epoch_1.pth", new, config=config).findings
    assert [finding.code for finding in findings] == ["made-plain"] * ON_FORK
    saved = torch.load(tmp_path / "epoch_1.pth", weights_only=False)
    assert set(torch.load(new)) == set(saved)
    assert fresh(paths.run, paths.resume, config, new).differs_from(saved["state_dict"]) == []
    hooked = fresh(paths.run, paths.resume, write_config(tmp_path, HOOK), str(tmp_path / "epoch_1.pth"))
    assert hooked.differs_from(saved["state_dict"]) == [] and "mmmigrate:" not in hooked.log


@pytest.mark.parametrize("per_channel", [True, False])
def test_a_quantized_model_converts_back_into_its_fused_float_form(tmp_path, per_channel):
    import torch
    from torch import nn, quantization

    def fused(seed):
        torch.manual_seed(seed)
        block = nn.Sequential(nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU(), nn.Conv2d(8, 8, 3))
        head = [nn.Flatten(), nn.Linear(128, 16), nn.ReLU(), nn.Linear(16, 4, bias=False)]
        model = nn.Sequential(quantization.QuantStub(), block, *head, quantization.DeQuantStub()).eval()
        return quantization.fuse_modules(model, [["1.0", "1.1", "1.2"], ["3", "4"]])

    original, restored, images = fused(0), fused(1), torch.rand(16, 3, 8, 8)
    original.qconfig = (
        quantization.default_per_channel_qconfig if per_channel else quantization.default_qconfig
    )
    observed = quantization.prepare(original)
    observed(images)
    file = save(tmp_path / "int8.pth", quantization.convert(observed).state_dict())
    against = save(tmp_path / "float.pth", restored.state_dict())
    assert explain_weights(file, against=against).unexpected == ()
    assert convert_weights(file, tmp_path / "new.pth", against=against).findings == ()
    restored.load_state_dict(torch.load(tmp_path / "new.pth")["state_dict"], strict=True)
    for back, exact in zip(restored.parameters(), original.parameters()):
        assert (back - exact).abs().max() <= exact.abs().max() / 127
    assert (restored(images) - original(images)).abs().max() < 0.02 * original(images).abs().max()


@pytest.mark.parametrize("name", ["model.onnx", "model.ENGINE", "model.safetensors", "model.caffemodel"])
def test_a_name_that_promises_another_format_is_refused(state, tmp_path, name):
    with pytest.raises(MigrateError, match="in torch's format, not"):
        convert_weights(save(tmp_path / "old.pth", dict(state_dict=state)), tmp_path / name)
    assert not (tmp_path / name).exists()


def ssd_of_1x(bias, **more):
    import torch

    config = (
        "# ssd.py\nmodel = dict(type='SingleStageDetector', bbox_head=dict(type='SSDHead', num_classes=3))\n"
    )
    state = {
        "backbone.extra.0.weight": torch.zeros(4, 4, 1, 1),
        "backbone.l2_norm.weight": torch.zeros(4),
        "bbox_head.cls_convs.0.weight": torch.rand(12, 4, 3, 3),
        "bbox_head.cls_convs.0.bias": torch.tensor(bias),
        "bbox_head.reg_convs.0.weight": torch.zeros(16, 4, 3, 3),
        "bbox_head.reg_convs.0.bias": torch.zeros(16),
    }
    return dict(meta=dict(mmdet_version="1.0.0", config=config), state_dict=state, **more)


@pytest.mark.mmdet(2)
@pytest.mark.parametrize(
    ("bias", "more", "is_zip"),
    [([5.0, -1, -2] * 4, {}, False), ([0.0] * 12, dict(optimizer={}), False), ([0.0] * 12, {}, True)],
    ids=["by the background's bias", "by the order of entries", "by the format"],
)
def test_what_mmdets_own_converter_made_of_an_ssd_is_not_converted_again(tmp_path, bias, more, is_zip):
    import torch

    old, upgraded, new = (str(tmp_path / name) for name in ("old.pth", "upgraded.pth", "new.pth"))
    torch.save(ssd_of_1x(bias, **more), old, _use_new_zipfile_serialization=False)
    tool = runpy.run_path(str(stock_configs().parent / "tools/model_converters/upgrade_model_version.py"))
    tool["convert"](old, upgraded, 3)
    torch.save(torch.load(upgraded), upgraded, _use_new_zipfile_serialization=is_zip)
    with pytest.raises(MigrateError, match="a second time"):
        convert_weights(upgraded, new)
    convert_weights(old, new)
    key = "bbox_head.cls_convs.0.weight"
    assert torch.load(new)["state_dict"][key.replace(".0.", ".0.0.")].equal(
        torch.load(upgraded)["state_dict"][key]
    )


def test_an_ssd_that_cannot_tell_is_converted_once_its_release_is_named(tmp_path):
    old = save(tmp_path / "old.pth", ssd_of_1x([0.0] * 12))
    with pytest.raises(MigrateError, match="add --from 1"):
        convert_weights(old, tmp_path / "new.pth")
    assert convert_weights(old, tmp_path / "new.pth", source="1.0").findings == ()
