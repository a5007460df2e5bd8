"""Each argument of 2.28 does the same after the migration, or there is an error at its line.

verdicts.json holds what the whole sweep found. To write it again, run this file with `-m sweep` on the 3.3
stack, with MMMIGRATE_WRITE_VERDICTS=1 and with albumentations 1.3 and panopticapi on the path.
"""

import json
import os
import re
from collections import Counter
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.arguments import data_cases, form_cases, head_cases, judge, pipeline_cases, project, schedule_cases
from tests.conftest import ROOT
from tests.sampling import sample_and_sweep

VERDICTS = Path(__file__).with_name("verdicts.json")
STORED = json.loads(VERDICTS.read_text())
# The same weights are saved, under other names or in another folder.
OTHER_FILE_NAMES = ["CheckpointHook: by_epoch", "EvalHook: out_dir"]
NOT_RUN_ARGUMENTS = re.findall(
    r"`([\w.]+)`", (ROOT / "docs/reference/arguments-not-compared.md").read_text(encoding="utf-8")
)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("arguments")
    project.write_data(folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        yield folder


@pytest.fixture(scope="module")
def cases(stack_python, root):
    stock = next(Path(stack_python(2)).parents[1].glob("lib/*/site-packages/mmdet/.mim/configs"))
    every = [
        case
        for module in (pipeline_cases, data_cases, schedule_cases, head_cases, form_cases)
        for case in module.CASES
    ]
    every += head_cases.of_families(stock, root)
    assert len({case.name for case in every}) == len(every)
    return {case.name: case for case in every}


def verdicts_of_arguments(cases):
    """An argument is the same only if it is so with every value that was tried."""
    found = {}
    for name, case in cases.items():
        for argument in case.arguments:
            is_same = STORED[name] == "same" and found.get(argument) != "different"
            found[argument] = "same" if is_same else "different"
    return found


@pytest.mark.mmdet(2)
def test_every_argument_has_a_verdict_and_the_docs_count_them(cases):
    from tests.arguments.signatures import list_arguments

    assert sorted(STORED) == sorted(cases)
    assert [name for name, verdict in STORED.items() if verdict not in ("same", "error")] == OTHER_FILE_NAMES
    found, verdicts = verdicts_of_arguments(cases), {}
    for owner, names in list_arguments().items():
        for argument in (f"{owner}.{name}" for name in names):
            is_listed = owner in NOT_RUN_ARGUMENTS or argument in NOT_RUN_ARGUMENTS
            verdicts[argument] = found.get(argument, "not run" if is_listed else None)
    assert [argument for argument, verdict in verdicts.items() if verdict is None] == []
    counts = Counter(verdicts.values())
    row = f"| {len(verdicts)} | {counts['same']} | {counts['different']} | {counts['not run']} |"
    assert row in (ROOT / "docs/figures.md").read_text(encoding="utf-8")


@pytest.mark.mmdet(3)
@sample_and_sweep(30)
def test_the_verdicts_hold(choose, cases, root, stack_python):
    chosen = [cases[name] for name in choose(cases) if not cases[name].needs or find_spec(cases[name].needs)]
    recorded = judge.record_on_v2(stack_python(2), chosen, root)
    outcomes = {case.name: judge.judge(case, recorded[case.name]) for case in chosen}
    if os.environ.get("MMMIGRATE_WRITE_VERDICTS"):
        STORED.update({name: outcome.verdict for name, outcome in outcomes.items()})
        VERDICTS.write_text(json.dumps({name: STORED[name] for name in cases}, indent=1) + "\n")
    assert {name: outcome for name, outcome in outcomes.items() if outcome.verdict != STORED[name]} == {}


@pytest.mark.mmdet(3)
def test_without_its_rule_each_mended_case_is_found_to_differ(cases, root, stack_python):
    mended = [case for case in cases.values() if case.mend and "deformable" not in case.name]
    recorded = judge.record_on_v2(stack_python(2), mended, root)
    for case in mended:
        assert judge.judge(case, recorded[case.name]).verdict == "same", case.name
        assert judge.judge(case, recorded[case.name], skip=[case.mend]).difference, case.name


@pytest.mark.mmdet(3)
@sample_and_sweep(12)
def test_a_value_in_another_form_does_the_same_or_is_an_error(choose, cases, root, stack_python):
    plain = [case for case in cases.values() if STORED[case.name] == "same" and not case.needs]
    forms = {case.name: case for case in form_cases.in_other_forms(plain)}
    chosen = [forms[name] for name in choose(forms)]
    recorded = judge.record_on_v2(stack_python(2), chosen, root)
    valid = [case for case in chosen if isinstance(recorded[case.name], dict)]
    outcomes = {case.name: judge.judge(case, recorded[case.name]) for case in valid}
    print(len(valid), "of", len(chosen), "forms run on 2.28")
    assert outcomes
    assert {name: one for name, one in outcomes.items() if one.verdict not in ("same", "error")} == {}


# One for each part of mmmigrate.compat that no other test compares with 2.28.
OURS = (
    *("PhotoMetricDistortion: saturation_range_2", "RandomCrop: bbox_clip_border"),
    *(
        "Rotate: scale",
        "Translate: min_size",
        "Shear: max_shear_magnitude",
        "MultiScaleFlipAug: scale_factor_2",
    ),
    *(
        "Mosaic: min_bbox_size",
        "MixUp: ratio_range_2",
        "RandomAffine: min_area_ratio",
        "CopyPaste of boxes: selected",
    ),
    *("CustomDataset: proposal_file", "the middle format to train on", "balancing one of two classes"),
    *("CocoDataset.evaluate: metric_4", "VOCDataset.evaluate: metric", "XMLDataset at many thresholds"),
    *("few checkpoints and the best", "EvalHook: start_2", "an average and the best", "a hook that thaws"),
    *("batch norm and an odd batch", "a val phase"),
    *("a shift among crowds", "a centred crop among crowds"),
)
# A setting mends these, or stock mmdet differs by no more than chance could.
BY_SETTING = (
    "a crop between flips",
    "one channel with to_rgb",
    "the best by 'auto' with classwise and metric_items",
)


@pytest.mark.mmdet(3)
def test_our_parts_do_the_same_where_stock_ones_differ(cases, root, stack_python):
    recorded = judge.record_on_v2(stack_python(2), [cases[name] for name in OURS + BY_SETTING], root)
    differences = {name: judge.judge(cases[name], recorded[name]).difference for name in recorded}
    assert {name: difference for name, difference in differences.items() if difference} == {}
    assert [
        name for name in OURS if not judge.judge(cases[name], recorded[name], stock=True).difference
    ] == []
