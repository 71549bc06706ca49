"""Channels-first calls, which TensorFlow's CPU kernels mostly lack."""

import numpy as np

_PER_AXIS = ("strides", "dilations", "ksize", "explicit_paddings")


def in_either_format(draw, call, images=(0,), shapes=(), gives_image=True):
    """`call`, which is channels-last, or at times its channels-first twin.

    `images` are the operands that have the format, and `shapes` those that hold a shape in it.
    """
    if draw.flag(0.75):
        return call
    rank = call.operands[images[0]].ndim
    order = [0, rank - 1, *range(1, rank - 1)]
    operands = [
        x.transpose(order) if i in images else x[order] if i in shapes else x
        for i, x in enumerate(call.operands)
    ]
    attributes = call.attributes | {"data_format": "NCDHW" if rank == 5 else "NCHW"}
    for name in _PER_AXIS:
        if attributes.get(name):
            attributes[name] = np.reshape(attributes[name], [rank, -1])[order].ravel().tolist()

    def oracle(*_):
        first, *others = call.expected()
        return [first.transpose(order) if gives_image else first, *others]

    return call.but(operands=operands, attributes=attributes, oracle=oracle)
