"""The hook inside real mmdet. Each case is also run without it."""

import functools
import os
import re
import subprocess
import sys

import pytest

from tests.conftest import MMDET_MAJOR
from tests.weights import load_paths as paths
from tests.weights.detectors import HOOK, V1_META, noise, part, save, state_of_1x, under, write_config

pytestmark = pytest.mark.mmdet

INTO_BACKBONE = [paths.pretrained, paths.init_cfg]
INTO_DETECTOR = [paths.load_from, paths.init_cfg_of_detector, paths.init_detector, paths.tools_test]
INTO_DETECTOR += [paths.inferencer] if MMDET_MAJOR == 3 else []
SWIN = """
model['backbone'] = dict(_delete_=True, type='SwinTransformer', embed_dims=4, depths=(1, 1, 1, 1),
                         num_heads=(1, 1, 1, 1), convert_weights={})
"""
PVT = """
model['backbone'] = dict(_delete_=True, type='PyramidVisionTransformerV2', embed_dims=4,
                         num_layers=[1] * 4, num_heads=[1, 2, 4, 8], convert_weights={})
"""
VGG = "model['backbone'] = dict(_delete_=True, type='SSDVGG', depth=11, out_feature_indices=(22,))\n"


def weights_for(config):
    from mmmigrate.runtime.models import build_model

    return noise(build_model(paths.parse(str(config))).state_dict())


def backbone_of(state):
    return under("backbone.", part("backbone.", state))


@pytest.fixture(scope="module")
def state(tmp_path_factory):
    return weights_for(write_config(tmp_path_factory.mktemp("detector")))


@pytest.fixture
def load(fresh, tmp_path):
    def run(path, checkpoint, more=""):
        file = checkpoint if isinstance(checkpoint, str) else save(tmp_path / "given.pth", checkpoint)
        return fresh(paths.run, path, write_config(tmp_path, more), file)

    return run


@pytest.fixture
def needs_hook(load):
    """Checks that the detector gets `expected` with the hook, and only with it."""

    def check(path, checkpoint, expected, more=""):
        hooked = load(path, checkpoint, more + HOOK)
        assert (hooked.error, hooked.differs_from(expected)) == ("", [])
        assert "unexpected key in source" not in hooked.log
        assert hooked.log.count(" tensors load") == 1
        assert load(path, checkpoint, more).differs_from(expected)
        return hooked.log

    return check


@pytest.mark.parametrize("path", INTO_BACKBONE)
def test_a_whole_detector_gives_a_backbone_its_weights(needs_hook, state, path):
    assert "strip `backbone.`" in needs_hook(path, dict(state_dict=state), backbone_of(state))


@pytest.mark.parametrize("path", INTO_DETECTOR)
def test_a_bare_backbone_goes_into_a_detector_that_is_to_be_trained(needs_hook, load, state, path):
    more = ""
    if path not in (paths.load_from, paths.init_cfg_of_detector):
        error = load(path, part("backbone.", state), HOOK).error
        assert "would detect with random weights" in error and "allow_unfit=True" in error
        more = "mmmigrate_hook = dict(allow_unfit=True)\n"
    log = needs_hook(path, part("backbone.", state), backbone_of(state), more)
    assert "add `backbone.`" in log and "not in the checkpoint: " in log


@pytest.mark.parametrize("path", [*INTO_DETECTOR, paths.resume])
def test_stacked_prefixes_come_off_a_detector(needs_hook, state, path):
    checkpoint = dict(meta=dict(epoch=1, iter=2), model=under("module._orig_mod.model.", state))
    needs_hook(path, checkpoint, state)


@pytest.mark.parametrize("path", [*INTO_BACKBONE, paths.init_cfg_with_prefix])
def test_stacked_prefixes_come_off_a_backbone(needs_hook, state, path):
    query, key = backbone_of(state), noise(backbone_of(state), seed=1)
    both = {**under("module.encoder_k.", key), **under("module.encoder_q.", query)}
    needs_hook(path, dict(state_dict=both), query)


@pytest.mark.parametrize("path", [*INTO_DETECTOR, paths.resume])
def test_a_1x_detector_is_converted(needs_hook, state, path):
    assert "background moved last" in needs_hook(
        path, dict(meta=V1_META, state_dict=state_of_1x(state)), state
    )


@pytest.mark.parametrize("path", INTO_BACKBONE)
def test_a_1x_detector_gives_a_backbone_its_weights(needs_hook, state, path):
    needs_hook(path, dict(meta=V1_META, state_dict=state_of_1x(state)), backbone_of(state))


def test_a_head_takes_its_part_of_a_1x_detector(needs_hook, state, tmp_path):
    file = save(tmp_path / "old.pth", dict(meta=V1_META, state_dict=state_of_1x(state)))
    more = (
        f"model['roi_head']['init_cfg'] = dict(type='Pretrained', checkpoint={file!r}, prefix='roi_head')\n"
    )
    needs_hook(paths.as_configured, file, under("roi_head.", part("roi_head.", state)), more)


@pytest.mark.mmdet(3)
def test_the_moving_average_is_converted_once_too(needs_hook, state):
    checkpoint = dict(meta=V1_META, state_dict=state_of_1x(state))
    for path in (paths.moving_average, paths.load_from):
        needs_hook(path, checkpoint, state, "custom_hooks = [dict(type='EMAHook')]\n")


@pytest.mark.parametrize(
    ("backbone", "prefix"),
    [
        (SWIN.format(True), "backbone."),
        (SWIN.format(False), "module.model.backbone."),
        (PVT.format(True), "backbone."),
        (PVT.format(False), "module.backbone."),
        (VGG, "backbone."),
    ],
    ids=["swin-converting", "swin-stacked", "pvt-converting", "pvt-stacked", "vgg"],
)
def test_backbones_with_their_own_loaders(needs_hook, tmp_path, backbone, prefix):
    expected = backbone_of(weights_for(write_config(tmp_path, backbone)))
    needs_hook(
        paths.init_cfg, dict(state_dict=under(prefix, part("backbone.", expected))), expected, backbone
    )


@pytest.mark.parametrize(
    ("backbone", "path"),
    [(SWIN, paths.init_cfg), (SWIN, paths.pretrained), (PVT, paths.pretrained)],
    ids=["swin-init_cfg", "swin-pretrained", "pvt-pretrained"],
)
def test_those_backbones_take_their_own_bare_keys(load, tmp_path, backbone, path):
    more = backbone.format(False)
    expected = backbone_of(weights_for(write_config(tmp_path, more)))
    assert load(path, part("backbone.", expected), more + HOOK).differs_from(expected) == []
    assert load(path, part("backbone.", expected), more).differs_from(expected)


def test_swin_in_its_authors_layout_loads_as_before_and_under_a_prefix(load, tmp_path):
    swin = SWIN.format(True)
    ours = part("backbone.", weights_for(write_config(tmp_path, swin)))
    names = dict(stages="layers", projection="proj")
    names.update({"w_msa.": "", "ffn.layers.0.0": "mlp.fc1", "ffn.layers.1": "mlp.fc2"})
    theirs = {functools.reduce(lambda k, n: k.replace(*n), names.items(), key): ours[key] for key in ours}
    stock = load(paths.init_cfg, dict(model=theirs), swin).state
    assert (stock["backbone.norm0.bias"] == ours["norm0.bias"].numpy()).all()
    for checkpoint in (dict(model=theirs), dict(state_dict=under("module.backbone.", theirs))):
        hooked = load(paths.init_cfg, checkpoint, swin + HOOK).state
        assert all((hooked[key] == stock[key]).all() for key in under("backbone.", ours))


def test_real_weights_load_from_inside_a_detector_and_from_safetensors(needs_hook, load):
    pytest.importorskip("huggingface_hub")
    safetensors = pytest.importorskip("safetensors.torch")
    # The one download that the tests make. With -E, Python leaves out the set-up that refuses the network.
    get = (
        "import huggingface_hub as h; print(h.hf_hub_download('timm/resnet18.a1_in1k', 'model.safetensors'))"
    )
    download = subprocess.run([sys.executable, "-E", "-c", get], capture_output=True, text=True)
    if download.returncode:
        pytest.skip(f"cannot download the weights: {download.stderr[-200:]}")
    file = download.stdout.strip()
    real = {key: value for key, value in safetensors.load_file(file).items() if not key.startswith("fc.")}
    expected = under("backbone.", real)
    wide = "model['backbone']['base_channels'] = 64\n"
    needs_hook(paths.pretrained, dict(state_dict=under("module.", expected)), expected, wide)
    needs_hook(
        paths.init_detector, os.fspath(file), expected, f"{wide}mmmigrate_hook = dict(allow_unfit=True)\n"
    )


@pytest.mark.parametrize("path", [paths.load_from, paths.init_detector, paths.init_cfg_with_prefix])
def test_a_checkpoint_that_fits_loads_as_it_is(load, state, path):
    loaded = load(path, dict(state_dict=state), HOOK)
    assert loaded.differs_from(backbone_of(state) if path is paths.init_cfg_with_prefix else state) == []
    assert "mmmigrate:" not in loaded.log


def test_another_class_count_is_normal_unless_strict(load, state):
    checkpoint = dict(meta=V1_META, state_dict=state_of_1x(state))
    more = HOOK + "model['roi_head']['bbox_head']['num_classes'] = 4\n"
    loaded = load(paths.init_detector, checkpoint, more)
    assert {key.split(".")[2] for key in loaded.differs_from(state)} == {"fc_cls", "fc_reg"}
    assert "normal when fine-tuning" in loaded.log and "size mismatch" not in loaded.log
    strict = load(paths.init_detector, checkpoint, more + "mmmigrate_hook = dict(strict=True)")
    assert "incomplete-checkpoint" in strict.error and "roi_head.bbox_head.fc_cls" in strict.error


@pytest.mark.parametrize("path", [paths.pretrained, paths.load_from])
def test_it_stops_when_nothing_fits(load, state, path):
    other = {f"encoder.block{n}.kernel": value for n, value in enumerate(state.values())}
    assert "nothing-fits" in load(path, other, HOOK).error
    assert not load(path, other).error
    assert not load(path, other, HOOK + "mmmigrate_hook = dict(allow_unfit=True)").error


@pytest.mark.parametrize("fault", ["half a backbone", "a renamed neck", "only heads"])
def test_it_stops_when_a_part_is_mostly_unloaded(load, state, fault):
    given = {
        "half a backbone": {k: v for k, v in state.items() if not re.match(r"backbone\.layer[234]", k)},
        "a renamed neck": {k.replace("neck.", "top.x_"): v for k, v in state.items()},
        "only heads": {k: v for k, v in state.items() if not k.startswith("backbone.")},
    }[fault]
    assert "mostly-unloaded" in load(paths.init_detector, given, HOOK).error
    assert load(paths.init_detector, given, HOOK + "mmmigrate_hook = dict(allow_unfit=True)\n").error == ""


def test_two_equal_backbones_stop_it_until_a_rule_chooses(load, state):
    ours = part("backbone.", state)
    both = {**under("left.", noise(ours, seed=1)), **under("right.", ours)}
    assert "ambiguous-keys" in load(paths.pretrained, both, HOOK).error
    chosen = load(paths.pretrained, both, HOOK + "mmmigrate_hook = dict(rename=[('^right[.]', '')])")
    assert chosen.differs_from(backbone_of(state)) == []


def test_a_prefix_that_is_absent_is_not_replaced_by_another(load, state):
    path = functools.partial(paths.init_cfg, prefix="teacher.backbone")
    assert "`teacher.backbone.` is not in" in load(path, under("student.", state), HOOK).error


def strictly_by_option(config, checkpoint):
    return paths.tools_test(config, checkpoint, "--cfg-options", "mmmigrate_hook.strict=True")


def strictly_by_code(config, checkpoint):
    import mmmigrate.hook

    mmmigrate.hook.configure(strict=True)
    return paths.init_detector(config, checkpoint)


@pytest.mark.parametrize(("path", "more"), [(strictly_by_option, HOOK), (strictly_by_code, "")])
def test_options_come_from_the_command_line_or_from_code(load, state, path, more):
    assert "incomplete-checkpoint" in load(path, backbone_of(state), more).error


def test_a_misspelt_option_is_an_error(load, state):
    assert (
        "no option `strikt`"
        in load(paths.init_detector, state, HOOK + "mmmigrate_hook = dict(strikt=1)").error
    )


def test_a_web_page_is_called_one(load, tmp_path):
    (tmp_path / "page.pth").write_text("<!DOCTYPE html><title>Sign in</title>")
    assert "an HTML page" in load(paths.pretrained, str(tmp_path / "page.pth"), HOOK).error


def _load_on_rank(rank, folder, config, checkpoint):
    import torch

    torch.distributed.init_process_group("gloo", f"file://{folder}/group", rank=rank, world_size=2)
    loaded = paths.run(paths.init_detector, config, checkpoint)
    torch.distributed.barrier()
    return loaded


def test_only_rank_0_logs(fresh, state, tmp_path):
    from concurrent.futures import ThreadPoolExecutor

    arguments = tmp_path, write_config(tmp_path, HOOK), save(tmp_path / "given.pth", under("model.", state))
    with ThreadPoolExecutor(2) as pool:
        ranks = list(pool.map(lambda rank: fresh(_load_on_rank, rank, *arguments), range(2)))
    assert [loaded.differs_from(state) for loaded in ranks] == [[], []]
    assert ["mmmigrate:" in loaded.log for loaded in ranks] == [True, False]
