"""Writes small networks twice: as a prototxt, and as the shapes of a state dict."""

import json


def layer(name, kind, bottoms, settings=""):
    inputs = " ".join(f'bottom: "{bottom}"' for bottom in bottoms)
    return f'layer {{ name: "{name}" type: "{kind}" {inputs} top: "{name}" {settings} }}\n'


class Network:
    """Each call adds a layer that reads the one before it, and the module of that name if one is given."""

    def __init__(self, channels=3, size=16):
        self.text = f'input: "data"\ninput_shape {{ dim: [1, {channels}, {size}, {size}] }}\n'
        self.shapes, self.top, self.channels = {}, "data", {"data": channels}

    def add(self, name, kind, settings="", *, reads=None, channels=None, module=None, **tensors):
        bottoms = reads or [self.top]
        self.text += layer(name, kind, bottoms, settings)
        self.top, self.channels[name] = name, channels or self.channels[bottoms[0]]
        if module:
            self.shapes.update({f"{module}.{tensor}": shape for tensor, shape in tensors.items()})
        return self

    def conv(self, name, module, outputs, kernel=3, *, bias=False, reads=None, kind="Convolution", more=""):
        sides = [outputs, self.channels[reads or self.top]][:: 1 if kind == "Convolution" else -1]
        settings = (
            f"num_output: {outputs} kernel_size: {kernel} pad: {kernel // 2} bias_term: {str(bias).lower()}"
        )
        tensors = dict(weight=[*sides, kernel, kernel], **(dict(bias=[outputs]) if bias else {}))
        settings = f"{more} convolution_param {{ {settings} }}"
        return self.add(
            name, kind, settings, reads=reads and [reads], channels=outputs, module=module, **tensors
        )

    def norm(self, name, scale, module, settings=""):
        tensors = dict.fromkeys(["weight", "bias", "running_mean", "running_var"], (self.channels[self.top],))
        self.add(name, "BatchNorm", settings, module=module, **tensors, num_batches_tracked=[])
        return self.add(scale, "Scale", "scale_param { bias_term: true }")

    def define(self, *modules):
        """Puts these modules last, in this order."""
        for module in modules:
            for key in [key for key in self.shapes if key.startswith(f"{module}.")]:
                self.shapes[key] = self.shapes.pop(key)
        return self

    def save(self, folder):
        (folder / "keys.json").write_text(json.dumps(self.shapes))
        (folder / "net.prototxt").write_text(self.text)
        return folder / "keys.json", folder / "net.prototxt"


def chain(count, channels=8):
    net = Network(channels)
    for n in range(count):
        net.conv(f"C{n}", f"body.{n}.conv", channels).norm(f"B{n}", f"S{n}", f"body.{n}.bn")
    return net
