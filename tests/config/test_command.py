"""`mmmigrate config` on one file, as users run it."""

import codecs
import subprocess
import sys
import textwrap

import pytest

from mmmigrate import migrate_config
from tests.conftest import ROOT

OLD = ROOT / "configs_fixtures/faster_rcnn_1x.py"
EXPECTED = ROOT / "configs_fixtures/expected/faster_rcnn_1x.2.28.py"
TEXT = OLD.read_text(encoding="utf-8") + "# 果园\n"
NEW_TEXT = migrate_config(OLD).text + "# 果园\n"


def test_the_result_goes_to_standard_output_or_a_file(cli, tmp_path):
    assert cli("config", OLD).out == EXPECTED.read_text(encoding="utf-8")
    run = cli("config", OLD, "-o", "sub/new.py", "--format", "json")
    assert (run.code, run.json["files"]) == (0, [dict(path=str(OLD), output="sub/new.py", changed=True)])
    assert (tmp_path / "sub/new.py").read_bytes() == EXPECTED.read_bytes()


def test_check_and_diff_write_nothing_and_in_place_settles_them(cli, tmp_path):
    (tmp_path / "c.py").write_bytes(OLD.read_bytes())
    assert cli("config", "c.py", "--check").code == 1
    assert "-    imgs_per_gpu=batch,\n+    samples_per_gpu=batch,\n" in cli("config", "c.py", "--diff").out
    assert (tmp_path / "c.py").read_bytes() == OLD.read_bytes()
    assert cli("config", "c.py", "--in-place").code == 0
    assert (tmp_path / "c.py").read_bytes() == EXPECTED.read_bytes()
    assert cli("config", "c.py", "--check", "--from", "1.0").code == 0
    assert cli("config", "c.py", "--diff").out == ""


@pytest.mark.parametrize(
    "words", [["--help"], ["config", "--help"], ["config", OLD, "--check"], ["config", EXPECTED]]
)
def test_libcst_is_imported_only_to_edit(words):
    command = [sys.executable, "-X", "importtime", "-m", "mmmigrate", *map(str, words)]
    imported = {
        line.split("|")[-1].strip()
        for line in subprocess.run(command, capture_output=True, text=True).stderr.split("\n")
    }
    assert "argparse" in imported
    assert not imported & {"libcst", "torch", "mmcv", "mmdet", "rich"}


def test_a_step_by_step_migration_ends_where_a_direct_one_does(tmp_path):
    from mmmigrate.source.read.config import read_config

    migrate_config(OLD, to="2.5", output=tmp_path / "early.py", geometry="legacy")
    assert "total_epochs =" in (tmp_path / "early.py").read_text()
    assert "runner" not in (tmp_path / "early.py").read_text()
    migrate_config(tmp_path / "early.py", output=tmp_path / "late.py")
    migrate_config(OLD, output=tmp_path / "direct.py", geometry="legacy")
    assert read_config(tmp_path / "late.py").tree == read_config(tmp_path / "direct.py").tree
    assert (tmp_path / "late.py").read_text().count("Migrated to") == 1


def test_a_3x_config_is_left_alone(cli):
    new = ROOT / "configs_fixtures/expected/faster_rcnn_1x.3.3.py"
    for target in ("2.28", "3.3"):
        assert cli("config", new, "--to", target).out == new.read_text(encoding="utf-8")


def test_2x_settings_in_a_3x_config_are_an_error(cli, tmp_path):
    new = ROOT / "configs_fixtures/expected/faster_rcnn_1x.3.3.py"
    (tmp_path / "c.py").write_text(f"_base_ = {str(new)!r}\ndata = dict(samples_per_gpu=8)\n")
    run = cli("config", "c.py", "--to", "3.3", "--check")
    assert (run.code, "c.py:2: error[mixed-releases]" in run.err) == (1, True)


FORMS = {
    "bom": (codecs.BOM_UTF8 + TEXT.encode(), NEW_TEXT),
    "utf-16": (TEXT.encode("utf-16"), NEW_TEXT),
    "crlf": (TEXT.replace("\n", "\r\n").encode(), NEW_TEXT.replace("\n", "\r\n")),
    "gbk": (f"# coding: gbk\n{TEXT}".encode("gbk"), f"# coding: utf-8\n{NEW_TEXT}"),
    "indented": (textwrap.indent(TEXT, "    ").encode(), NEW_TEXT),
}


@pytest.mark.parametrize("form", FORMS)
def test_files_as_people_save_them(form, tmp_path):
    content, expected = FORMS[form]
    (tmp_path / "old.py").write_bytes(content)
    migrate_config(tmp_path / "old.py", output=tmp_path / "new.py")
    assert (tmp_path / "new.py").read_bytes() == expected.encode()


def test_mixed_line_ends_stay_on_their_lines(tmp_path):
    (tmp_path / "old.py").write_bytes(b"a = 1\r\nb = 2\ndata = dict(imgs_per_gpu=a + b)\r\n")
    assert migrate_config(tmp_path / "old.py").text.endswith(
        "a = 1\r\nb = 2\ndata = dict(samples_per_gpu=a + b)\r\n"
    )


def test_a_config_cut_from_a_log(tmp_path):
    log = "2020-11-03 10:02:11,512 - mmdet - INFO - Config:\n  total_epochs = 12\n  gpu_ids = range(0, 1)\n"
    (tmp_path / "old.py").write_text(log)
    assert migrate_config(tmp_path / "old.py").text.endswith("max_epochs=12)\ngpu_ids = range(0, 1)\n")


@pytest.mark.parametrize(
    ("content", "words", "message"),
    [
        (b"model = dict(\n", [], "c.py:1: error[syntax-error]"),
        (b"print('hello')\n", [], "c.py:1: error[not-a-config]"),
        (b"", [], "c.py:1: error[not-a-config]"),
        (b"seed = 1\n# \xb9\xfb\n", [], "c.py:2: error[bad-encoding]"),
        (b"seed = 1\n", ["--to", "3.0"], "error[bad-option] cannot migrate to 3.0"),
        (b"seed = 1\n", ["--to", "2.99"], "error[bad-option]"),
        (b"seed = 1\n", ["--skip", "runer"], "did you mean runner?"),
        (b"seed = 1\n", ["-o", "./c.py"], "error[overwrites-input]"),
        (b"seed = 1\n", ["-o", "."], "error[overwrites-input]"),
    ],
)
def test_bad_input_is_refused_and_nothing_written(cli, tmp_path, content, words, message):
    (tmp_path / "c.py").write_bytes(content)
    run = cli("config", "c.py", "-o", "new.py", *words)
    assert (run.code, run.out, message in run.err) == (2, "", True), run.err
    assert [path.name for path in tmp_path.iterdir()] == ["c.py"]
    assert (tmp_path / "c.py").read_bytes() == content


def test_control_characters_do_not_reach_the_terminal(cli, tmp_path):
    (tmp_path / "c.py").write_text("model = dict(type='\\x1b[2J\\u202eX')\n")
    run = cli("config", "c.py", "-o", "new.py")
    assert "\\x1b[2J\\u202eX" in run.err
    assert "\x1b" not in run.err


@pytest.mark.mmdet(3)
def test_another_installed_release_is_noted(cli):
    assert "add --to 3.3" in cli("config", OLD).err
    assert "other-mmdet" not in cli("config", OLD, "--to", "2.28").err


def test_rules_are_listed_and_explained(cli):
    assert "samples-per-gpu" in [rule["id"] for rule in cli("rules", "--format", "json").json["rules"]]
    before, after = cli("rules", "samples-per-gpu").out.split("Before:")[1].split("After:")
    assert "imgs_per_gpu" in before
    assert "imgs_per_gpu" not in after
    assert cli("rules", "no-such-rule").code == 2


def test_the_summary_tells_unchanged_configs_from_unfinished_ones(cli, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/old.py").write_bytes(OLD.read_bytes())
    (tmp_path / "in/new.py").write_bytes(EXPECTED.read_bytes())
    run = cli("config", "in", "-o", "out")
    assert run.out.splitlines() == ["Migrated 1 config to MMDetection 2.28: out", "1 more needed no change."]
    run = cli("config", ROOT / "configs_fixtures/fork_1x.py", "-o", "fork.py")
    assert (run.code, run.out.splitlines()[-1]) == (1, "Errors remain, which need mending by hand.")
