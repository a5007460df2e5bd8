import random
import re
import subprocess
import sys

import pytest

from mmmigrate import MigrateError, diagnose_environment
from mmmigrate.doctor.messages import TOPICS
from tests.conftest import ROOT

CAUSES = [cause for topic in TOPICS.values() for cause in topic]
TABLES = """\
2020-10-30 08:01:11,204 - mmdet - WARNING - "imgs_per_gpu" is deprecated in MMDet V2.0.
MMDetection: 2.5.0+
2020-10-30 08:01:14,870 - mmdet - WARNING - The model and loaded state dict do not match exactly

unexpected key in source state_dict: backbone.conv1.weight, backbone.bn1.weight, bbox_head.0.fc_cls.weight

missing keys in source state_dict: conv1.weight, bn1.weight

Traceback (most recent call last):
  File "/content/mmdetection/mmdet/datasets/samplers/group_sampler.py", line 36, in __iter__
    indices = np.concatenate(indices)
ValueError: need at least one array to concatenate
"""


@pytest.fixture
def explain(tmp_path):
    def run(content, config=None):
        (tmp_path / "log").write_bytes(content.encode() if isinstance(content, str) else content)
        return diagnose_environment(config, log=tmp_path / "log").findings

    return run


def test_each_cause_in_a_log_is_named_at_its_line_with_its_cure(explain):
    old, detector, empty = explain(TABLES, "my tables.py")
    assert (old.line, old.severity, old.fix) == (
        1,
        "warning",
        "mmmigrate config 'my tables.py' --to 2.5 -o new.py",
    )
    assert detector.line == 5 and "load_from" in detector.fix
    assert (empty.line, empty.fix) == (12, "mmmigrate check-data 'my tables.py'")


@pytest.mark.parametrize(
    "retype",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace('"', "&quot;"),
        lambda text: text.replace('"imgs_per_gpu"', "\u201cimgs_per_gpu\u201d").replace(" ", "\xa0"),
        lambda text: text.replace("one array", "one\n  array").replace("least", "\x1b[0;31mleast\x1b[0m"),
        lambda text: b"\xd6\xd0\0" + text.encode(),
    ],
)
def test_a_pasted_log_reads_like_the_original(explain, retype):
    assert [finding.code for finding in explain(retype(TABLES))] == [
        finding.code for finding in explain(TABLES)
    ]


@pytest.mark.parametrize("cause", CAUSES, ids=lambda cause: cause.title[:40])
def test_no_message_is_hidden_by_another_row(explain, cause):
    for message in cause.messages:
        text = re.sub(r"\{([^,}]*).*?\}", r"\1", message).replace("...", "x")
        assert [finding.message.partition("\n")[0] for finding in explain(text)][:1] == [
            cause.title.replace("TOOLBOX", "mmdet")
        ]


def test_the_keys_of_a_large_detector_may_fill_a_very_long_line(explain):
    log = TABLES.replace("backbone.bn1.weight, ", "backbone.stage4.0.branches.0.0.bn1.weight, " * 3000)
    assert "a whole detector" in explain(log)[1].message


def test_a_harmless_mismatch_does_not_hide_a_real_one(explain):
    harmless = "unexpected key in source state_dict: fc.weight, fc.bias\n"
    assert [finding.severity for finding in explain(harmless)] == ["note"]
    both = explain(harmless + "missing keys in source state_dict: layer1.0.conv1.weight")
    assert [finding.severity for finding in both] == ["note", "warning"]


def test_source_lines_in_a_traceback_are_not_messages(explain):
    log = "    f'MMCV=={mmcv.__version__} is used but incompatible. '\nRuntimeError: CUDA out of memory\n"
    (finding,) = explain(log)
    assert (finding.code, finding.line) == ("unknown-message", 2) and "CUDA out of memory" in finding.message


def test_a_log_can_be_piped_in(cli):
    run = cli(
        "doctor", "--log", "-", input="TypeError: impad() takes 1 positional argument but 2 \x1b]0;were given"
    )
    assert run.code == 1 and "<stdin>:1: error[versions-do-not-fit]" in run.err and "\x1b" not in run.err


def test_a_huge_log_is_refused(tmp_path):
    with open(tmp_path / "log", "wb") as file:
        file.truncate(2**27)
    with pytest.raises(MigrateError, match="too-large"):
        diagnose_environment(log=tmp_path / "log")


def test_any_mixture_of_messages_gets_findings_at_lines_that_exist(explain):
    rng = random.Random(0)
    pieces = [
        piece
        for cause in CAUSES
        for message in cause.messages
        for piece in re.split(r"[{},]|\.\.\.", message)
    ]
    for _ in range(60):
        text = "".join(
            rng.choice(pieces) + rng.choice(["", " ", "\n", "MMDetection: 9rc"]) for _ in range(30)
        )
        findings = explain(text)
        assert findings and all(1 <= (finding.line or 1) <= text.count("\n") + 1 for finding in findings)


def test_the_page_of_errors_is_current():
    page = subprocess.check_output([sys.executable, ROOT / "scripts/list_errors.py"], encoding="utf-8")
    assert page == (ROOT / "docs/errors.md").read_text(encoding="utf-8"), (
        "run scripts/list_errors.py > docs/errors.md"
    )


@pytest.mark.parametrize(
    ("config", "message", "code", "says"),
    [
        ("model = dict(type='FPN', colour=1)", "colour", "logged-config", "named below"),
        ("model = dict(type='FPN')", "colour", "logged-script", "the config has no `colour`"),
        ("model = dict(type='RoIAlign', out_size=7)", "out_size", "config-for-other-release", "--to 2.28"),
        ("model = dict(type='MyNet', colour=1)", "colour", "config-for-other-release", "the cause open"),
    ],
)
def test_the_config_settles_what_an_unexpected_keyword_leaves_open(
    explain, tmp_path, config, message, code, says
):
    (tmp_path / "a.py").write_text(f"{config}\nrunner = dict(type='EpochBasedRunner', max_epochs=1)\n")
    first = explain(
        f"TypeError: __init__() got an unexpected keyword argument '{message}'", tmp_path / "a.py"
    )[0]
    assert first.code == code and says in str(first)


def test_an_error_with_no_message_is_still_an_error(explain):
    (finding,) = explain("Traceback (most recent call last):\n    assert ready\nAssertionError\n")
    assert (finding.severity, finding.line) == ("warning", 3)


@pytest.mark.parametrize(
    ("log", "says"),
    [
        (
            'File "/env/mmpose/__init__.py", line 24\nAssertionError: MMCV==2.1.0 is used but incompatible.',
            "mmpose does not",
        ),
        (
            "C:\\mmyolo\\__init__.py\nC:\\mmdet\\__init__.py\nMMCV==2.2.0 is used but incompatible.",
            "mmdet does not",
        ),
        (
            'Collecting mmcv==2.1.0\nFile "/tmp/pip-build-env-b/build_meta.py"\n'
            "ModuleNotFoundError: No module named 'pkg_resources'\nERROR: Failed to build 'mmcv' when",
            "mmmigrate env --to 3.3",
        ),
        (
            "KeyError: 'PackDetInputs is not in the mmaction::transform registry.",
            "init_default_scope('mmdet')",
        ),
        ("ImportError: cannot import name 'Config' from 'mmcv' (/env/mmcv)", "now `mmengine.Config`"),
        ("RuntimeError: nms_impl: implementation for device mps:0 not found.", "device='cpu'"),
    ],
)
def test_a_log_gets_one_cause_with_the_package_that_raised_it(explain, log, says):
    (finding,) = explain(log)
    assert says in str(finding)


def test_a_misspelt_type_is_found_in_the_config(explain, tmp_path):
    (tmp_path / "a.py").write_text(
        "model = dict(type='FasterRCNNN')\nrunner = dict(type='EpochBasedRunner')\n"
    )
    first, fault = explain("KeyError: 'FasterRCNNN is not in the models registry'", tmp_path / "a.py")
    assert (first.code, fault.code, fault.line) == ("logged-config", "unknown-type", 1)
