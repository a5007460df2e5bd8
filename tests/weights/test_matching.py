"""The matcher, on names and shapes alone."""

import json
from pathlib import Path
from types import SimpleNamespace

import pytest

from mmmigrate import MigrateError, convert_weights, explain_weights
from mmmigrate.knowledge.releases import Release
from mmmigrate.runtime.hook import loading
from mmmigrate.runtime.hook import options as hook_options
from mmmigrate.runtime.hook.reads import Read
from mmmigrate.weights.match import match, upgraded
from mmmigrate.weights.report import findings
from mmmigrate.weights.rows import Rows
from mmmigrate.weights.state import StateInfo
from tests.weights.detectors import V1_META, part, under
from tests.weights.handmade import tensor, zipped

REFERENCE = Path(__file__).parent.parent / "reference_1x"


def shapes(family):
    table = json.loads((REFERENCE / family / "shapes.json").read_text())["shapes"]
    return {key: tuple(shape) for key, shape in table.items()}


def sources(plan):
    return {key: move.source for key, move in plan.moves.items()}


def codes(plan):
    return [finding.code for finding in findings(plan)]


def row_changes(table, meta, **target):
    source = StateInfo(table, meta=meta)
    plan = match(source, StateInfo(upgraded(source, Release(2, 28)).shapes, release=Release(2, 28), **target))
    return {move.source: move.change for move in plan.moves.values() if move.change}, codes(plan)


BACKBONE = part("backbone.", shapes("retinanet"))
PREFIXES = [
    "module.",
    "backbone.",
    "model.",
    "_orig_mod.",
    "encoder_q.",
    "ema_",
    "module.model._orig_mod.net.",
]


@pytest.mark.parametrize("prefix", PREFIXES)
@pytest.mark.parametrize("table", [BACKBONE, dict.fromkeys(BACKBONE)], ids=["shapes", "names"])
def test_a_prefix_is_stripped_or_added(prefix, table):
    bare, prefixed = StateInfo(table), StateInfo(under(prefix, table))
    assert sources(match(prefixed, bare)) == {key: prefix + key for key in table}
    assert sources(match(bare, prefixed)) == {prefix + key: key for key in table}


def test_two_equally_good_prefixes_are_an_error_until_a_rule_chooses():
    both = StateInfo({**under("rgb.", BACKBONE), **under("depth.", BACKBONE)})
    assert (
        codes(match(both, StateInfo(BACKBONE)))
        == codes(match(StateInfo(BACKBONE), both))
        == ["ambiguous-keys"]
    )
    chosen = match(both, StateInfo(BACKBONE), [("^rgb[.]", "")])
    assert sources(chosen) == {key: "rgb." + key for key in BACKBONE}


@pytest.mark.parametrize(
    ("one", "other"),
    [("model.", "backbone."), ("student.", "teacher."), ("backbone.", "backbone_ir."), ("model.", "schema.")],
)
def test_a_familiar_name_does_not_settle_a_tie(one, other):
    both = StateInfo({**under(one, BACKBONE), **under(other, BACKBONE)})
    assert codes(match(both, StateInfo(BACKBONE))) == ["ambiguous-keys"]


def test_shapes_choose_between_prefixes():
    wider = {key: tuple(2 * size for size in shape) for key, shape in BACKBONE.items()}
    plan = match(StateInfo({**under("a.", wider), **under("b.", BACKBONE)}), StateInfo(BACKBONE))
    assert sources(plan)["conv1.weight"] == "b.conv1.weight" and codes(plan) == []
    assert codes(match(StateInfo(wider), StateInfo(BACKBONE))) == ["nothing-fits"]


def test_the_copies_of_an_ema_hook_load_only_when_they_are_alone():
    copies = {"ema_" + key.replace(".", "_"): shape for key, shape in BACKBONE.items()}
    assert sources(match(StateInfo(copies), StateInfo(BACKBONE)))["bn1.bias"] == "ema_bn1_bias"
    plan = match(StateInfo({**copies, **BACKBONE}), StateInfo(BACKBONE))
    assert plan.changes_nothing and not plan.unexpected


def test_batch_counters_are_never_missed():
    without = {key: shape for key, shape in BACKBONE.items() if "num_batches" not in key}
    assert len(without) < len(BACKBONE)
    for plan in (
        match(StateInfo(without), StateInfo(BACKBONE)),
        match(StateInfo(BACKBONE), StateInfo(without)),
    ):
        assert (plan.missing, plan.unexpected) == ([], [])


@pytest.mark.parametrize("meta", [V1_META, {}], ids=["meta", "keys"])
def test_the_background_of_a_two_stage_detector_moves(meta):
    table = shapes("ms_rcnn")
    changes, found = row_changes(table, meta)
    layers = {
        "bbox_head.fc_cls": Rows(group=table["bbox_head.fc_cls.bias"][0]),
        "bbox_head.fc_reg": Rows(drop=4),
        "mask_head.conv_logits": Rows(drop=1),
        "mask_iou_head.fc_mask_iou": Rows(drop=1),
    }
    assert changes == {f"{name}.{leaf}": rows for name, rows in layers.items() for leaf in ("weight", "bias")}
    assert found == []


@pytest.mark.parametrize(("version", "moves"), [("1.0", True), ("2.4.0", True), ("2.5.0", False)])
def test_a_softmax_rpn_is_converted_until_2_5(version, moves):
    table = upgraded(StateInfo(shapes("faster_rcnn_softmax_rpn")), Release(2, 0)).shapes
    table = {**table, **under("rpn_head.", part("rpn_head.", shapes("faster_rcnn_softmax_rpn")))}
    if version == "1.0":
        table = shapes("faster_rcnn_softmax_rpn")
    changes, _ = row_changes(table, dict(mmdet_version=version))
    assert changes.get("rpn_head.rpn_cls.bias") == (Rows(group=2) if moves else None)


@pytest.mark.parametrize("family", ["retinanet", "rpn", "fcos", "ga_retinanet"])
def test_sigmoid_heads_have_no_background_to_move(family):
    assert row_changes(shapes(family), V1_META, softmax=False) == ({}, [])


def test_a_class_count_that_still_holds_the_background_is_a_warning():
    old = StateInfo(shapes("cascade_rcnn"))
    model = {key: old.shapes[key.replace("roi_head.", "")] for key in upgraded(old, Release(2, 28)).shapes}
    model.update({key: (shape[0] + 1, *shape[1:]) for key, shape in model.items() if "fc_cls" in key})
    [finding] = findings(match(old, StateInfo(model)))
    assert finding.severity == "warning" and "num_classes" in finding.fix


def test_the_default_target_says_when_3x_has_other_keys(tmp_path):
    keys = tmp_path / "keys.json"
    keys.write_text(json.dumps(["bbox_head.transformer.level_embeds"]))
    assert [finding.code for finding in explain_weights(keys).findings] == ["other-keys-in-3x"]
    assert list(explain_weights(keys, to="3.3").loaded) == ["level_embed"]


def test_keys_that_only_look_like_1x_are_left_alone():
    head = under("bbox_head.", part("bbox_head.", shapes("cascade_rcnn")))
    custom = {**under("backbone.", BACKBONE), **head}
    for table in (head, custom):
        assert match(StateInfo(table), StateInfo(table, release=Release(2, 28))).changes_nothing
    assert row_changes(custom, dict(mmdet_version="2.20.0")) == ({}, ["unknown-release"])
    assert codes(match(StateInfo(custom, meta=dict(mmdet_version="2.20.0")), StateInfo(custom))) == []
    assert row_changes(custom, {})[0]


def test_the_customary_one_of_two_prefixes_is_taken_with_a_note():
    plan = match(
        StateInfo({**under("encoder_k.", BACKBONE), **under("encoder_q.", BACKBONE)}), StateInfo(BACKBONE)
    )
    assert sources(plan)["conv1.weight"] == "encoder_q.conv1.weight"
    assert [finding.severity for finding in plan.findings if "encoder_k." in finding.message] == ["note"]


def test_an_ssd_without_meta_needs_its_release_named():
    assert row_changes(shapes("ssd300"), {}) == ({}, ["unknown-release"])
    assert codes(match(StateInfo(shapes("ssd300")), StateInfo(part("backbone.", shapes("ssd300"))))) == []
    assert len(row_changes(shapes("ssd300"), V1_META)[0]) == 12
    assert row_changes(shapes("ssd300"), dict(mmdet_version="2.7.0")) == ({}, [])


def test_a_mark_outranks_the_version_and_the_user(tmp_path):
    meta = dict(V1_META, mmmigrate=dict(release="2.5"))
    assert row_changes(shapes("ssd300"), meta) == ({}, [])
    (tmp_path / "new.pth").write_bytes(zipped(dict(meta=meta, state_dict={"w": tensor("0", (1,))})))
    with pytest.raises(MigrateError, match="already converted"):
        explain_weights(tmp_path / "new.pth", source="1.0")


def test_a_quantized_checkpoint_fits_its_fused_float_model():
    leaves = ["weight", "bias", "scale", "zero_point"]
    quantized = [f"{layer}.{leaf}" for layer in ("stem.0", "head") for leaf in leaves]
    quantized += [
        "fc._packed_params.dtype",
        "fc._packed_params._packed_params",
        "quant.scale",
        "quant.zero_point",
    ]
    floats = [f"{layer}.{leaf}" for layer in ("stem.0.0", "head", "fc") for leaf in leaves[:2]]
    plan = match(StateInfo(dict.fromkeys(quantized)), StateInfo(dict.fromkeys(floats)))
    assert (plan.missing, plan.unexpected) == ([], [])
    assert sources(plan)["stem.0.0.bias"] == "stem.0.bias"


@pytest.mark.parametrize(("name", "keys", "loaded"), [("dataparallel", 333, 283), ("retinaface", 236, 112)])
def test_real_failures_are_explained_in_ten_lines(cli, shared, tmp_path, name, keys, loaded):
    lists = [value for value in json.loads((shared / f"seed-cases/{name}_keys.json").read_text()).values()]
    model, checkpoint = sorted(lists[:2], key=len)
    (tmp_path / "model.json").write_text(json.dumps(model))
    (tmp_path / "checkpoint.json").write_text(json.dumps(checkpoint))
    for words in ([shared / f"seed-cases/{name}_keys.json"], ["checkpoint.json", "--against", "model.json"]):
        run = cli("weights", "explain", *words)
        assert run.code == 0 and len((run.out + run.err).splitlines()) <= 10
        assert sum(int(line.split()[0]) for line in run.out.splitlines() if line.startswith(" ")) == keys
        assert f"{loaded} of the model's {loaded} tensors load" in run.out


def test_explain_accounts_for_each_key_in_json_and_escapes_it_in_text(cli, tmp_path):
    checkpoint = {**under("module.", BACKBONE), "module.\x1b[2Jfc.weight": (2, 2)}
    (tmp_path / "checkpoint.json").write_text(json.dumps(checkpoint))
    (tmp_path / "model.json").write_text(json.dumps(list(BACKBONE)))
    words = ["weights", "explain", "checkpoint.json", "--against", "model.json"]
    result = cli(*words, "--format", "json").json
    assert [*result["loaded"].values(), *result["unexpected"]] == list(checkpoint)
    assert "\\x1b[2Jfc" in cli(*words).out


@pytest.mark.parametrize(
    ("layer", "found"),
    [
        ("layer3.6.conv1", ["layers-left-out"]),
        ("layer2.0.conv2.conv_offset", ["layers-left-out"]),
        ("fc", []),
        ("layer5.0.conv1", []),
    ],
)
def test_a_layer_that_is_left_out_of_loaded_blocks_is_a_warning(layer, found):
    larger = under("module.backbone.", {**BACKBONE, f"{layer}.weight": (4, 4)})
    assert codes(match(StateInfo(larger), StateInfo(BACKBONE))) == found


def test_a_norm_that_was_never_fused_is_not_dropped_in_silence():
    plain = dict.fromkeys(["stem.0.weight", "stem.0.bias", "stem.1.weight", "stem.1.running_var"])
    fused = dict.fromkeys(["stem.0.0.weight", "stem.0.0.bias"])
    assert codes(match(StateInfo(plain), StateInfo(fused))) == ["layers-left-out"]


def test_a_key_that_is_renamed_to_nothing_is_left_out(tmp_path):
    (tmp_path / "keys.json").write_text(json.dumps(["conv.weight", "fc.weight", "fc.bias"]))
    report = explain_weights(tmp_path / "keys.json", rename=[("^fc[.].*", "")])
    assert (list(report.loaded), report.unexpected) == (["conv.weight"], ("fc.weight", "fc.bias"))


def test_heads_without_a_background_box_are_never_taken_for_1x(tmp_path):
    head = {"roi_head.bbox_head.fc_cls.weight": (4, 8), "roi_head.bbox_head.fc_reg.weight": (12, 8)}
    (tmp_path / "keys.json").write_text(json.dumps(head))
    with pytest.raises(MigrateError, match="no box for the background"):
        explain_weights(tmp_path / "keys.json", source="1.0")


@pytest.mark.parametrize(
    "copies", [("encoder_q.0.", "encoder_k.0."), ("online_net.0.", "target_net.0."), ("ema_model.",)]
)
def test_a_backbone_is_taken_before_its_known_copies(copies):
    table = {prefix + key: shape for prefix in (*copies, "backbone.") for key, shape in BACKBONE.items()}
    plan = match(StateInfo(table), StateInfo(BACKBONE))
    assert sources(plan)["conv1.weight"] == "backbone.conv1.weight"
    assert [finding.severity for finding in findings(plan)] == ["note"]


def test_the_hooks_source_passes_over_heads_of_2x(monkeypatch):
    monkeypatch.setattr(hook_options, "_from_code", hook_options.HookOptions(source="1.0"))
    head = {"roi_head.bbox_head.fc_cls.weight": (4, 8), "roi_head.bbox_head.fc_reg.weight": (12, 8)}
    state = {key: SimpleNamespace(shape=shape) for key, shape in head.items()}
    assert loading.make_plan(Read(), state, StateInfo(head, release=Release(2, 28))).changes_nothing


def test_torchs_format_is_not_written_under_the_name_of_safetensors(tmp_path):
    (tmp_path / "old.pth").write_bytes(zipped({"w": tensor("0", (1,))}))
    with pytest.raises(MigrateError, match="not safetensors"):
        convert_weights(tmp_path / "old.pth", tmp_path / "new.safetensors")
