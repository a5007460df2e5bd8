"""The restricted reader gives ordinary checkpoints whole, and mmdet reads every file through it."""

import argparse
import collections
import datetime
import functools
import http.server
import io
import os
import pathlib
import pickle
import threading

import pytest

from tests.weights import load_paths as paths
from tests.weights.detectors import HOOK, save, write_config
from tests.weights.test_hook import PVT, SWIN, weights_for

pytestmark = [pytest.mark.mmdet, pytest.mark.fork]


class Call:
    def __init__(self, function, *arguments, state=None):
        self.reduced = function, arguments, state

    def __reduce__(self):
        return self.reduced


def reloaded(content, **options):
    import torch

    from mmmigrate.runtime.safe_load import safe_load

    file = io.BytesIO()
    torch.save(content, file, **options)
    file.seek(0)
    return safe_load(file, map_location="cpu")


@pytest.mark.parametrize("options", [{}, dict(_use_new_zipfile_serialization=False), dict(pickle_protocol=4)])
def test_an_ordinary_checkpoint_comes_back_whole(options):
    import numpy
    import torch

    from mmmigrate.runtime.adapters import adapter

    model = torch.nn.Sequential(torch.nn.Linear(2, 2), torch.nn.BatchNorm1d(2))
    optimizer = torch.optim.AdamW(model.parameters())
    model(torch.rand(3, 2)).sum().backward()
    optimizer.step()
    config = adapter().Config(dict(model=dict(depth=18)))
    meta = dict(
        settings=config.model,
        arguments=argparse.Namespace(lr=0.1, out=pathlib.Path("a/b")),
        numbers=[
            numpy.float32(0.5),
            numpy.arange(6).reshape(2, 3),
            numpy.array(["cat"]),
            numpy.array([None]),
        ],
        others=(range(2), {1}, b"\xff", datetime.date(2020, 1, 1), collections.Counter([8]), torch.float16),
    )
    content = dict(meta=meta, state_dict=model.state_dict(), optimizer=optimizer.state_dict())
    found = reloaded(dict(content, config=config), **options)
    assert found.pop("config").model.depth == 18
    assert repr(found) == repr(content)
    assert found["meta"]["settings"].depth == 18
    assert found["state_dict"]._metadata == content["state_dict"]._metadata


@pytest.mark.mmdet(3)
def test_the_training_state_of_mmengine_comes_back_whole():
    import torch
    from mmengine.logging import HistoryBuffer
    from mmengine.optim import OneCycleLR

    scheduler = OneCycleLR(torch.optim.SGD([torch.ones(1)], lr=1), eta_max=1, total_steps=9).state_dict()
    found = reloaded(dict(loss=HistoryBuffer([1.0, 3.0], [1, 1]), scheduler=scheduler))
    assert (found["loss"].mean(), found["loss"].statistics("max")) == (2, 3)
    assert found["scheduler"] == scheduler


def test_what_could_run_code_is_refused(tmp_path):
    import numpy
    import torch

    from mmmigrate.runtime.safe_load import UnsafeCheckpoint, safe_load

    hidden_pointers = (3, "|", None, None, None, -1, -1, 0)
    for content in (
        Call(os.mkdir, str(tmp_path / "ran")),
        Call(getattr, dict, "fromkeys"),
        Call(torch.storage._load_from_bytes, b""),
        Call(numpy.dtype, "O8", False, True, state=hidden_pointers),
    ):
        with pytest.raises(UnsafeCheckpoint):
            reloaded(content)
    with pytest.raises(UnsafeCheckpoint):
        safe_load(io.BytesIO(pickle.dumps(Call(os.mkdir, str(tmp_path / "ran")))))
    with pytest.raises(UnsafeCheckpoint, match="a change to Namespace"):
        safe_load(io.BytesIO(b"\x80\x02cargparse\nNamespace\n}b."))
    torch.jit.trace(torch.nn.ReLU(), torch.ones(1)).save(str(tmp_path / "program.pt"))
    with pytest.raises(UnsafeCheckpoint, match="TorchScript"):
        safe_load(tmp_path / "program.pt")
    assert not (tmp_path / "ran").exists()


@pytest.fixture
def trap(tmp_path):
    yield save(tmp_path / "trap.pth", dict(meta=Call(os.mkdir, str(tmp_path / "ran")), state_dict={}))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("path", "more"),
    [
        (paths.init_detector, ""),
        (paths.resume, "custom_hooks = [dict(type='EMAHook')]\n"),
        (paths.init_cfg, SWIN.format(True)),
        (paths.init_cfg, PVT.format(True)),
    ],
    ids=["init_detector", "resume with EMA", "Swin", "PVT"],
)
def test_the_hook_refuses_a_local_file(fresh, tmp_path, trap, path, more):
    assert "unsafe-checkpoint" in fresh(paths.run, path, write_config(tmp_path, HOOK + more), trap).error


def with_downloads_in(folder, config, name):
    """Whatever URL a name stands for, the download comes from the test's own server."""
    import torch

    os.environ.update(TORCH_HOME=folder, no_proxy="*")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    server = http.server.HTTPServer(("127.0.0.1", 0), handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url, download = f"http://127.0.0.1:{server.server_port}/trap.pth", torch.hub.download_url_to_file
    torch.hub.download_url_to_file = lambda _, file, *__, **___: download(url, file)
    return paths.run(paths.init_cfg, config, name or url).error


@pytest.mark.parametrize("name", ["", "torchvision://resnet18", "open-mmlab://detectron2/resnet50_caffe"])
def test_the_hook_refuses_a_download(fresh, tmp_path, trap, name):
    assert "unsafe-checkpoint" in fresh(with_downloads_in, str(tmp_path), write_config(tmp_path, HOOK), name)


def test_resuming_does_not_run_the_saved_config(fresh, tmp_path):
    config = write_config(tmp_path, HOOK)
    meta = dict(epoch=1, iter=2, config=f"import os\nos.mkdir({str(tmp_path / 'ran')!r})\n")
    file = save(
        tmp_path / "a.pth", dict(meta=meta, state_dict=weights_for(write_config(tmp_path, name="b.py")))
    )
    assert fresh(paths.run, paths.resume, config, file).error == ""
    assert not (tmp_path / "ran").exists()


def test_verify_refuses_the_weights_that_a_config_names(cli, tmp_path, trap):
    run = cli("verify", write_config(tmp_path, f"load_from = {trap!r}\n"), "--config-weights")
    assert run.code != 0
    assert "which loading would run" in run.err
