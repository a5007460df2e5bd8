"""Any edit of any tree reads back equal, keeps every comment, and leaves other text alone."""

import ast
import io
import os
import random
import tokenize
from collections import Counter

import pytest

from mmmigrate import MigrateError
from mmmigrate.rules.run import settings_of
from mmmigrate.source.read.config import ConfigReader, read_config, read_text
from mmmigrate.source.tree import clone, plain, same, walk
from mmmigrate.source.write.rewrite import Rewrite, rewrite
from tests.source.generated import SETTINGS, Author, edit

SEEDS = range(int(os.environ.get("MMMIGRATE_SEEDS", "150")))


def executed(text):
    """The settings according to Python itself."""
    names = {}
    exec(text, names)
    return {name: names[name] for name in SETTINGS if name in names}


def comments(text):
    tokens = tokenize.generate_tokens(io.StringIO(text).readline)
    return Counter(token.string.rstrip() for token in tokens if token.type == tokenize.COMMENT)


def edited(dice, config):
    tree = clone(settings_of(config.tree, SETTINGS))
    for _ in range(dice.randint(1, 6)):
        edit(dice, tree)
    walk(tree)
    return tree


def written(config, wanted, **options):
    return rewrite(Rewrite(config, wanted, SETTINGS, config.path, **options))[0]


@pytest.mark.parametrize("seed", SEEDS)
def test_one_file(seed):
    dice = random.Random(seed)
    text = Author(dice).config()
    config = read_text(text, "config.py")
    assert same(settings_of(config.tree, SETTINGS), executed(text))
    assert written(config, settings_of(config.tree, SETTINGS)).source.text == text

    wanted = edited(dice, config)
    new = written(config, wanted).source.text
    assert same(executed(new), plain(wanted)), new
    assert not comments(text) - comments(new), new


@pytest.mark.parametrize("seed", SEEDS)
def test_a_new_number_changes_no_other_byte(seed):
    dice = random.Random(seed)
    text = Author(dice).config()
    config = read_text(text, "config.py")
    wanted = clone(settings_of(config.tree, SETTINGS))
    slots = [(t, k) for t in walk(wanted) for k in t if t.origin_of(k) and str(t[k]).isdigit() and t[k] > 9]
    nodes = Counter(table.origin_of(key).node for table, key in slots)
    direct = {
        id(n) for step in config.effects if step.definition for n in _literal_values(step.definition[1])
    }
    slots = [
        (t, k) for t, k in slots if nodes[t.origin_of(k).node] == 1 and id(t.origin_of(k).node) in direct
    ]
    slots = [(t, k) for t, k in slots if t.place(k).line in _lines_of_settings(config) and t is not wanted]
    if not slots or any(step.mutates for step in config.effects):
        slots = [(wanted, "total_epochs")]
        if text.count("total_epochs") > 1:
            return
    table, key = dice.choice(slots)
    node, source = table.origin_of(key).node, config.source
    table[key] = 10 if table[key] != 10 else 11
    assert (
        written(config, wanted).source.text
        == f"{text[: source.start(node)]}{table[key]}{text[source.end(node) :]}"
    )


def _literal_values(node):
    return [inner for inner in ast.walk(node) if isinstance(inner, ast.Constant)]


def _lines_of_settings(config):
    steps = [step for step in config.effects if step.binds.keys() & set(SETTINGS)]
    return {line for step in steps for line in range(step.node.lineno, step.node.end_lineno + 1)}


def family(dice, folder):
    """A child with two bases that mmcv can merge."""
    while True:
        texts = {
            "a.py": Author(dice, "a", SETTINGS[:2]).config(),
            "b.py": Author(dice, "b", SETTINGS[2:5]).config().replace("spread", "spread_b"),
            "child.py": "_base_ = ['a.py', 'b.py']\n"
            + Author(dice, "c", dice.sample(SETTINGS[:5], 3)).config(),
        }
        for name, text in texts.items():
            (folder / name).write_text(text, encoding="utf-8")
        try:
            return read_config(folder / "child.py"), "\n".join(texts.values())
        except MigrateError as error:
            assert error.finding.code in ("bad-base", "too-large")


@pytest.mark.parametrize("seed", SEEDS[::2])
def test_a_child_written_with_its_bases(seed, tmp_path):
    dice = random.Random(seed)
    config, text = family(dice, tmp_path)
    wanted = edited(dice, config)
    new = written(config, wanted).source.text
    assert same(executed(new), plain(wanted)), new
    assert not comments(text) - comments(new), new


@pytest.mark.parametrize("seed", SEEDS[::2])
def test_a_child_written_over_its_bases(seed, tmp_path):
    dice = random.Random(seed)
    config, _ = family(dice, tmp_path)
    wanted = edited(dice, config)
    for name in config.tree.keys() & set(SETTINGS):
        wanted.setdefault(name, None)
    new = written(config, wanted, bases=config.bases).source.text
    assert not comments(config.source.text) - comments(new), new
    (tmp_path / "child.py").write_text(new, encoding="utf-8")
    assert same(settings_of(ConfigReader().read(config.path).tree, SETTINGS), wanted), new
