"""Configs are read as Python and mmcv would read them, without being run."""

import os
import random
from pathlib import Path

import pytest

from mmmigrate import MigrateError
from mmmigrate.source.read.config import ConfigReader, read_config, read_text
from mmmigrate.source.read.options import parse_options
from mmmigrate.source.tree import Opaque, plain, same

PROGRAMS = [
    "x = [2**i for i in range(5) if i != 3]",
    "n = 3; x = f'{n:03d}-{n / 2!r}-{{}}' + '%s/%d' % ('a', n) + '{}_{k}'.format(n, k=2)",
    "import os.path as osp\nx = osp.join('a/', 'b', osp.basename('c/d.jpg'))",
    "from math import ceil, pi\nx = ceil(pi * 10) // 3 % 4",
    "x = 1\nif x > 2:\n    x = 'a'\nelif 0 < x <= 1 and not x is None:\n    x = 'b'\nelse:\n    x = 'c'",
    "a = dict(b=[1]); x = dict(a=a); a['b'] += [2]; a['b'].insert(0, 5); a.update(c=a.pop('b')[::-1])",
    "import copy\na = dict(b=[1]); x = [copy.deepcopy(a), a.copy()]; a['b'].append(2); a['c'] = 1",
    "def head(n, w=2, **more):\n    if n < 0:\n        return None\n    return dict(n=n * w, **more)\n"
    "x = [head(1), head(2, w=3, k=4), head(-1), (lambda q: q + 1)(1)]",
    "x = []\nfor i, (a, b) in enumerate(zip('abcd', (1, 2, 3, 4))):\n    if i == 1:\n        continue\n"
    "    if b > 3:\n        break\n    x.append({a: b})",
    "x = 1\nwhile x < 50:\n    x *= 3",
    "a, b = 'p q'.split(); c = d = 2; x = {**dict([(a, c)]), b: (*[d], -d)}; del x[a]",
    "x = (sum([1, 2]), sum([[1], [2]], []), max(1, 2.0), round(2.567, 1), sorted({2: 0, 1: 0}), len('é'))",
    "x = range(0, 1)",
    "n = 1\ndef f(a=n):\n    return a\nn = 2; x = f()",
    "g = (i for i in (3, 6)); x = list(g) + list(g)",
    "n = 1; g = (i * n for i in (1, 2)); n = 5; x = [next(g), *g]",
    "z = zip('ab', 'cd'); x = [dict(z), dict(z)]",
    "x = [1, 2, 2, 3]\nfor i, n in enumerate(x):\n    if n == 2:\n        del x[i]",
    "d = dict(a=1); keys = d.keys(); d['b'] = 2; x = [list(keys), len(keys), 'b' in keys, 'a' in {'a'}]",
    "import copy\na = [1]; x = copy.deepcopy([a, a]); x[0].append(2)",
    "x = sum([('a',), ('b',)], ())",
    "def f():\n    n = 1\n    g = lambda: n\n    n = 2\n    return g()\nx = f()",
    "a, *b = 1, 2, 3; x = [(n := a + 1), n, b, any(1 / i for i in (1, 0))]",
    "x: int = 1 if [] else 0 or 7",
]


@pytest.mark.parametrize("program", PROGRAMS)
def test_values_are_those_of_python(program):
    names = {}
    exec(program, names)
    assert same(plain(read_text(program, "c.py").tree["x"]), names["x"])


def test_zip_may_be_strict_whichever_python_reads_it():
    assert read_text("x = list(zip([1], [2], strict=True))", "c.py").tree["x"] == [(1, 2)]
    with pytest.raises(MigrateError, match="differ in length"):
        read_text("x = list(zip([1], [], strict=True))", "c.py")


def test_nothing_is_run(tmp_path):
    witness = tmp_path / "ran"
    text = f"import os\nos.mkdir({str(witness)!r})\nx = dict(a=open({str(witness)!r}, 'w'), b=1)\n"
    tree = read_text(text + "y = '{0.__class__}'.format(1)\nz = ().__class__", "c.py").tree
    assert not witness.exists()
    assert tree["x"]["b"] == 1
    assert all(isinstance(value, Opaque) for value in (tree["x"]["a"], tree["y"], tree["z"]))


def test_code_that_may_change_a_setting_is_reported():
    config = read_text("import os\ndata = dict(a=1)\nif os.environ['X']:\n    data['a'] = 2\n", "c.py")
    assert [(finding.code, finding.line) for finding in config.findings] == [("not-followed", 3)]


def write(folder, **texts):
    for name, text in texts.items():
        (folder / f"{name}.py").write_text(text)
    return folder / "child.py"


BASES = dict(
    a="model = dict(neck=dict(type='A', n=1), head=dict(k=[1, 2], m=3))\nsize = (1, 2)",
    b="work_dir = '{{ fileDirname }}/{{fileBasenameNoExtension}}'\nlog = f'{{ fileBasename }}{1}'",
    child="_base_ = ['a.py', './b.py']\n"
    "model = dict(neck=dict(_delete_=True, type='B'), head=dict(k=[{{_base_.model.head.m}}]))\n"
    "extra = dict(_delete_=True, size={{ _base_.size }})",
)


def test_bases_merge_as_in_mmcv(tmp_path):
    assert plain(read_config(write(tmp_path, **BASES)).tree) == dict(
        model=dict(neck=dict(type="B"), head=dict(k=[3], m=3)),
        size=(1, 2),
        work_dir=f"{tmp_path}/b",
        log="b.py1",
        extra=dict(_delete_=True, size=(1, 2)),
    )


@pytest.mark.parametrize(
    ("texts", "code", "file", "line"),
    [
        (dict(child="a = 1\nmodel = dict(a=1,,)"), "syntax-error", "child.py", 2),
        (dict(child="a = 1\nmodel = dict(\n  a=b)"), "config-fails", "child.py", 3),
        (dict(child="a = dict(b=1)\nc = dict(b=2, **a)"), "config-fails", "child.py", 2),
        (dict(child="\n_base_ = 'gone.py'"), "bad-base", "child.py", 2),
        (dict(child="_base_ = 'a.py'", a="\n\n_base_ = 'child.py'"), "bad-base", "a.py", 3),
        (dict(child="_base_ = ['a.py', 'b.py']", a="x = 1", b="x = 1"), "bad-base", "child.py", 1),
        (dict(child="_base_ = 'a.py'\nx = dict(y=dict())", a="x = dict(y=None)"), "bad-base", "child.py", 2),
        (dict(child="_base_ = 'a.py'\nx = {{_base_.y}}", a="x = 1"), "config-fails", "child.py", 2),
        (dict(child="_base_ = 5"), "bad-base", "child.py", 1),
        (dict(child="PK\x03\x04\0\0"), "not-a-config", "child.py", 1),
    ],
)
def test_a_refusal_names_file_and_line(tmp_path, texts, code, file, line):
    with pytest.raises(MigrateError) as caught:
        read_config(write(tmp_path, **texts))
    finding = caught.value.finding
    assert (finding.code, Path(finding.file).name, finding.line) == (code, file, line)


OPTIONS = ["model.head.k.0=0.5", "model.neck.x.y=None", "size=[(1,2),(3,4)]", "work_dir='a b',TRUE"]


def test_options_are_laid_over_the_result(tmp_path):
    tree = read_config(write(tmp_path, **BASES), options=parse_options(OPTIONS[:3])).tree
    assert (tree.find("model.head.k"), tree.find("model.neck.x"), tree["size"]) == (
        [0.5],
        dict(y=None),
        [(1, 2), (3, 4)],
    )


@pytest.mark.parametrize("seed", range(20))
def test_damaged_configs_are_read_or_refused(seed):
    dice = random.Random(seed)
    words = [*"()[]{}=,:.*-'\n ", "dict", "x", "0", "None", "_base_", "for x in ", " if ", "lambda", "del "]
    outcomes = set()
    for _ in range(300):
        text = list(dice.choice(PROGRAMS))
        for _ in range(dice.randint(1, 2)):
            start = dice.randrange(len(text))
            text[start : start + dice.randint(0, 3)] = [dice.choice(words)]
        try:
            read_text("".join(text), "c.py")
            outcomes.add("read")
        except MigrateError as error:
            outcomes.add(error.finding.code)
    assert {"read", "syntax-error", "config-fails"} <= outcomes


def real_config(path):
    try:
        from mmengine import Config
    except ImportError:
        from mmcv import Config
    return Config.fromfile(str(path), import_custom_modules=False)


@pytest.mark.mmdet
def test_bases_and_options_agree_with_the_real_reader(tmp_path):
    path = write(tmp_path, **BASES)
    real = real_config(path)
    action = __import__(type(real).__module__, fromlist=["DictAction"]).DictAction
    options = {word.split("=")[0]: action._parse_iterable(word.split("=")[1]) for word in OPTIONS[1:]}
    assert same(parse_options(OPTIONS[1:]), options)
    real.merge_from_dict(options)
    assert same(plain(read_config(path, options=options).tree), real._cfg_dict.to_dict())


@pytest.mark.mmdet
def test_the_wheels_configs_are_read_as_the_real_reader_reads_them():
    import mmdet

    paths = sorted(Path(mmdet.__file__).parent.glob(".mim/configs/**/*.py"))
    reader, compared = ConfigReader(), 0
    for path in paths if mmdet.__version__ < "3" or os.environ.get("MMMIGRATE_CORPUS") else paths[::8]:
        try:
            real = real_config(path)._cfg_dict.to_dict()
        except (OSError, ImportError):  # 3.3 ships a few whose bases are missing or in other packages.
            with pytest.raises(MigrateError):
                reader.read(str(path))
            continue
        assert same(plain(reader.read(str(path)).tree), real), path
        compared += 1
    assert compared == 666 if mmdet.__version__ < "3" else compared > 100
