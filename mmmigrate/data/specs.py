"""The datasets that a config asks for, with each release's defaults filled in."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from typing import Any, Iterator, Union

from mmmigrate.data.pipelines import Loading, read_loading
from mmmigrate.findings import Place
from mmmigrate.inspect.datasets import is_wrapper, one_per_file
from mmmigrate.inspect.parts import is_carried
from mmmigrate.knowledge.datasets import KINDS, METRICS_2X, SPLITS, Format, StockDataset
from mmmigrate.source.tree import ConfigDict, Opaque, as_list, opaque_values, type_of, walk

COCO_EVALUATORS = ("CocoMetric", "LVISMetric")
_MIN_SIZE_2X = 32
_DECIDING_KEYS = (
    *("type", "ann_file", "data_root", "img_prefix", "seg_prefix", "data_prefix", "img_subdir", "ann_subdir"),
    *("classes", "filter_cfg", "filter_empty_gt", "min_size", "test_mode", "indices"),
)


@dataclass(frozen=True)
class Dataset:
    """One annotation file and how it is read. Equal datasets hold the same, whichever split uses them."""

    key: str = field(compare=False)
    cfg: ConfigDict = field(compare=False)
    wrappers: tuple[ConfigDict, ...] = field(compare=False)
    major: int
    """2 or 3. A dataset of 0.6 or 1.x has the form of 2."""
    is_v1: bool
    """Read by 1.x, which labels every category of a COCO file and has no `classes`."""
    type: str | None
    trains: bool
    ann_file: str | None
    img_prefix: str
    seg_prefix: str | None
    seg_suffix: str
    subdirs: tuple[str, str]
    """VOC's folders of images and of XML files."""
    test_mode: bool
    drops_empty: bool
    min_size: float | None
    """None where images are not filtered at all."""
    box_min_size: float | None
    indices: int | tuple[int, ...] | None
    loading: Loading
    metrics: tuple[str, ...]
    """What is evaluated against this annotation file."""
    balanced: bool

    @property
    def kind(self) -> StockDataset | None:
        return KINDS.get(self.type or "")

    @property
    def format(self) -> Format | None:
        return self.kind.format if self.kind else None

    @property
    def classes_holder(self) -> ConfigDict:
        return self.cfg if self.major == 2 else self.cfg.dict_at("metainfo") or ConfigDict()

    @property
    def classes(self) -> Any:
        """The class names as the config gives them."""
        return self.classes_holder.get("classes")

    @property
    def prefix_key(self) -> str:
        return "img_prefix" if self.major == 2 else "data_prefix"

    @property
    def prefix_entry(self) -> str:
        """The key of 3.x's `data_prefix` that leads to the images."""
        return _prefix_entry(self.cfg, self.cfg.dict_at("data_prefix") or ConfigDict())

    @property
    def unknown_keys(self) -> list[str]:
        """The settings that decide what is read and that only running the config would give."""
        keys = [key for key in _DECIDING_KEYS if any(opaque_values(self.cfg.get(key)))]
        if isinstance(self.cfg.get("metainfo"), Opaque) or any(opaque_values(self.classes)):
            keys.append("classes" if self.major == 2 else "metainfo")
        return [key for key in dict.fromkeys(keys) if key != "type" or self.type is None]

    @property
    def is_remote(self) -> bool:
        """Whether mmdet fetches the files from somewhere else than the disk."""
        clients = [self.cfg.get(key) for key in ("file_client_args", "backend_args")]
        clients += [step.get("file_client_args") for step in self.cfg.dicts_at("pipeline")]
        backends = {
            str(client.get("backend", "disk")) for client in clients if isinstance(client, ConfigDict)
        }
        return "://" in f"{self.ann_file} {self.img_prefix}" or not backends <= {"disk", "local"}

    def place(self, key: str | None = None) -> Place | None:
        return self.cfg.place(key)


@dataclass(frozen=True)
class Wrapper:
    key: str
    cfg: ConfigDict
    type: str | None
    parts: tuple[Node, ...]


Node = Union[Dataset, Wrapper]


@dataclass(frozen=True)
class Split:
    name: str
    key: str
    root: Node
    loader: ConfigDict
    """`data` in 2.x, the split's dataloader in 3.x."""
    evaluators: tuple[ConfigDict, ...]

    @property
    def datasets(self) -> list[Dataset]:
        return [node for node in nodes(self.root) if isinstance(node, Dataset)]


def nodes(node: Node) -> Iterator[Node]:
    yield node
    for part in node.parts if isinstance(node, Wrapper) else ():
        yield from nodes(part)


def read_splits(tree: ConfigDict, written_for: int) -> list[Split]:
    splits, major = [], 3 if written_for >= 3 else 2
    # Who passes `classes` has left 1.x behind, whatever the model looks like.
    is_v1 = written_for < 2 and not any("classes" in cfg for cfg in walk(tree.get("data")))
    for name in SPLITS:
        loader_key, entry = ("data", name) if major == 2 else (f"{name}_dataloader", "dataset")
        loader = tree.dict_at(loader_key)
        if (
            loader is None
            or not loader.get(entry)
            or not isinstance(loader[entry], (ConfigDict, list, tuple))
        ):
            continue
        evaluators = () if name == "train" else _evaluators(tree, name, major)
        key = f"{loader_key}.{entry}"
        root = _Walk(name, major, is_v1, evaluators).node(loader[entry], key, ())
        splits.append(Split(name, key, root, loader, evaluators))
    return splits


def _evaluators(tree: ConfigDict, split: str, major: int) -> tuple[ConfigDict, ...]:
    if major == 2:
        return (tree.dict_at("evaluation") or ConfigDict(),)
    return tuple(tree.dicts_at(f"{split}_evaluator.metrics") or tree.dicts_at(f"{split}_evaluator"))


@dataclass(frozen=True)
class _Walk:
    split: str
    major: int
    is_v1: bool
    evaluators: tuple[ConfigDict, ...]

    def node(self, value: Any, key: str, wrappers: tuple[ConfigDict, ...]) -> Node:
        if isinstance(value, (list, tuple)):
            parts = (self.node(item, f"{key}[{i}]", wrappers) for i, item in enumerate(value))
            return Wrapper(key, ConfigDict(), "ConcatDataset", tuple(parts))
        if not isinstance(value, ConfigDict):
            return Wrapper(key, ConfigDict(), None, ())
        inner = "datasets" if type_of(value) == "ConcatDataset" or "dataset" not in value else "dataset"
        if inner in value and is_wrapper(value) and not is_carried(value):
            part = self.node(value[inner], f"{key}.{inner}", (*wrappers, value))
            return Wrapper(key, value, type_of(value), (part,))
        if self.major == 2 and isinstance(value.get("ann_file"), (list, tuple)):
            parts = (self.dataset(cfg, key, wrappers) for cfg in one_per_file(value))
            return Wrapper(key, value, "ConcatDataset", tuple(parts))
        return self.dataset(value, key, wrappers)

    def dataset(self, cfg: ConfigDict, key: str, wrappers: tuple[ConfigDict, ...]) -> Dataset:
        def rooted(path: Any) -> str | None:
            root = cfg.get("data_root")
            return os.path.join(_text(root, ""), path) if isinstance(path, str) else None

        test_mode = self.test_mode(cfg, wrappers)
        if self.major == 2:
            prefix, seg_prefix = (
                cfg.get("img_prefix", cfg.find("data_prefix.img", "")),
                cfg.get("seg_prefix"),
            )
            filters = dict(filter_empty_gt=cfg.get("filter_empty_gt", True), min_size=_MIN_SIZE_2X)
            box_min_size = cfg.get("min_size")
        else:
            prefixes = cfg.dict_at("data_prefix") or ConfigDict(img_path="")
            prefix, seg_prefix = prefixes.get(_prefix_entry(cfg, prefixes)), prefixes.get("seg")
            # Either is reported, and not its consequences too.
            prefix = cfg.get("img_prefix", _text(cfg.get("data_prefix"), "") or prefix)
            filters = cfg.dict_at("filter_cfg") or {}
            box_min_size = filters.get("bbox_min_size")
        ann_file = rooted(cfg.get("ann_file"))
        return Dataset(
            key=key,
            cfg=cfg,
            wrappers=wrappers,
            major=self.major,
            is_v1=self.is_v1,
            type=type_of(cfg),
            trains=self.split == "train",
            ann_file=ann_file,
            img_prefix=rooted(prefix) or "",
            seg_prefix=rooted(seg_prefix),
            seg_suffix=_text(cfg.get("seg_suffix", cfg.get("seg_map_suffix")), ".png"),
            subdirs=(_text(cfg.get("img_subdir"), "JPEGImages"), _text(cfg.get("ann_subdir"), "Annotations")),
            test_mode=test_mode,
            drops_empty=bool(filters.get("filter_empty_gt")) and not test_mode,
            min_size=None if test_mode or not filters else number(filters.get("min_size")) or 0,
            box_min_size=number(box_min_size),
            indices=_indices(cfg.get("indices")) if self.major == 3 else None,
            loading=read_loading(cfg, self.split == "train"),
            metrics=self.metrics(cfg, ann_file),
            balanced=any(type_of(wrapper) == "ClassBalancedDataset" for wrapper in wrappers),
        )

    def test_mode(self, cfg: ConfigDict, wrappers: tuple[ConfigDict, ...]) -> bool:
        if self.major == 2 and self.split == "test" and not wrappers:
            return True  # tools/test.py sets it on the outermost dict, and wrappers do not hand it on.
        mixed = any(type_of(wrapper) == "MultiImageMixDataset" for wrapper in wrappers)
        return bool(cfg.get("test_mode", self.major == 2 and self.split == "val" and not mixed))

    def metrics(self, cfg: ConfigDict, ann_file: str | None) -> tuple[str, ...]:
        if self.major == 2:
            kind = KINDS.get(type_of(cfg) or "")
            default = METRICS_2X[(kind and kind.format) or "coco"][0]
            return tuple(name for one in self.evaluators for name in metric_names(one, default))
        return tuple(
            name
            for one in self.evaluators
            if scores_coco(one) and same_file(one.get("ann_file"), ann_file)
            for name in metric_names(one, "bbox")
        )


def scores_coco(evaluator: ConfigDict) -> bool:
    return type_of(evaluator) in COCO_EVALUATORS and not evaluator.get("format_only")


def metric_names(evaluator: ConfigDict, default: str) -> list[str]:
    return [name for name in as_list(evaluator.get("metric", default)) if isinstance(name, str)]


def same_file(one: Any, other: Any) -> bool:
    if not isinstance(one, str) or not isinstance(other, str):
        return False
    are_there = os.path.exists(one) and os.path.exists(other)
    return os.path.samefile(one, other) if are_there else os.path.abspath(one) == os.path.abspath(other)


def number(value: Any) -> float | None:
    return value if isinstance(value, (int, float)) else None


def _text(value: Any, default: str) -> str:
    return value if isinstance(value, str) else default


def _indices(value: Any) -> int | tuple[int, ...] | None:
    if isinstance(value, (list, tuple)):
        return tuple(index for index in value if isinstance(index, int))
    return value if isinstance(value, int) else None


def _prefix_entry(cfg: ConfigDict, prefixes: ConfigDict) -> str:
    entries = {"coco": "img", "voc": "sub_data_root", "middle": "img_path"}
    kind = KINDS.get(type_of(cfg) or "")
    return entries[str(kind.format)] if kind else next((e for e in entries.values() if e in prefixes), "img")
