"""Each case must get its finding, and real mmdet must then do what the finding says."""

import zlib

import pytest

from tests.data import real_mmdet
from tests.data.cases import all_cases

CASES = all_cases()


def describe(result):
    return "\n".join(map(str, result.findings))


@pytest.mark.parametrize("case", CASES, ids=str)
def test_the_cause_is_named_and_nothing_else_is_an_error(case, check):
    result = check(case.project())
    severity, _, code = case.expected.partition(" ")
    severity = "error" if severity in ("crash", "wrong") else severity
    if code:
        named = [one for one in result.findings if (one.severity, one.code) == (severity, code)]
        assert any(case.says in str(one) for one in named), describe(result)
    graver = ("error",) if severity in ("error", "warning") else ("error", "warning")
    assert not [one for one in result.findings if one.severity in graver and one.code != code], describe(
        result
    )


def sampled(case):
    """A fifth of the cases run every time. A new case does not change which."""
    is_sampled = zlib.crc32(str(case).encode()) % 5 == 0
    return pytest.param(case, marks=[pytest.mark.mmdet(case.major), *[pytest.mark.sweep] * (not is_sampled)])


@pytest.mark.parametrize("case", [sampled(case) for case in CASES], ids=str)
def test_mmdet_does_what_was_predicted(case, check):
    if "lvis" in str(case):
        pytest.importorskip("lvis")
    result = check(case.project())
    real = real_mmdet.run(case.major)
    assert bool(real.crash) == case.expected.startswith("crash"), repr(real.crash)
    predicted = {one.split: one.images for one in result.datasets}
    assert {split: predicted[split] for split in real.lengths} == real.lengths
    if real.crash:
        errors = [one.message for one in result.findings if one.severity == "error"]
        assert any(type(real.crash).__name__ in message for message in errors), (
            f"{real.crash!r}\n{describe(result)}"
        )
