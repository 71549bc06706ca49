"""Tensor lists and tensor arrays, which are made, changed once and read in one graph."""

import numpy as np
import tensorflow as tf

from conformance.op_harness import Traced, generator, ints

raw = tf.raw_ops


def rows_of(draw):
    dtype = draw.dtype("element_dtype", op="TensorListStack")
    return draw.array(dtype, draw.shape(least_rank=1, most_rank=3, least=1))


def position(draw, x):
    """Now and then out of range."""
    return ints(len(x) if draw.flag(0.15) else draw.integer(0, len(x) - 1))


def some_positions(draw, x):
    return draw.numpy.permutation(len(x)).astype(np.int32)


def lengths_of_parts(draw, x):
    return np.diff([0, *sorted(draw.integer(0, len(x)) for _ in range(2)), len(x)])


def list_of(x):
    return raw.TensorListFromTensor(tensor=x, element_shape=tf.shape(x)[1:])


def stacked(items, like):
    return raw.TensorListStack(
        input_handle=items, element_shape=tf.shape(like)[1:], element_dtype=like.dtype
    )


@generator("TensorListFromTensor TensorListGetItem TensorListLength TensorListElementShape")
@generator("TensorListGather TensorListPopBack TensorListStack")
def read_list(draw):
    def read(x, index, indices):
        items = list_of(x)
        like = {"input_handle": items, "element_shape": -1, "element_dtype": x.dtype}
        rest, last = raw.TensorListPopBack(**like)
        return [
            raw.TensorListGetItem(index=index, **like),
            raw.TensorListGather(indices=indices, **like),
            raw.TensorListLength(input_handle=rest),
            raw.TensorListElementShape(input_handle=items, shape_type=tf.int32),
            stacked(rest, x),
            last,
        ]

    x = rows_of(draw)
    return Traced(read, [x, position(draw, x), draw.array("int32", draw.shape(1), 0, len(x) - 1)])


@generator(
    "EmptyTensorList TensorListPushBack TensorListReserve TensorListSetItem TensorListResize"
)
def write_list(draw):
    grows = draw.flag()

    def write(x, index, length):
        like = {"element_shape": tf.shape(x)[1:], "element_dtype": x.dtype}
        pushed = raw.EmptyTensorList(max_num_elements=-1, **like)
        for row in tf.unstack(x):
            pushed = raw.TensorListPushBack(input_handle=pushed, tensor=row)
        blank = raw.TensorListReserve(num_elements=tf.shape(x)[0], **like)
        one_set = raw.TensorListSetItem(
            input_handle=blank, index=index, item=x[0], resize_if_index_out_of_bounds=grows
        )
        return stacked(raw.TensorListResize(input_handle=pushed, size=length), x), stacked(
            one_set, x
        )

    x = rows_of(draw)
    return Traced(write, [x, position(draw, x), ints(draw.integer(-1, 6))])


@generator("TensorListScatter TensorListScatterV2 TensorListScatterIntoExistingList")
def scatter_list(draw):
    length = draw.choice(-1, 9)

    def scatter(x, indices):
        if draw.op.endswith("List"):
            settings = {"input_handle": list_of(x)}
        else:
            settings = {"element_shape": tf.shape(x)[1:]} | (
                {"num_elements": length} if "V2" in draw.op else {}
            )
        return stacked(getattr(raw, draw.op)(tensor=x, indices=indices, **settings), x)

    x = rows_of(draw)
    offset = 0 if draw.op.endswith("List") else draw.integer(0, 2)
    return Traced(scatter, [x, some_positions(draw, x) + offset])


@generator("TensorListSplit TensorListConcat TensorListConcatV2")
def split_list(draw):
    def split_and_join(x, lengths):
        parts = raw.TensorListSplit(tensor=x, element_shape=-1, lengths=lengths)
        if draw.op == "TensorListConcat":
            return raw.TensorListConcat(input_handle=parts, element_dtype=x.dtype)
        return raw.TensorListConcatV2(
            input_handle=parts,
            element_shape=-1,
            leading_dims=ints([], np.int64),
            element_dtype=x.dtype,
        )

    x = rows_of(draw)
    return Traced(split_and_join, [x, lengths_of_parts(draw, x) + draw.flag(0.15)])


def array_rows(draw):
    return draw.array(
        draw.choice("float32", "float64", "int32", "int64"),
        draw.shape(least_rank=1, most_rank=3, least=1),
    )


@generator("TensorArrayV3 TensorArrayScatterV3 TensorArrayGatherV3 TensorArrayReadV3")
@generator("TensorArrayWriteV3 TensorArraySizeV3")
def use_array(draw):
    grows = draw.flag(0.8)

    def use(x, indices, index):
        handle, flow = raw.TensorArrayV3(
            size=x.shape[0], dtype=x.dtype, dynamic_size=grows, clear_after_read=False
        )
        flow = raw.TensorArrayScatterV3(handle=handle, indices=indices, value=x, flow_in=flow)
        flow = raw.TensorArrayWriteV3(handle=handle, index=x.shape[0], value=x[0], flow_in=flow)
        array = {"handle": handle, "flow_in": flow}
        return [
            raw.TensorArrayReadV3(index=index, dtype=x.dtype, **array),
            raw.TensorArrayGatherV3(
                indices=indices[1:] + 1, dtype=x.dtype, element_shape=x.shape[1:], **array
            ),
            raw.TensorArraySizeV3(**array),
        ]

    x = array_rows(draw)
    return Traced(use, [x, some_positions(draw, x), position(draw, x)])


@generator("TensorArraySplitV3 TensorArrayConcatV3 TensorArrayCloseV3")
def split_array(draw):
    def split_and_join(x, lengths):
        handle, flow = raw.TensorArrayV3(size=lengths.shape[0], dtype=x.dtype)
        flow = raw.TensorArraySplitV3(handle=handle, value=x, lengths=lengths, flow_in=flow)
        joined = raw.TensorArrayConcatV3(handle=handle, flow_in=flow, dtype=x.dtype)
        with (
            tf.control_dependencies(joined),
            tf.control_dependencies([raw.TensorArrayCloseV3(handle=handle)]),
        ):
            return tf.identity_n(joined)

    x = array_rows(draw)
    return Traced(split_and_join, [x, lengths_of_parts(draw, x) + draw.flag(0.15)])
