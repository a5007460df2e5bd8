import pytest

from mmmigrate.runtime.mends.source import mended

ON_CPU = "def f(keep, n):\n    é = 'é'; ids = torch.arange(n).view(-1, 1)\n    return {}\n"


@pytest.mark.parametrize(
    "old, new",
    [
        (ON_CPU.format("ids[keep, 0]"), "ids[(keep.cpu() if isinstance(keep, torch.Tensor) else keep), 0]"),
        (ON_CPU.format("ids[keep > 0]"), "ids[torch.as_tensor(keep > 0).cpu()]"),
        ("def multiclass_nms():\n    labels = torch.arange(len(scores))", "len(scores)).to(scores.device)"),
        ("def forward(self, y):\n    x = self.convs[0](y)\n    x += y", "0)) else x; x += y"),
        (
            "assert (mmcv_version >= low\n    and mmcv_version <= high), 'no'\nx = 1",
            "assert ((True\n)), 'no'\nx",
        ),
        ("if not x.is_cuda:\n    raise NotImplementedError\npool_cuda.forward(x)", "if not (True):"),
        ("assert x.is_cuda\next_module.carafe(x)", "assert (True)"),
        (
            "def f(a, device='cuda:0', b=1): pass",
            "device=('cuda:0' if __import__('torch').cuda.device_count()",
        ),
        ("x = torch.zeros(1, device='cuda')", "else 'cpu'))"),
        ("x.type(torch.cuda.LongTensor)", "else torch.LongTensor))"),
        ("y = super().conv2d_forward(x, w)", "(self._conv_forward)(x, w, self.bias)"),
        ("y = self._conv_forward(x, w + 1)", "(x, w + 1, self.bias)"),
        ("set_device(rank % num_gpus)", "rank % (num_gpus or 1)"),
    ],
)
def test_a_mend_keeps_the_lines_where_they_are(old, new):
    text = mended(old)
    assert new in text and text.count("\n") == old.count("\n")
    compile(text, "mended", "exec")


@pytest.mark.parametrize(
    "text",
    [
        ON_CPU.format("[ids[i] for i in range(n)], ids[1:n], keep[ids]"),
        ON_CPU.format("ids[keep]").replace("arange(n)", "arange(n, device=keep.device)"),
        ON_CPU.format("ids[keep]").replace(".view(-1, 1)", ".to(keep)"),
        ON_CPU.format("ids[keep]").replace("return", "ids = ids.cuda(); return"),
        "def forward(self, y):\n    x = self.conv(y)\n    x = self.norm(x)\n    x += y",
        "kept = nms_cuda.nms(x) if x.is_cuda else nms_cpu.nms(x)",
        "y = self._conv_forward(x, weight, None)",
        "def conv2d_forward(self, x, weight): pass\ny = self.conv2d_forward(x, weight)",
        "if device == 'cuda': names = {'cuda': 1}",
        "Indices = Union[torch.LongTensor, torch.cuda.LongTensor]",
        "assert torch_version >= '1.5', mmcv_version",
    ],
)
def test_what_works_is_left_alone(text):
    assert mended(text) == text
