import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from packaging.version import Version

from mmmigrate import MigrateError, diagnose_environment
from mmmigrate.knowledge.environments import companions_of
from mmmigrate.knowledge.requirements import NEEDS, within
from tests.conftest import ROOT
from tests.doctor.conftest import EXTENSION, FORK, V2, V3

V1 = {"mmdet": "1.2.0+1a2b3c4", "mmcv": "0.4.4", "torch": "1.4.0"}
FIXTURES = ROOT / "configs_fixtures"


def faults(env, config=None, probe=False, **options):
    findings = diagnose_environment(config, python=env.python, probe=probe, **options).findings
    return [finding for finding in findings if finding.severity != "note"]


@pytest.mark.parametrize(
    "stack",
    [
        V1,
        V2,
        V3,
        {**FORK, "numpy": "2.2.6", "setuptools": "82.0.0", "albumentations": "1.4.24"},
        {**V3, "mmengine": "0.10.5", "torch": "2.5.0"},
        {**V2, "yapf": "0.43.0"},
        {**V2, "mmengine": "0.7.0", "yapf": "0.43.0"},
        {**V2, "setuptools": "75.8.0"},
        {**V1, "torchvision": "0.4.2", "pillow": "8.4.0"},
    ],
)
def test_a_stack_that_fits_passes(cli, env, stack):
    run = cli("doctor", "--python", env.install(stack).python, "--no-probe")
    assert (run.code, run.err) == (0, "")
    assert all(stack[name] in run.out for name in list(stack)[:3]) and "Everything fits" in run.out


@pytest.mark.parametrize(
    ("stack", "severity", "code", "words"),
    [
        ({**V1, "mmcv": "1.1.5"}, "error", "versions-do-not-fit", "impad()"),
        ({**V1, "torch": "1.7.0"}, "warning", "versions-do-not-fit", "unless they are patched"),
        ({**V1, "torchvision": "0.4.2", "pillow": "7.0.0"}, "error", "dependency-too-new", '"pillow<7"'),
        ({**V2, "mmcv-full": None, "mmcv": "2.1.0"}, "error", "versions-do-not-fit", "env --to 2.28"),
        ({**V2, "mmdet": "2.7.0", "mmcv-full": "1.3.0"}, "error", "versions-do-not-fit", "env --to 2.7"),
        ({**V2, "mmcv-full": None, "mmcv": "1.7.2"}, "error", "no-operators", "mmcv._ext"),
        ({**V2, "mmcv": "1.7.1"}, "error", "two-mmcvs", "env --to 2.28"),
        ({**V2, "mmcv-full": "1.7.1", "yapf": "0.40.2"}, "error", "dependency-too-new", "env --to 2.28"),
        ({**V2, "setuptools": "70.0.0"}, "error", "dependency-too-new", '"setuptools<70"'),
        ({**V2, "setuptools": "82.0.0"}, "error", "dependency-too-new", '"setuptools<70"'),
        ({**V2, "numpy": "1.24.0"}, "warning", "dependency-too-new", "np.int"),
        ({**V2, "mmdet": "2.26.0", "numpy": "1.24.0"}, "error", "dependency-too-new", "env --to 2.26"),
        ({**V2, "torch": "1.4.0"}, "error", "versions-do-not-fit", "torch>=1.5"),
        ({**V2, "torch": None}, "error", "not-installed", "torch is not installed"),
        ({**V3, "mmcv": "2.2.0"}, "error", "versions-do-not-fit", "env --to 3.3"),
        ({**V3, "mmcv": None, "mmcv-lite": "2.1.0"}, "error", "no-operators", "env --to 3.3"),
        ({**V3, "mmengine": "0.7.0"}, "error", "versions-do-not-fit", "mmengine>=0.7.1"),
        ({**V3, "mmengine": None}, "error", "not-installed", "env --to 3.3"),
        ({**V3, "numpy": "2.0.0rc1"}, "error", "dependency-too-new", '"numpy<2"'),
        ({**V3, "setuptools": "70.0.0"}, "warning", "dependency-too-new", "on a GPU"),
        ({**V3, "mmdet": "4.0.0"}, "warning", "unknown-version", "4.0.0"),
        ({**V3, "albumentations": "1.4.8"}, "warning", "dependency-too-new", "albumentations==1.3.1"),
        (
            {**V3, "mmengine": "0.10.5", "torch": "2.5.0", "transformers": "4.45.2"},
            *("error", "dependency-too-new", "mmengine==0.10.7"),
        ),
        (
            {**V3, "mmcv": "2.2.0", "torch": "2.4.0"},
            "error",
            "versions-do-not-fit",
            "env --to 3.3",
        ),
        (
            {**FORK, "onedl-mmdetection": None, "mmdet": "3.3.0"},
            "error",
            "versions-do-not-fit",
            "env --to 3.3",
        ),
        ({**FORK, "onedl-mmcv": None}, "error", "not-installed", "env --to 3.5"),
        ({**FORK, "mmcv": "2.1.0"}, "error", "two-mmcvs", "env --to 3.5"),
        ({**FORK, "mmengine": "0.10.12"}, "error", "fork-and-upstream", "install onedl-mmengine==0.10.12"),
        ({**FORK, "torch": "2.3.0"}, "warning", "versions-do-not-fit", "torch>=2.4"),
        ({}, "error", "not-installed", "mmdet is not installed"),
    ],
)
def test_each_fault_gets_its_one_cause(env, stack, severity, code, words):
    (finding,) = faults(env.install(stack))
    assert (finding.severity, finding.code) == (severity, code)
    assert words in str(finding)


def test_a_python_that_is_too_old_to_build_on_is_not_named(env):
    env.install({**V2, "mmcv-full": None}).pretend_python((3, 7, 16))
    assert [fault.fix for fault in faults(env)] == ["mmmigrate env --to 2.28 -o mmdet-env"]


def test_what_env_mends_is_no_fault(env):
    env.install(
        {**V2, "mmdet": "2.26.0", "mmcv-full": None, "mmcv": "1.7.0", "torch": "2.14.1", "numpy": "2.4.0"}
    )
    assert faults(env)
    env.write("mmmigrate_env.py", "")
    env.write("start.pth", "import mmmigrate_env\n")
    assert not faults(env)


def test_a_setting_that_3x_ignores_is_a_fault(env, tmp_path):
    (tmp_path / "a.py").write_text(
        "default_scope = 'mmdet'\ntrain_dataloader = dict()\nresume_from = 'a.pth'\n"
    )
    assert any("load_from" in str(fault) for fault in faults(env.install(V3), "a.py"))


def test_the_fork_gets_its_own_mmcv_and_its_own_target(env):
    (env.install(FORK).site / "mmcv" / EXTENSION).unlink()
    diagnosis = diagnose_environment(FIXTURES / "faster_rcnn_1x.py", python=env.python, probe=False)
    assert diagnosis.findings[0].fix == f"mmmigrate env --to 3.5 -o mmdet-env --python {env.python}"
    assert "--to 3.5" in diagnosis.migrate_command


def test_a_checkout_is_installed_itself_and_not_its_namesake_from_the_index(env, tmp_path, monkeypatch):
    monkeypatch.chdir(checkout(tmp_path / "project", "2.25.3"))
    command = diagnose_environment(python=env.install(V2).python, probe=False).install_command
    assert command.startswith(f"mmmigrate env {tmp_path / 'project'} -o")


def test_what_was_patched_by_hand_is_believed(env):
    env.install({**V3, "mmcv": "2.2.0", "setuptools": "70.0.0"})
    env.write("mmdet/__init__.py", "mmcv_minimum_version = '2.0.0rc4'\nmmcv_maximum_version = '2.3.0'\n")
    env.write("torch/utils/cpp_extension.py", "import packaging\n")
    assert [(fault.severity, fault.code) for fault in faults(env)] == [("warning", "versions-do-not-fit")]


def test_uninstalling_one_of_two_mmcvs_leaves_neither(env):
    shutil.rmtree(env.install(V2).site / "mmcv")
    (env.site / "mmcv/ops").mkdir(parents=True)
    assert "pip lists mmcv-full 1.7.2, but its files are gone" in faults(env)[0].message


def test_operators_for_another_python_are_seen_by_their_name(env):
    (env.install(V2).site / "mmcv" / EXTENSION).rename(env.site / "mmcv/_ext.cpython-35m-x86_64-linux-gnu.so")
    assert [fault.code for fault in faults(env)] == ["operators-do-not-fit"]


def checkout(folder, version):
    (folder / "mmdet").mkdir(parents=True)
    (folder / "mmdet/__init__.py").write_text("raise SystemExit(7)")
    (folder / "mmdet/version.py").write_text(f"__version__ = '{version}'")
    return folder


@pytest.mark.parametrize("way", ["current folder", "PYTHONPATH"])
def test_a_checkout_shadows_the_installed_mmdet(env, tmp_path, monkeypatch, way):
    folder = checkout(tmp_path / "mmdetection", "2.26.0")
    (folder / ("json.py" if way == "current folder" else "notes.py")).write_text("raise SystemExit(7)")
    monkeypatch.chdir(folder) if way == "current folder" else monkeypatch.setenv("PYTHONPATH", str(folder))
    (finding,) = faults(env.install(V2))
    assert (finding.code, finding.file) == ("shadowed", str(folder / "mmdet"))
    assert "finds this mmdet 2.26.0, not the installed mmdet 2.28.2" in finding.message


def test_an_editable_install_does_not_shadow_itself(env, tmp_path, monkeypatch):
    folder = checkout(tmp_path / "mmdetection", "2.28.2")
    (folder / "mmdet.egg-info").mkdir()
    (folder / "mmdet.egg-info/PKG-INFO").write_text("Name: mmdet\nVersion: 2.5.0\n")
    env.install({**V2, "mmdet": None}).write("easy-install.pth", f"{folder}\n")
    monkeypatch.chdir(folder)
    assert not faults(env)


def test_a_checkout_that_was_never_built_shows_its_version(env, tmp_path):
    (checkout(tmp_path, "") / "mmdet/version.py").unlink()
    (tmp_path / "setup.py").write_text("MAJOR = 1\nMINOR = 0\nPATCH = ''\nSUFFIX = 'rc1'\n")
    (finding,) = faults(env.install({**V1, "mmdet": None}))
    assert "mmdet 1.0.0rc1 has no compiled operators" in finding.message


@pytest.mark.parametrize(
    ("torch", "code", "words"),
    [
        ("import time; time.sleep(60)", "not-probed", "within 1 seconds"),
        ("import os; os.abort()", "import-fails", "died"),
    ],
)
def test_a_probe_that_hangs_or_crashes_is_a_finding(env, torch, code, words):
    env.install(V3).write("torch/__init__.py", torch)
    (finding,) = faults(env, probe=True, timeout=1 if code == "not-probed" else 60)
    assert finding.code == code and "importing torch" in finding.message and words in finding.message


def test_the_probe_tells_foreign_operators_from_another_failure(env):
    (env.install(V3).site / "mmcv" / EXTENSION).unlink()
    for file in ("torch/__init__.py", "mmcv/__init__.py"):
        env.write(file, "print('noise')")
    env.write("mmcv/_ext.py", "raise ImportError('undefined symbol: _ZN2at5otherE')")
    assert [fault.code for fault in faults(env, probe=True)] == ["operators-do-not-fit"]
    env.write("mmcv/__init__.py", "import no_such_cv2")
    assert [fault.code for fault in faults(env, probe=True)] == ["import-fails"]


@pytest.mark.parametrize("python", ["missing", "true", __file__])
def test_what_is_not_python_is_refused(python):
    with pytest.raises(MigrateError, match="bad-interpreter"):
        diagnose_environment(python=python)


def test_python_3_6_can_be_examined(env, monkeypatch):
    found = [shutil.which("python3.6"), *Path.home().glob(".pyenv/versions/3.6*/bin/python")]
    works = [
        path for path in found if path and not subprocess.run([path, "-V"], capture_output=True).returncode
    ]
    if not works:
        pytest.skip("needs Python 3.6")
    monkeypatch.setenv("PYTHONPATH", str(env.install({**V1, "mmcv": "1.1.5"}).site))
    diagnosis = diagnose_environment(python=works[0])
    assert diagnosis.python_version.startswith("3.6") and diagnosis.packages["mmcv"] == "1.1.5"
    assert any("impad" in finding.message for finding in diagnosis.findings)


def test_both_ways_out_come_last_and_the_migration_ends_the_complaint(cli, env):
    doctor = ("doctor", "--python", env.install(V3).python, "--no-probe", "--format", "json")
    run = cli(*doctor, FIXTURES / "faster_rcnn_1x.py")
    first, install, migrate = run.json["findings"]
    assert (run.code, first["code"]) == (1, "config-for-other-release")
    assert "git clone -b v1.2.0" in install["fix"] and migrate["fix"] == run.json["migrate_command"]
    words = shlex.split(migrate["fix"])
    assert cli(*words[1:]).code == 0
    assert cli(*doctor, words[-1]).json["findings"] == []


@pytest.mark.parametrize(
    ("stack", "config", "severity", "installs", "migrates"),
    [
        (V2, "train_dataloader = dict(batch_size=2)", "error", "--to 3.3", False),
        (V3, "data = dict(samples_per_gpu=2)", "error", "--to 2.28", True),
        (V1, "data = dict(samples_per_gpu=2)", "error", "--to 2.28", False),
        (V2, (FIXTURES / "tables_half_migrated.py").read_text(), None, None, True),
        (
            {**V2, "mmdet": "2.7.0", "mmcv-full": "1.2.7"},
            "model = dict(init_cfg=None)",
            "error",
            "--to 2.28",
            False,
        ),
    ],
    ids=["3 on 2", "2 on 3", "2 on 1", "half migrated", "late 2 on early 2"],
)
def test_a_config_for_another_release(env, tmp_path, stack, config, severity, installs, migrates):
    (tmp_path / "a.py").write_text(config)
    diagnosis = diagnose_environment("a.py", python=env.install(stack).python, probe=False)
    assert diagnosis.findings[0].code == "config-for-other-release"
    assert bool(diagnosis.migrate_command) == migrates
    if severity:
        assert diagnosis.findings[0].severity == severity and installs in diagnosis.install_command


@pytest.mark.parametrize("needs", [one for one in NEEDS if "rc" not in one.since], ids=lambda one: one.since)
def test_an_environment_gets_the_mmcv_that_its_release_takes(needs):
    companions = companions_of(Version(needs.since))
    assert within(Version(companions.mmcv), needs.mmcv)
    assert not needs.mmengine or within(Version(companions.mmengine), needs.mmengine)


def test_nothing_heavy_is_imported():
    code = (
        "import sys, mmmigrate; mmmigrate.diagnose_environment(sys.argv[1], probe=False); print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", code, FIXTURES / "faster_rcnn_1x.py"], text=True)
    assert not {"torch", "mmcv", "mmdet", "numpy", "libcst", "rich"} & set(modules.split())
