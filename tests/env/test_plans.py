"""What an environment is to hold, for each kind of project. Nothing is installed."""

import configparser
import json
import shutil

import pytest

from mmmigrate import MigrateError, migrate_project
from mmmigrate.env import extensions
from mmmigrate.env.own_wheels import OWN_REQUIREMENTS
from mmmigrate.env.plan import make_plan
from mmmigrate.knowledge.releases import V3, Release
from tests.conftest import ROOT

KERNEL = "__global__ void f(float *to) {\n  if (to) { to[0] = 1; }  // one\n}\nvoid g() { AT_CHECK(1); }\n"


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def fork(version="2.12.0", root=""):
    files = {"__init__.py": "", "models/detectors/base.py": "", "version.py": f"__version__ = '{version}'"}
    return {f"{root}mmdet/{name}": content for name, content in files.items()}


def plan(folder, files, to=None, named=None, base=None):
    return make_plan(write(folder, files), to, named, base)


def refusal(*arguments, **options):
    with pytest.raises(MigrateError) as caught:
        plan(*arguments, **options)
    return caught.value.finding


@pytest.mark.parametrize(
    "files, mmdet, mmcv",
    [
        (fork("2.7.0"), "2.7.0", "1.2.7"),
        (fork("3.0.0rc6"), "3.0.0rc6", "2.0.1"),
        ({**fork("2.2.0"), "requirements/runtime.txt": "numpy\nmmcv-full>=1.3\n"}, "2.2.0", "1.4.0"),
        ({**fork("2.8.0"), "mmdet/__init__.py": "mmcv_minimum_version = '1.3.9'"}, "2.8.0", "1.4.0"),
        (
            {**fork(), "mmdet/version.py": "", "setup.py": "MAJOR = 1\nMINOR = 0\nPATCH = ''"},
            "1.0.0",
            "0.2.16",
        ),
        ({**fork(), "mmdet/version.py": "", "mmdet/VERSION": "2.2.0\r\n"}, "2.2.0", "0.6.2"),
    ],
)
def test_a_fork_is_used_where_it_lies_with_the_mmcv_of_its_time(files, mmdet, mmcv, tmp_path):
    made = plan(tmp_path, files)
    assert (str(made.mmdet), made.companions.mmcv) == (mmdet, mmcv)
    assert made.packages == {"mmdet": [str(tmp_path / "mmdet")]} and not made.installs_mmdet


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_plugin_gets_the_release_that_it_names(encoding, tmp_path):
    text = "mmdet==2.19.0\r\ntimm==0.4.12  # for Swin\r\n".encode(encoding)
    made = plan(tmp_path, {"requirements.txt": text, "README.md": "Built on MMDetection v2.10.0."})
    assert str(made.mmdet) == "2.19.0" and made.installs_mmdet and made.folders == [str(tmp_path)]
    assert [(one.text, one.at.line) for one in made.wanted] == [("mmdet==2.19.0", 1), ("timm==0.4.12", 2)]


def test_a_project_that_names_no_release_gets_that_of_its_configs_and_is_told(tmp_path):
    made = plan(tmp_path, {"mine.py": (ROOT / "configs_fixtures/mask_rcnn_2x.py").read_bytes()})
    assert str(made.mmdet) == "2.28.2" and "--from" in made.findings[0].fix
    named = make_plan(tmp_path, None, Release(2, 14), None)
    assert str(named.mmdet) == "2.14.0" and not named.findings
    assert refusal(tmp_path / "other", {"notes.txt": ""}).code == "release-not-named"


def test_a_release_that_pip_lacks_needs_a_checkout(tmp_path):
    files = {"mine.py": (ROOT / "configs_fixtures/faster_rcnn_1x.py").read_bytes()}
    assert "--mmdet" in refusal(tmp_path / "old", files).fix
    made = plan(tmp_path / "old", files, base=write(tmp_path / "checkout", fork("1.2.0")))
    assert str(made.mmdet) == "1.2.0" and made.packages == {"mmdet": [str(tmp_path / "checkout/mmdet")]}
    assert refusal(tmp_path / "old", files, base=tmp_path / "old").code == "needs-checkout"


def test_an_overlay_lies_over_the_installed_mmdet_or_over_another_fork(tmp_path):
    files = {"mmdet/models/net.py": "", "helpers/more.py": "", "README.md": "pip install mmdet==2.11.0"}
    assert plan(tmp_path / "top", files).settings("site")["packages"]["mmdet"][1] == "site/mmdet"
    base = write(tmp_path / "base", {**fork(), "helpers/__init__.py": "", "requirements.txt": "timm"})
    made = plan(tmp_path / "top", files, base=base)
    assert made.packages == {
        name: [str(tmp_path / "top" / name), str(base / name)] for name in ("mmdet", "helpers")
    }
    assert [one.text for one in made.wanted] == ["timm<0.7"]


def test_two_forks_in_one_folder_are_two_projects(tmp_path):
    assert refusal(tmp_path, {**fork(root="a/"), **fork(root="b/")}).code == "several-projects"


def test_a_moved_project_and_a_target_get_stock_mmdet(tmp_path):
    migrate_project(ROOT / "examples/harbour", output=tmp_path / "moved", to="3.5")
    assert str(make_plan(tmp_path / "moved", None, None, None).mmdet) == "3.5.1"
    made = plan(tmp_path / "fork", fork(), to=V3)
    assert str(made.mmdet) == "3.3.0" and not made.packages


def test_requirements_as_people_write_them(tmp_path):
    lines = [
        "-r requirements/runtime.txt",
        "-r requirements/tests.txt",
        "-e .",
        "sklearn==0.0",
        "einops=0.4.1=pyhd8ed1ab_0",
        "certifi @ file:///tmp/build/certifi_1/work",
        "git+https://example.org/cocoapi.git#subdirectory=PythonAPI",
        "yacs==0.1.8 \\",
        "    --hash=sha256:00",
        "pip install this",
        "-r missing.txt",
    ]
    files = {
        "requirements.txt": "\n".join(lines),
        "requirements/runtime.txt": "six; python_version > '3'\n-r ../requirements.txt",
        "requirements/tests.txt": "flake8",
        "mmdet/models/net.py": "import timm\nimport unheard_of\ntry:\n    import wandb\nexcept: pass",
        "tools/plot.py": "import seaborn",
        "configs/b.py": "_base_ = '../_base_/datasets/lvis_v1_instance.py'",
        "configs/a.py": "x = dict(type='Albu')\n# dict(type='TensorboardLoggerHook')",
    }
    made = plan(tmp_path, {**fork(), **files})
    assert {one.name: one.text for one in made.wanted} == {
        "six": 'six; python_version > "3"',
        "scikit-learn": "scikit-learn",
        "einops": "einops==0.4.1",
        "certifi": "certifi",
        "pycocotools": lines[6],
        "yacs": "yacs==0.1.8",
        "albumentations": "albumentations==1.3.1",
        "timm": "timm<0.7",
        "lvis": "lvis",
    }
    said = [(one.severity, one.code, one.line) for one in made.findings]
    left_out = [("note", "requirement-left-out", line) for line in (2, 3)]
    assert said == [*left_out, ("error", "bad-requirement", 10), ("error", "cannot-read", None)]


def test_only_stock_kernels_get_our_operators(tmp_path, monkeypatch):
    (tmp_path / "stock.json").write_text(json.dumps(list(extensions.fingerprints(KERNEL.encode()))))
    monkeypatch.setattr(extensions, "STOCK_KERNELS", tmp_path / "stock.json")
    files = {
        "setup.py": "CUDAExtension(name='mmdet.ops.turn_cuda'), CUDAExtension('quick_cuda')",
        "mmdet/ops/roi_pool/a.py": "from . import roi_pool_cuda",
        "mmdet/ops/roi_pool/src/a.cu": KERNEL.replace("AT_CHECK", "TORCH_CHECK")
        .replace("one", "")
        .replace("\n", "\r\n"),
        "mmdet/ops/roi_align/functions/a.py": "from .. import roi_align_cuda",
        "mmdet/ops/roi_align/src/a.cu": KERNEL.replace("= 1", "= 2"),
        "mmdet/ops/own.py": "from . import (\n    turn_cuda)\ntry:\n    import quick_cuda\nexcept: pass",
    }
    made = plan(tmp_path / "fork", {**fork(), **files})
    assert made.extensions == {"roi_pool_cuda": True, "roi_align_cuda": False, "turn_cuda": False}
    assert {one.file.rpartition("ops/")[2] for one in made.findings} == {"roi_align/src/a.cu", "own.py"}


def test_an_environment_gives_mmmigrate_what_it_requires():
    setup = configparser.ConfigParser(interpolation=None)
    setup.read(ROOT / "setup.cfg")
    assert setup["options"]["install_requires"].split() == list(OWN_REQUIREMENTS)


@pytest.mark.parametrize(
    "words, code",
    [
        (["nowhere", "-o", "new"], "cannot-read"),
        (["--to", "1.2", "-o", "new"], "bad-option"),
        (["--from", "2.12", "-o", "new"], "bad-option"),
        (["-o", "new", "--python", "nowhere"], "bad-interpreter"),
        (["-o", "new", "--python", "/bin/true"], "bad-interpreter"),
        (["-o", "taken"], "folder-in-use"),
        (["-o", "taken/lib"], "folder-in-use"),
    ],
)
def test_a_refusal_changes_nothing(words, code, cli, tmp_path):
    write(tmp_path, {"taken/lib": "mine"})
    run = cli("env", *words, "--format", "json")
    assert (run.code, run.json["findings"][0]["code"]) == (2, code)
    assert [one.name for one in tmp_path.rglob("*")] == ["taken", "lib"]


@pytest.mark.mmdet(3)
def test_here_never_replaces_a_compiled_mmcv_that_works(cli):
    run = cli("env", "--here", "--to", "2.28")
    assert run.code == 2 and "mmcv-in-the-way" in run.err


def test_moved_code_keeps_the_libraries_that_it_was_written_with(tmp_path):
    old = shutil.copytree(ROOT / "examples/harbour", tmp_path / "old")
    module = old / "harbour/backbone.py"
    module.write_text(f"{module.read_text()}\nimport timm\nblock = timm.models.layers.Mlp\n")
    migrate_project(old, output=tmp_path / "new")
    assert "timm<0.7" in [one.text for one in make_plan(tmp_path / "new", None, None, None).wanted]
    assert '"timm<0.7"' in (tmp_path / "new/pyproject.toml").read_text()
