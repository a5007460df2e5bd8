"""What `weights convert` does with `meta`, with further copies of the weights, and with faulty files."""

import argparse
import collections
import datetime
import pathlib
import subprocess
import sys

import pytest

from mmmigrate import MigrateError, convert_weights
from mmmigrate.runtime.adapters import adapter
from tests.conftest import ON_FORK, TARGET

pytestmark = [pytest.mark.mmdet, pytest.mark.fork]
META = dict(mmdet_version="1.0.0", CLASSES=("a", "b", "c"), epoch=12)


@pytest.fixture
def state():
    import torch

    return {
        "backbone.conv1.weight": torch.ones(64, 64),
        "rpn_head.rpn_cls.weight": torch.ones(3, 8, 1, 1),
        "bbox_head.fc_cls.weight": torch.arange(4.0)[:, None],
        "bbox_head.fc_reg.weight": torch.ones(16, 1),
    }


@pytest.fixture
def convert(tmp_path):
    import torch

    def run(content, to=TARGET, **saving):
        torch.save(content, tmp_path / "old.pth", **saving)
        findings = convert_weights(tmp_path / "old.pth", tmp_path / "new.pth", to=to).findings
        new = torch.load(tmp_path / "new.pth", weights_only=to == "3.5")
        return new, [finding.code for finding in findings]

    return run


def extras():
    """Each value, and the same in built-in types."""
    import addict
    import numpy
    import torch

    many = {f"key{number}": number for number in range(50)}
    grid = numpy.arange(6.0).reshape(2, 3)
    return {
        "time": (datetime.datetime(2020, 1, 2, 3, tzinfo=datetime.timezone.utc), "2020-01-02 03:00:00+00:00"),
        "date": (datetime.date(2020, 1, 2), "2020-01-02"),
        "span": (datetime.timedelta(minutes=3), "0:03:00"),
        "deque": (collections.deque([1, 2], 5), [1, 2]),
        "addict": (addict.Dict(a=dict(b=1)), dict(a=dict(b=1))),
        "settings": (adapter().Config(dict(entry=many)).entry, many),
        "arguments": (argparse.Namespace(seed=1), dict(seed=1)),
        "counter": (collections.Counter([8, 8, 11]), {8: 2, 11: 1}),
        "array": (grid, grid.tolist()),
        "fortran": (grid.T, grid.T.tolist()),
        "names": (numpy.array(["cat", "horse"]), ["cat", "horse"]),
        "score": (numpy.float32(0.5), 0.5),
        "gpus": (range(2), [0, 1]),
        "seen": ({3}, [3]),
        "path": (pathlib.Path("/data/coco"), "/data/coco"),
        "size": (torch.Size([2, 3]), (2, 3)),
        "version": (torch.__version__, str(torch.__version__)),
    }


@pytest.mark.skipif(ON_FORK, reason="with this torch, every target gets built-in types")
@pytest.mark.parametrize("protocol", [2, 5])
def test_all_of_meta_is_kept(convert, state, protocol):
    meta = {name: value for name, (value, _) in extras().items()}
    new, codes = convert(dict(meta=dict(META, **meta), state_dict=state), pickle_protocol=protocol)
    assert codes == [] and repr({name: new["meta"][name] for name in meta}) == repr(meta)


@pytest.mark.parametrize("protocol", [2, 5])
def test_for_the_fork_meta_is_kept_in_types_that_weights_only_takes(convert, state, protocol):
    meta = adapter().Config(dict(entry=META)).entry
    dict.update(meta, {name: value for name, (value, _) in extras().items()})
    new, codes = convert(dict(meta=meta, state_dict=state), "3.5", pickle_protocol=protocol)
    expected = {**META, **{name: plain for name, (_, plain) in extras().items()}}
    assert codes == ["made-plain"] and {name: new["meta"][name] for name in expected} == expected
    assert new["meta"]["dataset_meta"] == dict(classes=META["CLASSES"])


def test_every_copy_of_the_weights_is_converted_or_said_to_be_dropped(convert, state):
    import torch

    averaged = {key: 2 * value for key, value in state.items()}
    copies = dict(
        state_dict_ema=averaged,
        ema_state_dict={"steps": torch.tensor(7), **{f"module.{key}": one for key, one in averaged.items()}},
        ema=dict(updates=3, state_dict=averaged),
        teacher={key: value[:1] for key, value in state.items()},
        scaler=dict(scale=torch.tensor(2.0)),
    )
    new, codes = convert(dict(meta=META, state_dict=state, **copies))
    assert codes == [*["copy-converted"] * 3, "copy-dropped"]
    assert "teacher" not in new and "scaler" in new
    assert (new["ema_state_dict"].pop("steps"), new["ema"]["updates"]) == (7, 3)
    for copy, prefix in (
        (new["state_dict_ema"], ""),
        (new["ema_state_dict"], "module."),
        (new["ema"]["state_dict"], ""),
    ):
        assert {key: one.tolist() for key, one in copy.items()} == {
            prefix + key: (2 * one).tolist() for key, one in new["state_dict"].items()
        }


def test_a_download_that_ends_in_zeros_is_refused_as_torch_refuses_it(state, tmp_path):
    import torch

    state.update({f"backbone.layer{number}.weight": torch.ones(64, 64) for number in range(4)})
    torch.save(state, tmp_path / "old.pth", _use_new_zipfile_serialization=False)
    whole = (tmp_path / "old.pth").read_bytes()
    (tmp_path / "old.pth").write_bytes(whole[: len(whole) // 2].ljust(len(whole), b"\0"))
    with pytest.raises(RuntimeError, match="wrong"):
        torch.load(tmp_path / "old.pth")
    with pytest.raises(MigrateError, match=r"damaged-checkpoint.*ends in zeros"):
        convert_weights(tmp_path / "old.pth", tmp_path / "new.pth")


WITH_LITTLE_MEMORY = """
import resource, sys, torch
from mmmigrate import MigrateError, convert_weights
state = {f"backbone.layer{n}.weight": torch.zeros(2**22) for n in range(6)}
torch.save(state, "old.pth", _use_new_zipfile_serialization=False)
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
for spare in (50, 150):
    resource.setrlimit(resource.RLIMIT_AS, (used + spare * 2**20, resource.RLIM_INFINITY))
    try:
        convert_weights("old.pth", "new.pth")
    except MigrateError as error:
        print(error.finding.code)
"""


@pytest.mark.mmdet(2)
@pytest.mark.skipif(sys.platform != "linux", reason="limits the address space")
def test_running_out_of_memory_is_called_that(tmp_path):
    printed = subprocess.check_output([sys.executable, "-c", WITH_LITTLE_MEMORY], cwd=tmp_path, text=True)
    assert printed.split() == ["out-of-memory"] * 2 and not (tmp_path / "new.pth").exists()
    (tmp_path / "old.pth").unlink()
