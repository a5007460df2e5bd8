"""A pipeline that is called wrong scores perfect detections as wrong, and mmdet's own are never called so."""

import pytest

from mmmigrate.data.checks.config_only import check_pipelines
from mmmigrate.findings import MigrateError
from mmmigrate.source.read.config import ConfigReader
from tests.conftest import INSTALLED
from tests.data.cases.pipelines import flip, take
from tests.data.projects import Project
from tests.sampling import sample_and_sweep
from tests.weights.detectors import stock_configs


def score_of_a_perfect_detector():
    """It finds each box where the pipeline has put it, and maps it back as mmdet's heads do."""
    import torch
    from mmdet.registry import DATASETS, METRICS
    from mmdet.utils import register_all_modules
    from mmengine import Config

    register_all_modules()
    config = Config.fromfile("cfg.py")
    settings, metric = config.val_dataloader.dataset, METRICS.build(config.val_evaluator)
    dataset = DATASETS.build(settings)
    metric.dataset_meta = dataset.metainfo
    settings.pipeline.sort(key=lambda step: not step["type"].startswith("Load"))
    for index, seen in enumerate(DATASETS.build(settings)[i]["data_samples"] for i in range(len(dataset))):
        boxes, labels = seen.gt_instances.bboxes.tensor, seen.gt_instances.labels
        found = dict(bboxes=boxes / torch.tensor(seen.scale_factor * 2), labels=labels, scores=torch.ones(1))
        metric.process({}, [dict(dataset[index]["data_samples"].to_dict(), pred_instances=found)])
    return metric.evaluate(len(dataset))["pascal_voc/mAP"]


@pytest.mark.mmdet(3)
@pytest.mark.parametrize("fault", [None, "truth first", "flip", "second resize"])
def test_a_finding_comes_exactly_when_perfect_detections_score_zero(check, fault):
    project = Project(3, form="voc")
    steps = project.val["pipeline"]
    steps[1]["scale"] = (192, 144)
    if fault == "truth first":
        steps.insert(1, take(project.val, "LoadAnnotations"))
    elif fault == "flip":
        steps.insert(2, dict(flip(project, 1.0), direction="diagonal"))
    elif fault:
        steps.insert(1, dict(type="Resize", scale=(128, 96)))
    assert [one.code for one in check(project).findings] == ["truth-displaced"] * bool(fault)
    assert score_of_a_perfect_detector() == (0 if fault else 1)


def test_stock_data_beside_carried_data_must_normalise_too(check):
    project, old = Project(3), Project(2)
    project.model["data_preprocessor"] = dict(type="DetDataPreprocessor")
    project.val = dict(old.val, type="carried.CocoDataset")
    project.val["pipeline"] = [dict(type="carried.Pipeline", transforms=old.val["pipeline"])]
    errors = [one for one in check(project).findings if one.code == "normalisation"]
    assert [one.severity for one in errors] == ["error"]
    project.train["pipeline"].insert(-1, eval(errors[0].fix.partition("the step ")[2]))
    assert "normalisation" not in [one.code for one in check(project).findings]


@pytest.mark.mmdet
@sample_and_sweep(60)
def test_mmdets_own_pipelines_have_no_fault(choose):
    reader, found = ConfigReader(str(stock_configs())), {}
    for path in choose(stock_configs().glob("[!_]*/*.py")):
        try:
            config = reader.read(str(path))
        except MigrateError:
            continue  # Its base is in another toolbox.
        found[path.stem] = [one.code for one in check_pipelines(config, INSTALLED) if one.severity == "error"]
    assert len(found) > 50
    # mmdet 3.3.0 ships this one with the `data` of 2.x.
    assert {name for name, codes in found.items() if codes} <= {"ga-fast-rcnn_r50-caffe_fpn_1x_coco"}
