"""Today's pycocotools in place of those that old releases used."""

from __future__ import annotations

import functools
from typing import Any

from mmmigrate.knowledge.aliases import FORKED_API_VERSIONS

_METHODS = {
    "get_ann_ids": "getAnnIds",
    "get_cat_ids": "getCatIds",
    "get_img_ids": "getImgIds",
    "load_anns": "loadAnns",
    "load_cats": "loadCats",
    "load_imgs": "loadImgs",
}
_NAMES = {
    "img_ann_map": "imgToAnns",
    "cat_img_map": "catToImgs",
    "img_ids": "imgIds",
    "cat_ids": "catIds",
    "area_rng": "areaRng",
    "cat_names": "catNms",
    "sup_names": "supNms",
}


def claim_forked_version(package: Any) -> None:
    """Up to 2.11, mmdet asks for OpenMMLab's forks of pycocotools and lvis, which need a compiler."""
    vars(package).setdefault("__version__", FORKED_API_VERSIONS[package.__name__])


def add_snake_case(module: Any) -> None:
    """That fork of pycocotools has a second name for each method, argument and index."""

    def missing(coco: Any, name: str) -> Any:
        if name in _METHODS:
            method = getattr(coco, _METHODS[name])
            return lambda *args, **kwargs: method(*args, **{_NAMES.get(k, k): v for k, v in kwargs.items()})
        return object.__getattribute__(coco, _NAMES.get(name, name))

    module.COCO.__getattr__ = missing


def accept_no_info(module: Any) -> None:
    """pycocotools 2.0.9 and 2.0.10 stop when they evaluate on a file that has no `info`."""
    stock = module.COCO.loadRes

    @functools.wraps(stock)
    def load_results(coco: Any, *args: Any, **kwargs: Any) -> Any:
        coco.dataset.setdefault("info", {})
        return stock(coco, *args, **kwargs)

    module.COCO.loadRes = load_results


def accept_listed_thresholds(module: Any) -> None:
    """With numpy 2, pycocotools stops on a list of IoU thresholds."""
    stock = module.COCOeval.summarize

    @functools.wraps(stock)
    def summarize(evaluation: Any, *args: Any, **kwargs: Any) -> Any:
        evaluation.params.iouThrs = module.np.array(evaluation.params.iouThrs, ndmin=1)
        return stock(evaluation, *args, **kwargs)

    module.COCOeval.summarize = summarize
