"""Branches, loops and calls. test_tensorflow_control_flow.py has whole programs of them."""

import contextlib

import numpy as np
import tensorflow as tf
from tensorflow.python.ops import control_flow_util

from conformance.op_generators.state import variable
from conformance.op_harness import Traced, generator, ints

FRAMES = "Switch Merge Enter Exit LoopCond NextIteration"


@contextlib.contextmanager
def generation_of(op):
    """TensorFlow builds frames or functions by a global setting."""
    before = control_flow_util.ENABLE_CONTROL_FLOW_V2
    control_flow_util.ENABLE_CONTROL_FLOW_V2 = op.removeprefix("Ref") not in FRAMES.split()
    try:
        yield
    finally:
        control_flow_util.ENABLE_CONTROL_FLOW_V2 = before


def with_effect(op, x):
    """An assertion in a function is what keeps the op that calls it from being a stateless one."""
    if op.startswith("Stateless") or op == "PartitionedCall":
        return x
    with tf.control_dependencies([tf.raw_ops.Assert(condition=tf.reduce_all(x < 500), data=[x])]):
        return tf.identity(x)


def operand(draw):
    return draw.array(
        draw.choice("float32", "float64", "int32"), draw.shape(least_rank=1, most_rank=3)
    )


@generator("If StatelessIf Switch Merge")
def two_ways(draw):
    def choose(x, flag):
        with generation_of(draw.op):
            return tf.cond(flag, lambda: with_effect(draw.op, x[1:] * 2), lambda: x - 1)

    return Traced(choose, [operand(draw), np.array(draw.flag())])


@generator("Case StatelessCase")
def many_ways(draw):
    def choose(x, index):
        with generation_of(draw.op):
            return tf.switch_case(
                index, [lambda: with_effect(draw.op, x), lambda: x[::2], lambda: -x]
            )

    return Traced(choose, [operand(draw), ints(draw.integer(-1, 4))])


@generator("_SwitchN")
def many_ways_by_frames(draw):
    def choose(x, index):
        ways = x.graph.create_op(
            "_SwitchN", [x, index], [x.dtype] * 3, attrs={"num_outs": tf.compat.v1.AttrValue(i=3)}
        ).outputs
        return tf.raw_ops.Merge(inputs=[ways[0] * 2, ways[1][::2], -ways[2]]).output

    return Traced(choose, [operand(draw), ints(draw.integer(-1, 4))])


@generator("RefSwitch RefMerge RefEnter RefExit RefNextIteration")
def loop_over_reference(draw):
    initial = operand(draw)

    def repeat(count):
        def step(i, reference):
            return i + 1, tf.raw_ops.RefIdentity(input=reference)

        with generation_of(draw.op):
            _, last = tf.while_loop(
                lambda i, _: i < count, step, (0, variable("VariableV2", initial))
            )
        return last * 2

    return Traced(repeat, [ints(draw.integer(0, 3))])


@generator("While StatelessWhile Enter Exit LoopCond NextIteration")
def loop(draw):
    grows = draw.flag()

    def repeat(x, count):
        def step(i, y):
            return i + 1, with_effect(draw.op, tf.concat([y, x], 0) if grows else y * 3)

        shapes = tf.TensorShape([]), tf.TensorShape([None, *x.shape[1:]])
        with generation_of(draw.op):
            return tf.while_loop(lambda i, _: i < count, step, (0, x), shapes)

    return Traced(repeat, [operand(draw), ints(draw.integer(0, 5))])


@generator("PartitionedCall StatefulPartitionedCall")
def call(draw):
    def outer(x):
        return tf.function(lambda y: (with_effect(draw.op, y * x), tf.shape(y)), autograph=False)(
            x + 1
        )

    return Traced(outer, [operand(draw)])


@generator("ToBool")
def truth(draw):
    x = draw.with_ties(draw.choice("float32", "int32", "bool"), draw.shape(most_rank=1))
    return draw.call(x)
