import json
import random
import re

import pytest

from mmmigrate import MigrateError, convert_weights, explain_weights
from tests.deploy.caffe.networks import Network, chain
from tests.weights import handmade


def codes(report):
    return [finding.code for finding in report.findings]


def layers(report):
    return {
        key[: -len(".weight")]: place and place[0]
        for key, place in report.pairs.items()
        if key.endswith(".weight")
    }


def test_a_norm_is_split_and_its_counter_is_left_out(explain):
    report = explain(chain(1))
    assert report.pairs == {
        "body.0.conv.weight": ["C0", 0],
        "body.0.bn.weight": ["S0", 0],
        "body.0.bn.bias": ["S0", 1],
        "body.0.bn.running_mean": ["B0", 0],
        "body.0.bn.running_var": ["B0", 1],
    }
    assert report.ignored == ("body.0.bn.num_batches_tracked",)
    assert not report.findings


def test_only_pairings_between_equals_rest_on_order(explain):
    report = explain(chain(2).conv("head", "last", 5))
    assert codes(report) == ["paired-by-order"]
    assert set(report.by_order_alone) == set(report.pairs) - {"last.weight"}


@pytest.mark.parametrize(
    "order",
    [
        ("a", "an", "b", "bn", "downsample.0", "downsample.1"),
        ("a", "b", "downsample.0", "an", "bn", "downsample.1"),
    ],
)
@pytest.mark.parametrize("inputs", [4, 8])
def test_a_shortcut_may_run_first_and_be_defined_last(explain, order, inputs):
    net = Network(inputs).conv("C1", "downsample.0", 8, 1).norm("B1", "S1", "downsample.1")
    net.conv("C2", "a", 8, 3, reads="data").norm("B2", "S2", "an").conv("C3", "b", 8, 1).norm(
        "B3", "S3", "bn"
    )
    report = explain(net.add("sum", "Eltwise", reads=["S1", "S3"]).define(*order))
    assert layers(report) == {
        "a": "C2",
        "an": "S2",
        "b": "C3",
        "bn": "S3",
        "downsample.0": "C1",
        "downsample.1": "S1",
    }


def test_heads_of_one_shape_may_take_turns(explain):
    net = Network(8)
    for n in range(2):
        net.conv(f"conf{n + 1}", f"conf.{n}", 16, reads="data").conv(
            f"loc{n + 1}", f"loc.{n}", 16, reads="data"
        )
    report = explain(net.define("loc", "conf"))
    assert layers(report) == {"loc.0": "loc1", "loc.1": "loc2", "conf.0": "conf1", "conf.1": "conf2"}


def test_names_outrank_order(explain):
    report = explain(
        Network(8).conv("up_a", "module.up.a", 8).conv("up/b", "module.up.b", 8).define("module.up.a")
    )
    assert layers(report) == {"module.up.a": "up_a", "module.up.b": "up/b"}
    assert not report.by_order_alone


def test_names_that_count_from_another_number_are_not_believed(explain):
    net = Network(8)
    for n in range(3):
        net.conv(f"conv{n + 1}", f"conv{n}", 8)
    assert layers(explain(net)) == {"conv0": "conv1", "conv1": "conv2", "conv2": "conv3"}
    net.shapes["conv3.weight"] = net.shapes["conv0.weight"]
    assert layers(explain(net))["conv0"] == "conv1"


def test_an_unused_module_is_told_from_its_equal_by_its_neighbours(explain):
    net = Network(8).conv("L1", "a", 8, 1).conv("L2", "b", 8, 5).conv("L3", "c", 8)
    net.shapes["spare.weight"] = net.shapes["c.weight"]
    report = explain(net.define("a", "spare", "b", "c"))
    assert layers(report) == {"a": "L1", "spare": None, "b": "L2", "c": "L3"}
    assert codes(report) == ["unused-tensors", "paired-by-order"]


def test_layers_that_share_a_param_get_the_same_tensor(explain):
    shared = 'param { name: "w" }'
    net = Network(8).conv("P3", "tower", 8, more=shared).conv("P4", None, 8, more=shared)
    assert explain(net).pairs == {"tower.weight": [["P3", 0], ["P4", 0]]}


def test_bilinear_upsampling_is_left_to_its_filler(explain):
    settings = 'convolution_param { num_output: 8 kernel_size: 4 weight_filler { type: "bilinear" } }'
    assert codes(explain(chain(1).add("up", "Deconvolution", settings))) == ["left-to-filler"]


@pytest.mark.parametrize("wrong", range(4))
def test_a_shape_that_does_not_fit_names_both_layers(explain, wrong):
    net = chain(4)
    net.shapes[f"body.{wrong}.conv.weight"] = [8, 8, 5, 5]
    (finding,) = explain(net).findings
    assert (finding.severity, finding.line) == ("error", 3 + 3 * wrong)
    assert f"`C{wrong}` does not fit `body.{wrong}.conv`" in finding.message
    assert "8x8x3x3" in finding.message and "8x8x5x5" in finding.message


def test_the_inputs_of_a_linear_layer_are_counted_through_pooling(explain):
    net = chain(1).add("pool", "Pooling", "pooling_param { kernel_size: 3 stride: 2 }")
    net.add(
        "ip",
        "InnerProduct",
        "inner_product_param { num_output: 2 }",
        module="fc",
        weight=[2, 8 * 7 * 7],
        bias=[2],
    )
    assert "needs weight 2x512" in explain(net).findings[0].message  # Caffe rounds 7.5 up.


def test_a_bias_on_one_side_only_is_an_error(explain):
    net = chain(1)
    net.shapes["body.0.conv.bias"] = [8]
    assert explain(net).findings[0].fix == "set bias_term: true"


def test_nothing_is_written_when_a_layer_does_not_fit(tmp_path):
    net = chain(2)
    net.shapes["body.1.conv.weight"] = [8, 4, 3, 3]
    _, prototxt = net.save(tmp_path)
    (tmp_path / "a.pth").write_bytes(handmade.zipped(handmade.tensors(net.shapes)))
    before = set(tmp_path.iterdir())
    with pytest.raises(MigrateError, match=r"`C1` does not fit `body\.1\.conv`"):
        convert_weights(
            tmp_path / "a.pth", tmp_path / "a.caffemodel", prototxt=prototxt, save_table=tmp_path / "t"
        )
    assert set(tmp_path.iterdir()) == before


def test_another_eps_is_a_warning(explain):
    net = Network().conv("C", "c", 8).norm("B", "S", "n", "batch_norm_param { eps: 0.001 }")
    assert "eps is 0.001, and torch's default is 1e-05" in explain(net).findings[0].message
    assert not explain(net, eps=0.001).findings
    assert codes(explain(chain(1), eps=0.001)) == ["norm-differs"]


def test_eps_is_read_from_the_config_in_a_checkpoint(tmp_path):
    net = chain(1)
    meta = dict(config="norm_cfg = dict(type='SyncBN', momentum=0.03, eps=0.001)")
    (tmp_path / "a.pth").write_bytes(
        handmade.zipped(dict(meta=meta, state_dict=handmade.tensors(net.shapes)))
    )
    (finding,) = explain_weights(tmp_path / "a.pth", prototxt=net.save(tmp_path)[1]).findings
    assert "the checkpoint's config has 0.001" in finding.message


def test_sorted_keys_are_put_back_in_the_order_of_their_numbers(explain):
    net = chain(12)
    net.shapes = dict(sorted(net.shapes.items()))
    report = explain(net)
    assert all(report.pairs[f"body.{n}.conv.weight"] == [f"C{n}", 0] for n in range(12))
    assert report.findings[0].severity == "warning"


def test_a_saved_table_can_be_edited_and_passed_back(cli, tmp_path):
    chain(2).save(tmp_path)
    explain = ("weights", "explain", "keys.json", "--prototxt", "net.prototxt")
    assert re.search(r"body.0.bn +-> B0 \+ S0 +by order alone", cli(*explain).out)
    assert len(list(tmp_path.iterdir())) == 2
    cli(*explain, "--save-table", "table.json")
    text = (tmp_path / "table.json").read_text()
    (tmp_path / "table.json").write_text(text.replace("C0", "?").replace("C1", "C0").replace("?", "C1"))
    result = cli(*explain, "--table", "table.json", "--format", "json").json
    assert result["pairs"]["body.0.conv.weight"] == ["C1", 0]
    assert result["findings"] == result["by_order_alone"] == []


def test_what_a_table_leaves_out_is_derived(explain, tmp_path):
    (tmp_path / "t.json").write_text('{"body.0.conv.weight": ["C1", 0]}')
    pairs = explain(chain(2), table=tmp_path / "t.json").pairs
    assert (pairs["body.1.conv.weight"], pairs["body.1.bn.weight"]) == (["C0", 0], ["S0", 0])


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ('"body.0.bn.bias": ["S0", 0]', "both body.0.bn.weight and body.0.bn.bias go to S0[0]"),
        ('"body.0.bn.bias": ["S9", 1]', "no such blob"),
        ('"body.0.bn.bias": ["B0", 2]', "no such blob"),
        ('"body.0.bn.bias": ["S0", "1"]', "BLOB NUMBER"),
        ('"body.9.bn.bias": ["S0", 1]', "the checkpoint has no body.9.bn.bias"),
        ('"body.0.bn.bias" ["S0", 1]', "not valid JSON"),
    ],
)
def test_a_wrong_row_is_refused_with_its_line(explain, tmp_path, row, cause):
    (tmp_path / "t.json").write_text(f'{{\n"body.0.bn.weight": ["S0", 0],\n{row}\n}}')
    with pytest.raises(MigrateError) as refusal:
        explain(chain(1), table=tmp_path / "t.json")
    assert cause in refusal.value.finding.message and refusal.value.finding.line == 3


@pytest.mark.parametrize(
    ("old", "new", "cause", "line"),
    [
        ("num_output: 8", "num_output: eight", "not a valid prototxt", 3),
        ("num_output: 8", "num_ouput: 8", "lacks its num_output", 3),
        ('name: "S0"', 'name: "B0"', "two layers are named", 5),
        ('"Scale"', '"LSTM"', "cannot be exported", 5),
        ("layer {", "layers {", "old form", None),
        ("input_shape", "a {" * 100_000, "nested too deeply", None),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_prototxt_is_refused(explain, old, new, cause, line):
    net = chain(1)
    net.text = net.text.replace(old, new)
    with pytest.raises(MigrateError) as refusal:
        explain(net)
    assert cause in refusal.value.finding.message and refusal.value.finding.line == line


def test_fields_of_forks_and_layers_for_training_are_passed_over(explain):
    net = chain(1).add(
        "box", "PriorBox", "prior_box_param { min_size: 30.0 flip: true code_type: CENTER_SIZE }"
    )
    net.conv("auxiliary", None, 4, reads="S0", more="include { phase: TRAIN }")
    assert not explain(net).findings


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_prototxt_from_windows_is_read(tmp_path, encoding):
    keys, prototxt = chain(1).save(tmp_path)
    prototxt.write_bytes(prototxt.read_text().replace("\n", "\r\n").encode(encoding))
    assert len(explain_weights(keys, prototxt=prototxt).loaded) == 5


@pytest.mark.parametrize("victim", ["net.prototxt", "table.json"])
def test_damage_gives_a_report_or_a_refusal(tmp_path, victim):
    net = chain(2).add("pool", "Pooling", "pooling_param { kernel_size: 2 stride: 2 }").add("cat", "Concat")
    net.add(
        "ip", "InnerProduct", "inner_product_param { num_output: 2 }", module="fc", weight=[2, 512], bias=[2]
    )
    keys, prototxt = net.save(tmp_path)
    explain_weights(keys, prototxt=prototxt, save_table=tmp_path / "table.json")
    words = re.findall(r'"[^"]*"|\w+|\s+|.', (tmp_path / victim).read_text())
    odd = [
        "0",
        "-1",
        "9" * 30,
        "null",
        "[]",
        "{}",
        '"\\377"',
        '"Deconvolution"',
        '"PReLU"',
        '"Input"',
        "é",
        "",
    ]
    rng, outcomes = random.Random(0), set()
    for _ in range(300):
        damaged = list(words)
        for _ in range(rng.randint(1, 2)):
            damaged[rng.randrange(len(words))] = rng.choice(rng.choice([words, odd]))
        (tmp_path / victim).write_text("".join(damaged), encoding="utf-8")
        try:
            table = tmp_path / victim if victim == "table.json" else None
            outcomes.add(bool(explain_weights(keys, prototxt=prototxt, table=table).missing))
        except MigrateError:
            outcomes.add("refused")
    assert outcomes >= {False, "refused"}


def rebuilt(table, in_order_of_numbers):
    """A network with the table's layers. Heads are 16 wide, the rest widens as it goes."""
    modules = {}
    for key, place in table.items():
        module, _, tensor = key.rpartition(".")
        modules.setdefault(module, {})[tensor] = place and place[0]
    blocks = []
    for module, places in modules.items():
        if "running_mean" in places:
            blocks[-1].append(module)
        elif places["weight"]:
            blocks.append([module])
    widths = {
        block[0]: 16 if block[0].startswith(("loc", "conf")) else 8 + 4 * (n // 5)
        for n, block in enumerate(blocks)
    }
    if in_order_of_numbers:
        numbers = {name: re.fullmatch(r"(\D+)(\d+)", modules[name]["weight"]).groups() for name in widths}
        later = {"Convolution": 0, "Deconvolution": 52.5}
        blocks.sort(key=lambda block: later.get(numbers[block[0]][0], 100) + int(numbers[block[0]][1]))
    net = Network()
    for name, *norms in blocks:
        caffe = modules[name]["weight"]
        kind = "Deconvolution" if caffe.startswith("Deconv") else "Convolution"
        kernel = 1 if name.startswith("fpn") else 5 if "last" in name else 3
        net.conv(caffe, name, widths[name], kernel, bias="bias" in modules[name], kind=kind)
        for norm in norms:
            net.norm(modules[norm]["running_mean"], modules[norm]["weight"], norm)
    spare = {
        "mobilenet.fc": [1000, 1280],
        "L2Norm": [96],
        "fpn.P4_upsampled": net.shapes.get("fpn.P5_upsampled.weight"),
    }
    for key in table.keys() - net.shapes.keys():
        module, _, tensor = key.rpartition(".")
        net.shapes[key] = spare[module] if tensor == "weight" else spare[module][:1]
    net.shapes = {key: net.shapes[key] for key in table}
    return net


@pytest.mark.parametrize("in_order_of_numbers", [False, True])
@pytest.mark.parametrize("name", ["ssd_mobilenetv2_fpn", "landmark"])
def test_a_hand_written_table_comes_back(explain, shared, name, in_order_of_numbers):
    table = json.loads((shared / "seed-cases/caffe_names.json").read_text())[name]
    wanted = {key: place for key, place in table.items() if not key.endswith("num_batches_tracked")}
    if name == "landmark":
        assert wanted["layers0.2.layers.1.bias"] == [
            "Scale8",
            0,
        ]  # Its author's slip: that is the weight's blob.
        wanted["layers0.2.layers.1.bias"] = ["Scale8", 1]
    assert explain(rebuilt(table, in_order_of_numbers)).pairs == wanted


def test_a_hand_written_table_is_taken_as_it_is(explain, shared):
    path = shared / "seed-cases/caffe_names.json"
    tables = json.loads(path.read_text())
    assert not explain(rebuilt(tables["ssd_mobilenetv2_fpn"], True), table=path).findings
    with pytest.raises(MigrateError, match=r"go to Scale8\[0\]"):
        explain(rebuilt(tables["landmark"], True), table=path)
