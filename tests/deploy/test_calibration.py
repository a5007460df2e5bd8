import json
import random
import struct

import pytest

from mmmigrate import MigrateError, read_calibration

HEADER = "TRT-8601-EntropyCalibration2"
NAMES = ["input:0", "/backbone/conv1/Conv_output_0", "/backbone/relu/Relu_output_0", "/neck/Add_output_0"]
INTERNAL = "(Unnamed Layer* 8) [Shuffle]_output"


def cache(path, scales, end="\n"):
    if not isinstance(scales, dict):
        scales = {name: 0.01 * (n + 1) for n, name in enumerate(scales)}
    lines = [HEADER, *(f"{name}: {struct.pack('>f', scale).hex()}" for name, scale in scales.items())]
    path.write_bytes("".join(line + end for line in lines).encode())
    return path


def onnx_model(path, nodes):
    """A graph of (operator, inputs, output), written field by field."""

    def field(number, content):
        content = content.encode() if isinstance(content, str) else content
        return bytes([number << 3 | 2, len(content) & 127 | 128, len(content) >> 7]) + content

    graph = field(11, field(1, nodes[0][1][0])) + field(5, field(8, "w"))
    for operator, inputs, output in nodes:
        graph += field(1, b"".join(field(1, name) for name in inputs) + field(2, output) + field(4, operator))
    path.write_bytes(b"\x08\x08" + field(7, graph))
    return path


def found(calibration):
    return [(finding.severity, finding.code, finding.line) for finding in calibration.findings]


def test_the_header_and_the_ranges_are_shown(cli, tmp_path):
    cache(tmp_path / "a", {"a: b:0": 0.5, INTERNAL: 1 / 127})
    run = cli("weights", "calibration", "a", "--ranges", "r.json")
    assert (
        run.code == 0
        and "TensorRT 8601, EntropyCalibration2, 2 tensors" in run.out
        and "63.5  a: b:0" in run.out
    )
    ranges = {"a: b:0": 63.5, INTERNAL: pytest.approx(1)}
    assert json.loads((tmp_path / "r.json").read_text()) == {"version": 1, "ranges": ranges}


@pytest.mark.parametrize("end", [b"\n", b"\r\n"])
def test_a_real_cache_is_written_back_byte_for_byte(shared, tmp_path, end):
    content = (shared / "seed-cases/calibration.cache").read_bytes().replace(b"\n", end)
    (tmp_path / "a").write_bytes(content)
    read = read_calibration(tmp_path / "a", output=tmp_path / "b")
    assert (tmp_path / "b").read_bytes() == content
    assert (read.version, len(read.ranges)) == ("100300", 211)
    assert {finding.severity for finding in read.findings} == {"note"}


def test_renaming_changes_nothing_but_names(tmp_path):
    content = b"TRT-8XXX-MinMaxCalibration \r\nx/a: 7FA00001\n\nx/\xff:0: 0\r\ny: 3c010a14 "
    (tmp_path / "a").write_bytes(content)
    read = read_calibration(tmp_path / "a", rename=[("^x/", "new/")], output=tmp_path / "b")
    assert (tmp_path / "b").read_bytes() == content.replace(b"x/", b"new/")
    assert read.ranges["x/a"] is None


@pytest.mark.parametrize("rule", [(".*", "same"), ("input:0", ""), ("input", "a\nb"), ("(", "")])
def test_a_rename_that_would_spoil_the_cache_is_refused(tmp_path, rule):
    with pytest.raises(MigrateError, match="bad-option"):
        read_calibration(cache(tmp_path / "a", NAMES), rename=[rule], output=tmp_path / "b")
    assert not (tmp_path / "b").exists()


def test_an_input_is_never_overwritten(tmp_path):
    with pytest.raises(MigrateError, match="overwrites-input"):
        read_calibration(cache(tmp_path / "a", NAMES), output=tmp_path / "a")


@pytest.mark.parametrize(
    "line", ["x 3c010a14", "x: 3c010a1g", "x: 3c010a145", "x: 3c01", ": 3c010a14", "x: 0.5", HEADER]
)
def test_a_malformed_line_is_reported_with_its_number(tmp_path, line):
    (tmp_path / "a").write_text(f"{HEADER}\na: 3c010a14\n\n{line}\n")
    with pytest.raises(MigrateError) as refusal:
        read_calibration(tmp_path / "a")
    assert (refusal.value.finding.code, refusal.value.finding.line) == ("bad-cache", 4)


@pytest.mark.parametrize(
    ("line", "severity", "code"),
    [
        ("x: 0", "error", "bad-scale"),
        ("x: 7fc00000", "error", "bad-scale"),
        ("x: 7f800000", "error", "bad-scale"),
        ("x: bc010a14", "error", "bad-scale"),
        ("x: 47000000", "warning", "outlying-scale"),
        ("x: 31000000", "warning", "outlying-scale"),
        ("input:0: 3d000000", "error", "scale-twice"),
        ("input:0: 3c23d70a", "warning", "scale-twice"),
    ],
)
def test_a_doubtful_scale_is_flagged(tmp_path, line, severity, code):
    with cache(tmp_path / "a", NAMES).open("a") as file:
        file.write(line)
    assert found(read_calibration(tmp_path / "a")) == [(severity, code, 6)]


def test_names_follow_a_model_that_gained_a_wrapper(tmp_path):
    pytest.importorskip("google.protobuf")
    new = ["input", *(f"/model{name}" for name in NAMES[1:])]
    nodes = [("Conv", [old, "w"], name) for old, name in zip(new, new[1:])]
    nodes += [("Shape", [new[1]], "shape"), ("Gather", ["shape", "w"], "size"), ("Relu", [new[3]], "added")]
    model = onnx_model(tmp_path / "m.onnx", nodes)
    read = read_calibration(cache(tmp_path / "a", [*NAMES, INTERNAL]), against=model, output=tmp_path / "b")
    assert (tmp_path / "b").read_bytes() == cache(tmp_path / "c", [*new, INTERNAL]).read_bytes()
    assert (read.missing, read.unexpected) == (("added",), (INTERNAL,))
    assert found(read) == [("warning", "no-scale", None)]


def test_a_cache_of_another_model_is_not_written(tmp_path):
    with pytest.raises(MigrateError, match="no-scale"):
        read_calibration(
            cache(tmp_path / "a", NAMES), against=cache(tmp_path / "b", "xyz"), output=tmp_path / "c"
        )
    assert not (tmp_path / "c").exists()


def test_one_odd_name_is_not_taken_for_another(tmp_path):
    other = cache(tmp_path / "b", [*NAMES[:3], "/head/Add_output_0"])
    assert read_calibration(cache(tmp_path / "a", NAMES), against=other).renamed == {}


def test_two_caches_are_compared_by_scale(tmp_path):
    other = cache(tmp_path / "b", dict(a=0.1, b=0.5), "\r\n")
    assert found(read_calibration(cache(tmp_path / "a", dict(a=0.11, b=0.1)), against=other)) == [
        ("warning", "scales-differ", 3)
    ]


def test_numbers_that_shifted_are_not_trusted(tmp_path):
    read = read_calibration(cache(tmp_path / "a", "12345"), against=cache(tmp_path / "b", "23456"))
    assert "numbered-tensors" in [finding.code for finding in read.findings]


def test_control_characters_do_not_reach_the_terminal(cli, tmp_path):
    cache(tmp_path / "a", {"\x1b[2Jx": 0})
    run = cli("weights", "calibration", "a")
    assert run.code == 1 and "\x1b" not in run.out + run.err


@pytest.mark.parametrize("victim", ["a", "m.onnx"])
def test_damage_gives_the_same_bytes_or_a_refusal(tmp_path, victim):
    pytest.importorskip("google.protobuf")
    cache(tmp_path / "a", NAMES)
    model = onnx_model(tmp_path / "m.onnx", [("Relu", [old], name) for old, name in zip(NAMES, NAMES[1:])])
    whole, rng, refusals = (tmp_path / victim).read_bytes(), random.Random(0), 0
    for _ in range(200):
        at = rng.randrange(len(whole))
        damaged = (
            whole[:at] + bytes(rng.choices(b"\n\r :0f\0\xff\x85/", k=rng.randint(0, 2))) + whole[at + 1 :]
        )
        (tmp_path / victim).write_bytes(damaged)
        try:
            if victim == "a":
                read_calibration(tmp_path / "a", output=tmp_path / "b")
                assert (tmp_path / "b").read_bytes() == damaged
            read_calibration(tmp_path / "a", against=model)
        except MigrateError:
            refusals += 1
    assert 0 < refusals < 200
