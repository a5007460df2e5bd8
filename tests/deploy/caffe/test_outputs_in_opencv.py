"""Exported networks must compute what torch does. The stacks have torch, torchvision and OpenCV."""

import operator

import pytest

from mmmigrate import convert_weights
from mmmigrate.findings import has_errors
from tests.deploy.caffe.networks import layer

pytestmark = pytest.mark.mmdet(3)


def caffe_layers(module):
    """The types and settings of the layers that do what a torch module does."""
    kind = type(module).__name__
    bias = f"bias_term: {str(getattr(module, 'bias', None) is not None).lower()}"
    if kind in ("Conv2d", "ConvTranspose2d"):
        settings = f"num_output: {module.out_channels} group: {module.groups} {bias} pad: {module.padding[0]}"
        settings += " kernel_h: {} kernel_w: {}".format(*module.kernel_size) + f" stride: {module.stride[0]}"
        return [
            ("Convolution" if kind == "Conv2d" else "Deconvolution", f"convolution_param {{ {settings} }}")
        ]
    if kind == "Linear":
        return [("InnerProduct", f"inner_product_param {{ num_output: {module.out_features} {bias} }}")]
    if kind == "BatchNorm2d":
        return [("BatchNorm", ""), ("Scale", "scale_param { bias_term: true }")][: 1 + module.affine]
    if kind == "PReLU":
        return [("PReLU", f"prelu_param {{ channel_shared: {str(module.num_parameters == 1).lower()} }}")]
    if kind == "MaxPool2d":
        return [("Pooling", "pooling_param { pool: MAX kernel_size: 3 stride: 2 pad: 1 ceil_mode: false }")]
    if kind == "AdaptiveAvgPool2d":
        return [("Pooling", "pooling_param { pool: AVE global_pooling: true }")]
    return [(kind, "")]


def prototxt_of(model, size):
    """Layers are only numbered, and shortcuts come first, as in Caffe's own ResNets."""
    import torch

    nodes = list(torch.fx.symbolic_trace(model).graph.nodes)
    for node in [node for node in nodes if "downsample" in node.name]:
        nodes.remove(node)
        nodes.insert(nodes.index(node.args[0]) + 1, node)
    text, tops = f'input: "data"\ninput_shape {{ dim: [1, 3, {size}, {size}] }}\n', {nodes[0]: "data"}
    functions = {operator.add: ("Eltwise", ""), torch.flatten: ("Flatten", "")}
    for number, node in enumerate(nodes[1:-1]):
        if node.op == "call_module":
            layers = caffe_layers(model.get_submodule(node.target))
        else:
            layers = [functions.get(node.target) or caffe_layers(torch.nn.AdaptiveAvgPool2d(1))[0]]
        bottoms = [tops[source] for source in node.all_input_nodes]
        for kind, settings in layers:
            text += layer(f"{kind}{number}", kind, bottoms, settings)
            bottoms = [f"{kind}{number}"]
        tops[node] = bottoms[0]
    return text


def model_named(name):
    import torchvision
    from torch import nn

    if name != "every_kind":
        return getattr(torchvision.models, name)()
    return nn.Sequential(
        *(
            nn.Conv2d(3, 8, (3, 5), 4),
            nn.PReLU(8),
            nn.ConvTranspose2d(8, 6, 4, 2, 1),
            nn.BatchNorm2d(6, affine=False),
        ),
        *(nn.PReLU(), nn.Conv2d(6, 6, 3, 2, groups=3), nn.Flatten(), nn.Linear(6 * 15 * 14, 10)),
    )


@pytest.mark.parametrize("name", ["mobilenet_v2", "resnet18", "resnet50", "every_kind"])
def test_opencv_gives_torchs_outputs(tmp_path, name):
    import cv2
    import torch

    torch.manual_seed(0)
    model = model_named(name)
    with torch.no_grad():
        for module in model.modules():
            if isinstance(module, torch.nn.BatchNorm2d):
                module.momentum = 1.0
            if isinstance(module, (torch.nn.BatchNorm2d, torch.nn.PReLU)):
                for parameter in module.parameters():
                    parameter.uniform_(0.1, 0.6)
        model(torch.randn(8, 3, 64, 64))  # Gives each norm statistics of its own.
        images = torch.randn(2, 3, 64, 64)
        wanted = model.eval()(images).numpy()
    torch.save(dict(state_dict=torch.nn.DataParallel(model).state_dict()), tmp_path / "a.pth")
    (tmp_path / "net.prototxt").write_text(prototxt_of(model, 64))
    files, table = (tmp_path / "a.pth", tmp_path / "a.caffemodel"), tmp_path / "table.json"
    report = convert_weights(*files, prototxt=tmp_path / "net.prototxt", save_table=table)
    assert has_errors(report.findings) == bool(report.by_order_alone)
    assert not has_errors(convert_weights(*files, prototxt=tmp_path / "net.prototxt", table=table).findings)
    assert not report.missing and not report.unexpected
    net = cv2.dnn.readNetFromCaffe(str(tmp_path / "net.prototxt"), str(tmp_path / "a.caffemodel"))
    net.setInput(images.numpy())
    difference = abs(net.forward() - wanted).max()
    print(f"{name}: largest difference {difference:.1e}")
    assert difference < 1e-4 < abs(wanted[0] - wanted[1]).max() / 10
