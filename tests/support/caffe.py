"""Caffe's messages and databases, written by the real protobuf and lmdb packages."""

import lmdb
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

_Field = descriptor_pb2.FieldDescriptorProto
_SIDES = ["int32 channels", "int32 height", "int32 width"]
_MESSAGES = {  # Numbered from 1. A star repeats a field, and two stars also pack it.
    "Datum": [*_SIDES, "bytes data", "int32 label", "float* float_data", "bool encoded"],
    "BlobShape": ["int64** dim"],
    "BlobProto": [
        *["int32 num", *_SIDES, "float** data", "float** diff"],
        *["message shape", "double** double_data"],
    ],
}


def _classes():
    file = descriptor_pb2.FileDescriptorProto(name="caffe.proto", syntax="proto2")
    for name, fields in _MESSAGES.items():
        message = file.message_type.add(name=name)
        for number, (kind, member) in enumerate(map(str.split, fields), 1):
            field = message.field.add(name=member, number=number)
            field.type = getattr(_Field, f"TYPE_{kind.strip('*').upper()}")
            field.label = _Field.LABEL_REPEATED if "*" in kind else _Field.LABEL_OPTIONAL
            if "**" in kind:
                field.options.packed = True
            if kind == "message":
                field.type_name = ".BlobShape"
    types = descriptor_pool.DescriptorPool().AddSerializedFile(file.SerializeToString())
    return [message_factory.GetMessageClass(types.message_types_by_name[n]) for n in _MESSAGES]


Datum, BlobShape, BlobProto = _classes()


def array_datum(array, label=0):
    """Of (C, H, W): bytes go into `data`, and all else into `float_data`."""
    sides = dict(zip(("channels", "height", "width"), array.shape, strict=True))
    held = {"data": array.tobytes()} if array.dtype == "u1" else {"float_data": array.ravel()}
    return Datum(**sides, **held, label=label).SerializeToString()


def raw_datum(rgb, label=0):
    """As convert_imageset stores an image of (H, W, C)."""
    return array_datum(rgb[..., ::-1].transpose(2, 0, 1), label)


def encoded_datum(file, label=0):
    return Datum(data=file, label=label, encoded=True).SerializeToString()


def write_lmdb(path, values, commit_every=1000, **options):
    """The keys are those of a dict, or else such as 00000042_cat.jpg."""
    if not isinstance(values, dict):
        values = {b"%08d_cat.jpg" % number: value for number, value in enumerate(values)}
    items = list(values.items())
    with lmdb.open(str(path), map_size=2**32, sync=False, **options) as database:
        for start in range(0, len(items), commit_every):
            with database.begin(write=True) as transaction:
                for key, value in items[start : start + commit_every]:
                    transaction.put(key, value)
    return path
