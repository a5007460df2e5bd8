"""Names and shapes come out of each format without torch, and any other file is called what it is."""

import gzip
import json
import pickle
import random
import resource

import pytest

from mmmigrate import MigrateError, explain_weights
from mmmigrate.weights.read import read_state_info
from tests.weights.handmade import Call, legacy, legacy_of, safetensors, tensor, tensors, zip_of, zipped

SHAPES = {"conv.weight": (4, 3, 1, 1), "conv.bias": (4,), "bn.num_batches_tracked": ()}
CHECKPOINT = dict(meta=dict(mmdet_version="1.0+abc", CLASSES=("é",)), state_dict=tensors(SHAPES))
FILES = dict(zip=zipped(CHECKPOINT), legacy=legacy(CHECKPOINT), safetensors=safetensors(SHAPES))


@pytest.fixture
def file(tmp_path):
    def write(content):
        (tmp_path / "given.pth").write_bytes(content)
        return tmp_path / "given.pth"

    return write


def refusal(path):
    with pytest.raises(MigrateError) as caught:
        read_state_info(path)
    assert caught.value.finding.file == str(path)
    return caught.value.finding


@pytest.mark.parametrize("kind", FILES)
def test_each_format_gives_its_shapes(file, kind):
    assert read_state_info(file(FILES[kind])).shapes == SHAPES


@pytest.mark.parametrize("container", ["state_dict", "model", "model_state_dict", None])
def test_the_state_dict_is_found_in_its_container(file, container):
    content = {container: tensors(SHAPES), "epoch": 3} if container else tensors(SHAPES)
    assert read_state_info(file(zipped(content))).shapes == SHAPES


@pytest.mark.parametrize("kind", FILES)
def test_a_file_cut_off_anywhere_says_so(file, kind):
    for length in range(10, len(FILES[kind]), 7):
        assert "cut off" in refusal(file(FILES[kind][:length])).message, length


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (b"", "empty"),
        (bytes(600), "zeros"),
        (b"\n<!DOCTYPE html><html>", "an HTML page"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n", "a Git LFS pointer"),
        (gzip.compress(FILES["zip"]), "a compressed archive"),
        (b"404: Not Found", "text"),
        (pickle.dumps({"blobs": {}}, 2), "not one that torch.save wrote"),
        (zipped({"epoch": 3}), "no dict of named tensors"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_files_are_called_what_they_are(file, content, name):
    finding = refusal(file(content))
    assert finding.code == "not-a-checkpoint" and name in finding.message


@pytest.mark.parametrize("write", [zipped, legacy])
@pytest.mark.parametrize("name", ["os.mkdir", "torch.load", "my_project.Detector", "builtins.getattr"])
def test_a_pickle_that_names_code_is_refused_with_the_name(file, tmp_path, write, name):
    content = dict(CHECKPOINT, extra=Call(name, str(tmp_path / "made"), "x"))
    finding = refusal(file(write(content)))
    assert finding.code == "unsafe-checkpoint" and name in finding.message
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_json_lists_keys_with_or_without_shapes(file, encoding):
    assert read_state_info(file(json.dumps(SHAPES).encode(encoding))).shapes == SHAPES
    assert read_state_info(file(json.dumps(list(SHAPES)).encode(encoding))).shapes == dict.fromkeys(SHAPES)


def test_broken_json_is_reported_at_its_line(file):
    finding = refusal(file(b'[\n"conv.weight"\n"conv.bias"]'))
    assert (finding.code, finding.line) == ("bad-key-list", 3)


def test_a_wrong_shape_is_reported_with_its_key(file):
    assert "conv.bias" in refusal(file(b'{"conv.weight": [4, 3], "conv.bias": ["4"]}')).message


def _shared_tuples(depth):
    return b"\x80\x02}K\x00" + b"2\x86" * depth


def _wide_state():
    shared = tensors({f"layer{n}.weight": (1,) for n in range(3000)})
    return {**{f"copy{n}": shared for n in range(3000)}, "k" * 2000: shared["layer0.weight"]}


GREEDY = {
    "a huge storage": lambda: zipped({"w": tensor("0", (10**6, 10**6))}),
    "a huge storage, legacy": lambda: legacy({"w": tensor("0", (10**6, 10**6))}),
    "a huge view": lambda: zipped({"w": tensor("0", (10**6, 10**6), length=4)}),
    "a huge broadcast": lambda: zipped({"w": tensor("0", (10**6, 10**6), length=1, stride=(0, 0))}),
    "many broadcasts": lambda: zipped({f"w{n}": tensor("0", (2**24,), 1, (0,)) for n in range(999)}),
    "a huge safetensor": lambda: safetensors({"w": (10**6, 10**6)}),
    "a huge string": lambda: legacy_of(b"\x80\x04\x8e" + (2**40).to_bytes(8, "little")),
    "a huge memo index": lambda: zip_of(b"\x80\x02}r\xff\xff\xff\x7f."),
    "a key that doubles": lambda: zip_of(_shared_tuples(60) + b"Ns."),
    "a dict used many times": lambda: zipped(_wide_state()),
    "nested JSON": lambda: b"[" * 10**5,
}


@pytest.mark.parametrize("kind", GREEDY)
def test_a_small_file_cannot_claim_much_memory_or_time(cli, file, kind):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (400 * 2**20,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (10, 10))

    run = cli("weights", "explain", file(GREEDY[kind]()), preexec_fn=cap)
    assert run.code == 2 and "given.pth: error[" in run.err and "MemoryError" not in run.err


@pytest.mark.parametrize("kind", [*FILES, "json"])
def test_a_mutated_file_is_explained_or_refused(file, kind):
    original = FILES.get(kind) or json.dumps(SHAPES).encode()
    chance, outcomes = random.Random(kind), set()
    for _ in range(500):
        content = bytearray(original)
        for _ in range(chance.randint(1, 3)):
            at, other = chance.randrange(len(content)), chance.randrange(len(content))
            patch = chance.choice([b"", bytes([chance.randrange(256)]), content[other : other + 6]])
            content[at : at + chance.choice([len(patch), 1])] = patch
        try:
            outcomes.add(bool(explain_weights(file(content)).summary))
        except MigrateError:
            outcomes.add(False)
    assert outcomes == {True, False}
