"""The parts of Caffe's and ONNX's protobuf schemas that we use, built at run time without protoc.

A field is `number type name`; `*` after the type makes it repeated, and `=` gives a default.
"""

from __future__ import annotations

from functools import lru_cache
from typing import Any

from mmmigrate.findings import Code

NEEDS_PROTOBUF = Code("needs-protobuf", "Caffe and ONNX files need the protobuf library.")

_MESSAGES = {
    "Net": """
        1 string name; 2 Empty* layers; 3 string* input; 4 int64* input_dim; 8 Shape* input_shape;
        100 Layer* layer""",
    "Empty": "",
    "Shape": "1 int64* dim",
    # `data` is a packed list of floats, which on the wire is the same as their bytes.
    "Blob": "5 bytes data; 7 Shape shape",
    "Layer": """
        1 string name; 2 string type; 3 string* bottom; 4 string* top; 6 Param* param; 7 Blob* blobs;
        8 Rule* include; 9 Rule* exclude; 104 Concat concat_param; 106 Convolution convolution_param;
        117 InnerProduct inner_product_param; 121 Pooling pooling_param; 131 PReLU prelu_param;
        135 Flatten flatten_param; 139 BatchNorm batch_norm_param; 142 Scale scale_param;
        143 Input input_param; 206 Normalize norm_param""",
    "Param": "1 string name",
    "Rule": "1 Phase phase",
    "Filler": "1 string type",
    "Input": "1 Shape* shape",
    "Concat": "1 uint32 concat_dim=1; 2 int32 axis=1",
    "Flatten": "1 int32 axis=1; 2 int32 end_axis=-1",
    "Convolution": """
        1 uint32 num_output; 2 bool bias_term=true; 3 uint32* pad; 4 uint32* kernel_size; 5 uint32 group=1;
        6 uint32* stride; 7 Filler weight_filler; 9 uint32 pad_h; 10 uint32 pad_w; 11 uint32 kernel_h;
        12 uint32 kernel_w; 13 uint32 stride_h; 14 uint32 stride_w; 18 uint32* dilation""",
    # Only read as text, in the forms of all forks: some repeat the sizes, and some have `ceil_mode`.
    "Pooling": """
        2 uint32* kernel_size; 3 uint32* stride; 4 uint32* pad; 5 uint32 kernel_h; 6 uint32 kernel_w;
        7 uint32 stride_h; 8 uint32 stride_w; 9 uint32 pad_h; 10 uint32 pad_w; 12 bool global_pooling;
        13 Rounding round_mode; 99 bool ceil_mode=true""",
    "InnerProduct": "1 uint32 num_output; 2 bool bias_term=true; 5 int32 axis=1; 6 bool transpose",
    "BatchNorm": "1 bool use_global_stats=true; 3 float eps=1e-5",
    "Scale": "1 int32 axis=1; 2 int32 num_axes=1; 3 Filler filler; 4 bool bias_term",
    "PReLU": "2 bool channel_shared",
    "Normalize": "3 bool channel_shared=true",
    "OnnxModel": "7 OnnxGraph graph",
    "OnnxGraph": "1 OnnxNode* node; 5 OnnxTensor* initializer; 11 OnnxValue* input",
    "OnnxNode": "1 bytes* input; 2 bytes* output; 4 bytes op_type",
    "OnnxTensor": "8 bytes name",
    "OnnxValue": "1 bytes name",
}
_ENUMS = {"Phase": ("TRAIN", "TEST"), "Rounding": ("CEIL", "FLOOR")}


def new_message(name: str) -> Any:
    descriptor = _pool().FindMessageTypeByName(f"mmmigrate.{name}")
    from google.protobuf import message_factory

    if hasattr(message_factory, "GetMessageClass"):
        return message_factory.GetMessageClass(descriptor)()
    return message_factory.MessageFactory(_pool()).GetPrototype(descriptor)()  # protobuf before 4.22


@lru_cache(maxsize=None)
def _pool() -> Any:
    try:
        from google.protobuf import descriptor_pb2, descriptor_pool
    except ImportError as error:
        raise NEEDS_PROTOBUF.refusal(f"this needs protobuf: {error}", fix="pip install protobuf") from None
    file = descriptor_pb2.FileDescriptorProto(name="mmmigrate.proto", package="mmmigrate")
    for name, values in _ENUMS.items():
        file.enum_type.add(name=name, value=[dict(name=value, number=n) for n, value in enumerate(values)])
    for name, fields in _MESSAGES.items():
        message = file.message_type.add(name=name)
        for number, kind, declared in map(str.split, filter(None, fields.split(";"))):
            field_name, _, default = declared.partition("=")
            label = "LABEL_REPEATED" if kind.endswith("*") else "LABEL_OPTIONAL"
            kind = kind.rstrip("*")
            if kind.islower():
                typed = dict(type=f"TYPE_{kind.upper()}", default_value=default or None)
            else:
                typed = dict(
                    type="TYPE_ENUM" if kind in _ENUMS else "TYPE_MESSAGE", type_name=f".mmmigrate.{kind}"
                )
            message.field.add(name=field_name, number=int(number), label=label, **typed)
    pool = descriptor_pool.DescriptorPool()
    pool.AddSerializedFile(file.SerializeToString())
    return pool
