"""Our operators under mmcv's own Python, against its compiled kernels, and against plain loops."""

import contextlib
import sys
from functools import partial

import pytest

pytestmark = pytest.mark.mmdet(3)
torch = pytest.importorskip("torch")
ops = pytest.importorskip("mmcv.ops")

from mmmigrate.knowledge.environments import STOCK_EXTENSIONS  # noqa: E402
from mmmigrate.runtime.ops import mmcv_ext  # noqa: E402
from mmmigrate.runtime.ops.old_extensions import EXTENSIONS  # noqa: E402
from tests.env import plain_operators as plain  # noqa: E402

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
ATTEND = sys.modules["mmcv.ops.multi_scale_deform_attn"].MultiScaleDeformableAttnFunction.apply


@contextlib.contextmanager
def ours():
    with pytest.MonkeyPatch.context() as patch:
        for name, module in list(sys.modules.items()):
            if name.startswith("mmcv.ops.") and hasattr(module, "ext_module"):
                patch.setattr(module, "ext_module", mmcv_ext)
        yield


def noise(*shape, scale=1.0):
    return (torch.randn(shape, device=DEVICE) * scale).requires_grad_()


def rois(count=5, inside=False):
    """On maps of 9 by 12 cells of 4 pixels. Unless `inside`, some are tiny or reach over the border."""
    corners = torch.rand(count, 2) * 10 + 8
    rows = torch.cat([torch.arange(count)[:, None] % 2, corners, corners + torch.rand(count, 2) * 8 + 2], 1)
    odd = [[0, -9.3, -7.1, 20.2, 12.7], [1, 30.3, 20.1, 60.2, 45.9], [1, 10.2, 10.3, 10.6, 10.9]]
    return (rows if inside or not count else torch.cat([rows, torch.tensor(odd)])).to(DEVICE)


def boxes(count):
    """Whole numbers give overlaps that equal the threshold, and scores that equal each other."""
    corners = torch.randint(0, 30, (count, 2)).float()
    scores = torch.rand(count) if DEVICE == "cuda" else torch.randint(1, 40, (count,)) / 40
    return torch.cat([corners, corners + torch.randint(0, 16, (count, 2))], 1).to(DEVICE), scores.to(DEVICE)


def levels(queries):
    shapes = torch.tensor([[4, 5], [2, 3]], device=DEVICE)
    locations = (torch.rand(2, queries, 2, 2, 3, 2, device=DEVICE) * 1.4 - 0.2).requires_grad_()
    return noise(2, 26, 2, 4), shapes, shapes.new_tensor([0, 20]), locations, noise(2, queries, 2, 2, 3)


def labelled(count):
    return noise(count, 4, scale=3), torch.randint(0, 5, (count,), device=DEVICE)


def deformable(offsets, stride=(1, 1), dilation=(1, 1), modulated=False, size=(7, 8)):
    image, weight = noise(2, 4, 7, 8), noise(6, 2, 3, 3)
    size = [(length - 1) // step + 1 for length, step in zip(size, stride)]
    offset, settings = noise(2, 36, *size, scale=offsets), (stride, dilation, dilation, 2, 2)
    if modulated:
        return ops.modulated_deform_conv2d, image, offset, noise(2, 18, *size), weight, noise(6), *settings
    return ops.deform_conv2d, image, offset, weight, *settings


def aligning(count, samples, mode, aligned):
    return ops.roi_align, noise(2, 3, 9, 12), rois(count), (3, 4), 0.25, samples, mode, aligned


def masked_conv(features, mask, weight, bias):
    return ops.masked_conv2d(features, mask, weight, bias, 1)


def masking(share):
    mask = torch.rand(1, 6, 7, device=DEVICE) < share
    return [one.detach() for one in (noise(1, 3, 6, 7), mask, noise(4, 3, 3, 3), noise(4))]


def pooling(regions, samples, shifted=True):
    offset = noise(len(regions), 2, 3, 4) if shifted else None
    return noise(2, 3, 9, 12), regions, offset, (3, 4), 0.25, samples, 0.1


def focal_loss(logits, labels, gamma, alpha):
    return ops.sigmoid_focal_loss(logits, labels, gamma, alpha, None, "none")


COMPILED_FOR_CPU = {
    **{
        f"nms-{count}-{offset}": lambda c=count, o=offset: (ops.nms, *boxes(c), 0.5, o)
        for count in (0, 300)
        for offset in (0, 1)
    },
    **{
        f"soft_nms-{count}-{how}": lambda c=count, h=how: (ops.soft_nms, *boxes(c), 0.5, 0.5, 0.2, h, c % 2)
        for count in (0, 200, 201)
        for how in ("naive", "linear", "gaussian")
    },
    "nms_match": lambda: (ops.nms_match, torch.column_stack(boxes(200)), 0.5),
    "nms_match-empty": lambda: (ops.nms_match, torch.column_stack(boxes(0)), 0.5),
    **{
        f"roi_align-{samples}-{mode}-{aligned}": partial(aligning, 5, samples, mode, aligned)
        for samples in (0, 2)
        for mode in ("avg", "max")
        for aligned in (True, False)
    },
    **{f"roi_align-empty-{mode}": partial(aligning, 0, 0, mode, True) for mode in ("avg", "max")},
    **{
        f"deform_conv-{name}-{modulated}": partial(deformable, *settings, modulated=modulated)
        for name, settings in {"fresh": [0], "moved": [2], "strided": [1, (2, 1), (1, 2)]}.items()
        for modulated in (False, True)
    },
    "deform_conv-offsets-of-a-larger-level": partial(deformable, 1, modulated=True, size=(14, 16)),
}
# Each with the plain loop, mmcv's function, and their arguments.
ONLY_FOR_GPU = {
    "roi_pool": lambda: (plain.roi_pool, ops.roi_pool, noise(2, 3, 9, 12), rois(), (3, 4), 0.25),
    "roi_pool-empty": lambda: (plain.roi_pool, ops.roi_pool, noise(2, 3, 9, 12), rois(0), (3, 4), 0.25),
    **{
        f"deform_roi_pool-{name}": lambda make=make: (plain.deform_roi_pool, ops.deform_roi_pool, *make())
        for name, make in {
            "shifted": lambda: pooling(rois(inside=True), 2),
            "adaptive": lambda: pooling(rois(inside=True), 0),
            "at-the-border": lambda: pooling(rois(), 0, shifted=False),
            "empty": lambda: pooling(rois(0), 2),
        }.items()
    },
    **{
        f"focal_loss-{n}": lambda n=n: (plain.focal_loss, focal_loss, *labelled(n), 1.5, 0.25) for n in (0, 9)
    },
    **{
        f"carafe-{n}": lambda n=n: (plain.carafe, ops.carafe, noise(n, 4, 3, 4), noise(n, 18, 6, 8), 3, 2, 2)
        for n in (0, 2)
    },
    **{
        f"masked_conv-{share}": lambda share=share: (
            lambda image, mask, *weights: torch.nn.functional.conv2d(image, *weights, padding=1) * mask,
            masked_conv,
            *masking(share),
        )
        for share in (0, 0.5)
    },
    **{
        f"attention-{n}": lambda n=n: (plain.deformable_attention, lambda *one: ATTEND(*one, 64), *levels(n))
        for n in (0, 3)
    },
}
ALL = {**COMPILED_FOR_CPU, **{name: lambda make=make: make()[1:] for name, make in ONLY_FOR_GPU.items()}}
ALL["deform_roi_pool-shifted-at-the-border"] = lambda: (ops.deform_roi_pool, *pooling(rois(), 2))


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def results(function, *arguments):
    """The output, and the gradient of each argument that has one."""
    output = function(*arguments)
    if not torch.is_tensor(output):
        return list(output)
    leaves = [one for one in arguments if getattr(one, "requires_grad", False)]
    if not output.requires_grad:
        return [output, *map(torch.zeros_like, leaves)]
    return [output, *torch.autograd.grad(output, leaves, upstream_of(output), materialize_grads=True)]


def upstream_of(output):
    """Values that every type holds exactly."""
    return (torch.arange(output.numel(), device=DEVICE) % 7 - 3).view(output.shape).to(output.dtype)


def is_empty(name):
    return name.endswith(("-0", "-empty")) or "-empty-" in name


@pytest.mark.parametrize(
    "name", [n for n in ALL if n in COMPILED_FOR_CPU or (DEVICE == "cuda" and not is_empty(n))]
)
def test_values_and_gradients_are_those_of_the_compiled_kernel(name):
    if DEVICE == "cuda" and is_empty(name) and "nms" not in name:
        pytest.skip("mmcv's GPU kernels refuse empty input")
    case = ALL[name]()
    expected = results(*case)
    with ours():
        torch.testing.assert_close(results(*case), expected, atol=1e-4, rtol=1e-4, equal_nan=True)


@pytest.mark.parametrize("name", ONLY_FOR_GPU)
def test_values_and_gradients_are_those_of_a_plain_loop(name):
    loop, function, *arguments = ONLY_FOR_GPU[name]()
    with ours():
        found = results(function, *arguments)
    torch.testing.assert_close(found, results(loop, *arguments), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("name", [name for name in ALL if not is_empty(name) and "nms" not in name])
def test_half_precision_under_autocast_is_close(name):
    function, *arguments = ALL[name]()
    half = torch.float16 if DEVICE == "cuda" else torch.bfloat16

    def rounded(value, dtype):
        is_float = torch.is_tensor(value) and value.is_floating_point()
        return value.detach().to(half).to(dtype).requires_grad_(value.requires_grad) if is_float else value

    with ours():
        expected = results(function, *(rounded(one, torch.float32) for one in arguments))
        with torch.autocast(DEVICE, dtype=half):
            found = results(function, *(rounded(one, half) for one in arguments))
    assert found[0].dtype == half
    # The place of a greatest sample is kept in the type of the input, as mmcv keeps it.
    for one, other in zip(found[:1] if "max" in name else found, expected):
        torch.testing.assert_close(one.float(), other, atol=0.02 * float(other.abs().max()), rtol=0.02)


# The others read values, such as how many boxes survive, which a meta tensor does not have.
BY_SHAPES = ("roi_align-2-avg", "deform_conv", "roi_pool", "focal_loss", "carafe")


@pytest.mark.skipif(torch.__version__ < "2.4", reason="torchvision has no meta kernels for these")
@pytest.mark.fork
@pytest.mark.parametrize("name", [name for name in ALL if name.startswith(BY_SHAPES) and not is_empty(name)])
def test_no_tensor_is_made_on_another_device_than_the_input(name):
    function, *arguments = ALL[name]()
    moved = [
        one.detach().to("meta").requires_grad_(one.requires_grad) if torch.is_tensor(one) else one
        for one in arguments
    ]
    with ours():
        output = function(*moved)
        found = [
            output,
            *torch.autograd.grad(output.sum(), [one for one in moved if getattr(one, "requires_grad", 0)]),
        ]
        assert [one.shape for one in found] == [one.shape for one in results(function, *arguments)]
    assert all(one.is_meta for one in found)


@pytest.mark.parametrize("name", [name for name in ALL if not is_empty(name)])
def test_no_tensor_is_made_on_the_default_device(name):
    """With `meta` as the default, a tensor that is made without naming its device cannot meet the input."""
    case = ALL[name]()
    with ours():
        expected = results(*case)
        with torch.device("meta"):
            found = results(*case)
    torch.testing.assert_close(found, expected, equal_nan=True)


def test_a_demand_for_determinism_stops_no_operator():
    torch.use_deterministic_algorithms(True)
    try:
        with ours():
            found = [results(*ALL[name]()) for name in ("roi_align-2-avg-True", "roi_pool", "attention-3")]
        assert torch.are_deterministic_algorithms_enabled()
    finally:
        torch.use_deterministic_algorithms(False)
    assert all(one.isfinite().all() for tensors in found for one in tensors)


def test_the_old_extensions_are_those_that_projects_are_promised():
    assert set(EXTENSIONS) == STOCK_EXTENSIONS


def test_nms_of_1x_counts_the_last_pixel_and_keeps_the_order_of_its_input():
    corners, scores = boxes(200)
    kept = EXTENSIONS["nms_cuda"]["nms"](torch.column_stack([corners, scores]), 0.5)
    assert kept.tolist() == sorted(ops.nms(corners, scores, 0.5, offset=1)[1].tolist())


def test_soft_nms_of_1_0_keeps_a_weak_box_that_touches_no_other():
    dets = torch.tensor([[0, 0, 9, 9, 0.9], [0, 0, 9, 8, 0.5], [20, 20, 29, 29, 0.05]])
    assert EXTENSIONS["soft_nms_cpu"]["soft_nms_cpu"](dets.numpy(), 0.3, min_score=0.1)[1].tolist() == [0, 2]
    assert EXTENSIONS["nms_cpu"]["soft_nms"](dets, 0.3, 1, 0.5, 0.1)[:, 5].tolist() == [0]


def buffers(expected):
    return upstream_of(expected[0]), [torch.zeros_like(one) for one in expected]


def test_roi_align_of_1x():
    features, regions, extension = noise(2, 3, 9, 12), rois(), EXTENSIONS["roi_align_cuda"]
    expected = results(plain.roi_align_1x, features, regions, (3, 4), 0.25, 2)
    upstream, found = buffers(expected)
    extension["forward"](features.detach(), regions, 3, 4, 0.25, 2, found[0])
    extension["backward"](upstream, regions, 3, 4, 0.25, 2, found[1])
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("groups, classes, parts", [(1, 1, 4), (2, 2, 2)])
def test_deformable_pooling_of_1x(groups, classes, parts):
    features, regions, offset = noise(2, 2 * groups**2, 9, 12), rois(2), noise(5, 2 * classes, parts, parts)
    expected = results(plain.deform_psroi_pool, features, regions, offset, 4, 0.25, groups, 2, 0.1)
    upstream, found = buffers(expected)
    inputs, numbers = (
        (features.detach(), regions, offset.detach()),
        (False, 0.25, 2, groups, 4, parts, 2, 0.1),
    )
    extension = EXTENSIONS["deform_pool_ext"]
    extension["deform_psroi_pooling_forward"](*inputs, found[0], None, *numbers)
    extension["deform_psroi_pooling_backward"](upstream, *inputs, None, *found[1:], *numbers)
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("name, first", [("sigmoid_focal_loss_cuda", 1), ("sigmoid_focal_loss_ext", 0)])
def test_focal_loss_counts_labels_as_its_release_did(name, first):
    logits, labels = labelled(9)
    expected = results(plain.focal_loss, logits, labels - first, 2, 0.25)
    forward, backward = (
        partial(EXTENSIONS[name][way], logits.detach(), labels) for way in ("forward", "backward")
    )
    found = [forward(4, 2, 0.25), backward(buffers(expected)[0], 4, 2, 0.25)]
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)


def test_the_other_old_extensions_order_their_arguments_otherwise():
    features, masks = noise(2, 4, 3, 4), noise(2, 18, 6, 8)
    expected = results(plain.carafe, features, masks, 3, 2, 2)
    upstream, found = buffers(expected)
    kept, spare, carafe = torch.zeros_like(features), torch.zeros(1), EXTENSIONS["carafe_ext"]
    carafe["forward"](features.detach(), kept, masks.detach(), spare, 3, 2, 2, spare, found[0])
    carafe["backward"](upstream, kept, masks.detach(), 3, 2, 2, *[spare] * 4, *found[1:])
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)

    case = deformable(1, (2, 1), (1, 2))
    expected = results(*case)
    upstream, found = buffers(expected)
    (image, offset, weight), dcn = (one.detach() for one in case[1:4]), EXTENSIONS["deform_conv_cuda"]
    numbers = (3, 3, 1, 2, 2, 1, 2, 1, 2, 2)
    dcn["deform_conv_forward_cuda"](image, weight, offset, found[0], spare, spare, *numbers, 2)
    dcn["deform_conv_backward_parameters_cuda"](
        image, offset, upstream, found[3], spare, spare, *numbers, 1, 2
    )
    dcn["deform_conv_backward_input_cuda"](image, offset, upstream, *found[1:3], weight, spare, *numbers, 2)
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)

    inputs, attention = levels(3), EXTENSIONS["MultiScaleDeformableAttention"]
    expected = results(plain.deformable_attention, *inputs)
    inputs = [one.detach() for one in inputs]
    gradients = attention["ms_deform_attn_backward"](*inputs, buffers(expected)[0], 64)
    found = [attention["ms_deform_attn_forward"](*inputs, 64), *gradients]
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)
