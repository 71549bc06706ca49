"""Recurrent cells and CTC."""

import numpy as np

from conformance.op_harness import generator, ints


def uniform(draw, *shapes):
    return [draw.array("float32", shape, -1, 1) for shape in shapes]


@generator("LSTMBlockCell BlockLSTM BlockLSTMV2")
def lstm(draw):
    steps, batch, features, units = draw.shape(4, least=1)
    state = [batch, units]
    rest = uniform(draw, state, state, [features + units, 4 * units], *[[units]] * 3, [4 * units])
    settings = {"use_peephole": draw.choice(None, True), "cell_clip": draw.choice(None, 0.5, -1.0)}
    if not draw.op.endswith("V2"):
        settings["forget_bias"] = draw.choice(None, 0.25)
    if draw.op == "LSTMBlockCell":
        # TensorFlow does not check the lengths of the peepholes.
        return draw.call(*uniform(draw, [batch, features]), *rest, **settings).but(may_spoil=False)
    length = draw.integer(1, steps)

    def agree_where_run(ours, theirs):
        # Past the last step, TensorFlow clears only the cell's state and the output.
        for number, (a, b) in enumerate(zip(ours, theirs, strict=True)):
            end = steps if number in (1, 6) else length
            np.testing.assert_allclose(a[:end], b[:end], atol=1e-5)

    call = draw.call(
        ints(length, np.int64), *uniform(draw, [steps, batch, features]), *rest, **settings
    )
    return call.but(verify=agree_where_run)


@generator("GRUBlockCell")
def gru(draw):
    batch, features, units = draw.shape(3, least=1)
    kernels = [features + units, 2 * units], [features + units, units]
    return draw.call(
        *uniform(draw, [batch, features], [batch, units], *kernels, [2 * units], [units])
    )


@generator("CTCGreedyDecoder CTCBeamSearchDecoder")
def decode(draw):
    steps, batch, classes = draw.integer(1, 12), draw.integer(1, 3), draw.integer(2, 5)
    logits = draw.array(draw.dtype(), [steps, batch, classes], -2, 2)
    call = draw.call(
        logits,
        draw.array("int32", [batch], 0, steps),
        merge_repeated=draw.choice(None, True, False),
    )
    if draw.op == "CTCGreedyDecoder":
        more = {"blank_index": draw.choice(None, 0, -2)}
    else:
        more = {"beam_width": draw.integer(2, 8), "top_paths": draw.integer(1, 2)}
    # Spoiling repeats steps, and so makes paths that tie.
    call = call.but(slack=1e5 if logits.dtype == np.float64 else 1)  # it adds logarithms in float32
    return call.but(attributes=call.attributes | more, may_spoil=draw.op == "CTCGreedyDecoder")


@generator("CTCLoss")
def ctc_loss(draw):
    steps, batch, classes = draw.integer(1, 8), draw.integer(1, 3), draw.integer(2, 5)
    places = [[sample, i] for sample in range(batch) for i in range(draw.integer(1, 3))]
    return draw.call(
        draw.array("float32", [steps, batch, classes], -2, 2),
        np.array(places, "int64"),
        draw.array("int32", [len(places)], 0, classes - 2),
        draw.array("int32", [batch], (steps + 1) // 2, steps),
        preprocess_collapse_repeated=draw.choice(None, True),
        ctc_merge_repeated=draw.choice(None, False),
        ignore_longer_outputs_than_inputs=draw.choice(None, True),
    ).but(may_spoil=False)
