"""Limits, and seeded fuzzing of everything that reads a file."""

import io
import json
import os
import pickle
import random
import struct
import sys

import pytest
from PIL import Image

from mmmigrate import MigrateError, check_data
from mmmigrate.data.formats.image_headers import read_header, read_headers
from mmmigrate.data.formats.pickles import unpickle
from tests.data.projects import Project, picture, voc_file, voc_object

VALUES = [None, True, -1, 0, 1.5, 10**400, float("nan"), float("-inf"), "", "1", "a\0\x1b", "\ud800", [], {}]
VALUES += [
    [[]],
    [None] * 4,
    [10**400] * 4,
    [[1e308] * 6],
    dict(counts=[1], size="x"),
    dict(counts=[{}], size=[48, 64]),
]
FIRST = "VOC2012/Annotations/1.xml"


def capped():
    import resource

    resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
    resource.setrlimit(resource.RLIMIT_CPU, (10, 10))


def with_pickle(content):
    project = Project(3, "middle")
    project.files["train.pkl"] = content
    project.train["ann_file"] = "train.pkl"
    return project


def with_file(form, name, content):
    project = Project(2, form)
    project.files[name] = content
    return project


LAUGHS = '<!DOCTYPE a [<!ENTITY e0 "ha">{}]><annotation>&e30;</annotation>'.format(
    "".join(f'<!ENTITY e{n + 1} "&e{n};&e{n};">' for n in range(30))
)
EXTERNAL = '<!DOCTYPE a [<!ENTITY e SYSTEM "train.txt">]><annotation>&e;</annotation>'
MANY = [dict(bbox=[1, 1, 9, 9], bbox_label=0, ignore_flag=0)] * 20_000
SHARED = dict(metainfo={}, data_list=[dict(img_path="1.jpg", width=64, height=48, instances=MANY)] * 20_000)
BOMBS = {
    "entities": (lambda: with_file("voc", FIRST, LAUGHS), "too-large"),
    "entities in UTF-16": (lambda: with_file("voc", FIRST, LAUGHS.encode("utf-16")), "too-large"),
    "an external entity": (lambda: with_file("voc", FIRST, EXTERNAL), "too-large"),
    "large XML": (lambda: with_file("voc", FIRST, b" " * (16 * 2**20 + 1)), "too-large"),
    "deep XML": (
        lambda: with_file("voc", FIRST, voc_file("<a>" * 200_000 + "</a>" * 200_000)),
        "image-without-boxes",
    ),
    "deep JSON": (lambda: with_file("coco", "train.json", '{"info":' + "[" * 200_000), "too-large"),
    "a doubling tuple as a key": (
        lambda: with_pickle(b"\x80\x02}K\x01" + b"2\x86" * 60 + b"Ns."),
        "too-large",
    ),
    "a deep tuple as a key": (lambda: with_pickle(b"\x80\x02}K\x01" + b"\x85" * 10**6 + b"Ns."), "too-large"),
    "a huge memo index": (lambda: with_pickle(b"\x80\x02Nr\xff\xff\xff\x7f."), "wrong-annotation-format"),
    "huge bytes": (lambda: with_pickle(b"\x80\x05\x96" + struct.pack("<Q", 2**40)), "broken-annotation-file"),
    "one list many times": (lambda: with_pickle(SHARED), "too-large"),
}


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")
@pytest.mark.parametrize("name", BOMBS)
def test_a_bomb_is_answered_within_a_gigabyte_and_ten_seconds(name, cli, tmp_path):
    make, code = BOMBS[name]
    make().write(tmp_path)
    run = cli("check-data", "cfg.py", "--format", "json", preexec_fn=capped)
    assert code in [one["code"] for one in run.json["findings"]]
    assert (run.code == 2) == (code == "too-large")


def test_a_pickle_runs_nothing(check, tmp_path):
    class Maker:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    result = check(with_pickle([Maker()]))
    assert not (tmp_path / "ran").exists()
    assert [one.code for one in result.findings if "mkdir" in one.message] == ["data-not-checked"]
    assert result.datasets[0].images is None


def test_a_pickle_cannot_alter_the_stand_ins():
    with pytest.raises(pickle.UnpicklingError):
        unpickle(b"\x80\x02cnumpy\nndarray\nN}X\x04\x00\x00\x00rowsNs\x86b.")


@pytest.mark.parametrize("protocol", range(6))
def test_arrays_are_read_as_numpy_wrote_them(protocol):
    numpy = pytest.importorskip("numpy")
    values = numpy.arange(12).reshape(3, 4)
    arrays = [values.astype(kind) for kind in ("f2", "f4", ">f8", "i4", "u1")]
    arrays += [numpy.asfortranarray(values), values[:, 0], values[:0]]
    read, number, text = unpickle(pickle.dumps((arrays, numpy.int64(7), numpy.str_("a.jpg")), protocol))
    assert [one.rows() for one in read] == [one.tolist() for one in arrays]
    assert (number, text) == (7, "a.jpg")


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_in_the_place_of_a_file_is_not_waited_for(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Project(2).write(tmp_path)
    for name in ("train/1.jpg", "val.json"):
        os.remove(name)
        os.mkfifo(name)
    assert {one.code for one in check_data("cfg.py").findings} == {"image-missing", "data-file-missing"}


def slots(value):
    for key in (
        list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    ):
        yield value, key
        yield from slots(value[key])


def damage_value(rng, document, values):
    holder, key = rng.choice(list(slots(document)))
    if rng.random() < 0.2:
        del holder[key]
    else:
        holder[key] = json.loads(json.dumps(rng.choice(values)))


def damage_bytes(rng, content):
    content = bytearray(content)
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(content))
        content[at : at + rng.choice([0, 1, 1, 8])] = bytes(
            [rng.choice([rng.randrange(256), *b'"<>[]{},.-e\\'])]
        )
    return bytes(content)


def assert_answered(check, project, **options):
    try:
        findings = check(project, **options).findings
    except MigrateError as error:
        findings = [error.finding]
    assert all("\x1b" not in str(one) and len(str(one)) < 3000 for one in findings)
    return findings


FUZZ = int(os.environ.get("MMMIGRATE_FUZZ", "40"))


@pytest.mark.parametrize(("major", "form"), [(2, "coco"), (3, "coco"), (3, "middle")])
def test_any_value_anywhere_in_the_annotations_gets_an_answer(major, form, check):
    rng = random.Random(major)
    for _ in range(FUZZ):
        project = Project(major, form, masks=form == "coco")
        project.wrap = lambda one: dict(type="ClassBalancedDataset", oversample_thr=0.5, dataset=one)
        for _ in range(rng.randint(1, 3)):
            damage_value(rng, project.files[rng.choice(["train.json", "val.json"])], VALUES)
        assert_answered(check, project, report="report.html")


@pytest.mark.parametrize(("major", "form"), [(2, "coco"), (3, "voc")])
def test_any_value_anywhere_in_the_dataset_settings_gets_an_answer(major, form, check):
    rng = random.Random(major)
    for _ in range(FUZZ):
        project = Project(major, form)
        project.train = dict(type="RepeatDataset", times=2, dataset=project.train)
        settings = [project.train, project.val, project.evaluator, project.model["bbox_head"]]
        damage_value(rng, rng.choice(settings), [value for value in VALUES if value == value])
        assert_answered(check, project)


def test_json_is_called_broken_exactly_where_python_rejects_it(check):
    rng = random.Random(0)
    for _ in range(FUZZ * 2):
        project = Project(2)
        project.files["train.json"]["info"] = dict(text="caf\xe9 \n", numbers=[1.5e3, -0, True])
        content = damage_bytes(rng, json.dumps(project.files["train.json"], ensure_ascii=False).encode())
        project.files["train.json"] = content
        try:
            is_json = json.loads(content.decode()) is not None
        except ValueError:
            is_json = False
        codes = {one.code for one in assert_answered(check, project, read_images=False)}
        assert is_json == codes.isdisjoint({"broken-annotation-file", "data-not-utf8"}), content


def test_damaged_xml_and_pickles_get_an_answer(check):
    rng = random.Random(0)
    sound = pickle.dumps(Project(3, "middle").files["train.json"])
    for _ in range(FUZZ):
        assert_answered(
            check, with_file("voc", FIRST, damage_bytes(rng, voc_file(voc_object("cat")).encode()))
        )
        assert_answered(check, with_pickle(damage_bytes(rng, sound)))


@pytest.mark.filterwarnings("ignore")
def test_the_size_of_a_damaged_image_is_pillow_s(tmp_path):
    rng, path, compared = random.Random(0), tmp_path / "image", 0
    sound = [picture(), picture(orientation=6), picture(form="PNG"), picture(form="TIFF")]
    for _ in range(FUZZ * 10):
        content = rng.choice(sound)
        content = damage_bytes(rng, content[:200]) + content[200:]
        path.write_bytes(content)
        header = read_header(str(path))
        try:
            size = Image.open(io.BytesIO(content)).size
        except Exception:
            continue
        compared += header.state == "fine"
        assert header.state != "fine" or (header.width, header.height) == size
    assert compared > FUZZ


def test_headers_read_in_parallel_come_in_order(tmp_path):
    for width in range(1, 8):
        (tmp_path / str(width)).write_bytes(picture((width, 5)))
    widths, done = [number % 8 for number in range(2100)], []
    headers = read_headers([str(tmp_path / str(width)) for width in widths], done.append)
    assert [header.width for header in headers] == widths
    assert done == [0, 500, 1000, 1500, 2000]
