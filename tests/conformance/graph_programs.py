"""Small programs with control flow. Each takes a float matrix `x` and an int32 scalar `n`."""

import tensorflow as tf
from tensorflow.python.ops import control_flow_ops, list_ops

PROGRAMS = {}
EVERY_FORM = ("frames", "functions", "lowered", "optimised")


def program(function=None, forms=EVERY_FORM):
    if function is None:
        return lambda later: program(later, forms)
    PROGRAMS[function.__name__] = (function, forms)
    return function


def loop(count, step, first, **options):
    """Applies `step(i, state)` `count` times."""
    return tf.while_loop(
        lambda i, _: i < count, lambda i, state: (i + 1, step(i, state)), (0, first), **options
    )[1]


def any_shapes(*ranks):
    shapes = [tf.TensorShape([None] * rank) for rank in ranks]
    return {"shape_invariants": (tf.TensorShape([]), shapes if len(ranks) > 1 else shapes[0])}


@program
def conditional(x, n):
    return tf.cond(n > 1, lambda: (x * 2, n, tf.constant(1.0)), lambda: (-x, n + 5, 7.0))


@program
def nested_conditionals(x, n):
    def inner():
        return tf.cond(n > 2, lambda: x + 1, lambda: tf.cond(n > 2, lambda: x * 0, lambda: x / 2))

    return tf.cond(n > 0, inner, lambda: x - 1)


@program
def one_predicate_twice(x, n):
    large = n > 1
    first = tf.cond(large, lambda: x + 1, lambda: x - 1)
    return first, tf.cond(large, lambda: tf.tanh(first), lambda: first * x)


@program
def branches_of_other_sizes(x, n):
    y = tf.cond(n > 1, lambda: tf.concat([x, x], 1), lambda: x[:1])
    return y, tf.shape(y), tf.reshape(y, [-1])


@program
def branch_that_would_fail(x, n):
    return tf.cond(n < 0, lambda: tf.gather(x, n + 100), lambda: x[0])


@program
def branch_chosen_by_shape(x, n):
    return tf.cond(tf.shape(x)[1] > 5, lambda: tf.reshape(x, [-1, 7]), lambda: x + 1)


@program
def switch_case(x, n):
    sides = [lambda: x, lambda: x * 2, lambda: x[:, :1]]
    return tf.switch_case(n, sides), tf.switch_case(n - 2, sides)


@program
def first_true_case(x, n):
    return tf.case([(n > 2, lambda: x * 3), (n > 0, lambda: x * 2)], default=lambda: x)


@program(forms=["frames"])
def merge_of_several_predicates(x, n):
    sides = [control_flow_ops.switch(x, tf.equal(n % 3, i))[1] + i for i in (2, 0, 1)]
    return control_flow_ops.merge(sides)


@program
def passing_assertions(x, n):
    checks = [tf.debugging.Assert(n >= 0, ["negative", x]), tf.debugging.assert_less(x, 100.0)]
    with tf.control_dependencies([check for check in checks if check is not None]):
        return tf.identity(x)


@program
def counted_loop(x, n):
    return loop(n, lambda i, y: y * 0.5 + x * tf.cast(i, tf.float32), x)


@program
def loop_until_large(x, n):
    return tf.while_loop(lambda y: tf.reduce_sum(y) < 50, lambda y: [y * 2], [tf.abs(x) + 0.1])


@program
def loop_that_swaps(x, n):
    return loop(n, lambda i, state: (state[1], state[0] + state[1], state[0]), (x, -x, x * x))


@program
def loop_that_grows(x, n):
    y = loop(n, lambda i, y: tf.concat([y, x[:1] + y[-1:]], 0), x, **any_shapes(2))
    return y, tf.shape(y)


@program
def nested_loops(x, n):
    return loop(n, lambda i, y: loop(i + 1, lambda j, z: z + x * tf.cast(j, tf.float32), y), x)


@program
def branches_in_loop(x, n):
    def step(i, y):
        y = tf.cond(tf.equal(i % 2, 0), lambda: y + x, lambda: y * 0.5)
        return tf.cond(n > 2, lambda: y - 1, lambda: y)

    return loop(n, step, x)


@program
def loops_in_branches(x, n):
    return tf.cond(
        n > 1, lambda: loop(n, lambda i, y: y + x, x), lambda: loop(2, lambda i, y: y * y, x)
    )


@program
def limited_loop(x, n):
    return loop(100, lambda i, y: y + 1, x, maximum_iterations=n)


@program
def loop_over_strings(x, n):
    return loop(n, lambda i, text: text + tf.strings.as_string(i), tf.constant("from "))


@program
def mapped_rows(x, n):
    def clip(row):
        return tf.cond(row[0] > 0, lambda: row[:2], lambda: row[1:])

    return tf.map_fn(clip, x), tf.map_fn(tf.argmax, x, fn_output_signature=tf.int64)


@program
def loop_without_gradients(x, n):
    first = tf.TensorArray(tf.float32, n + 1, element_shape=[3])
    array = loop(n, lambda i, array: array.write(i, x[0]), first, back_prop=False)
    return array.write(n, x[1]).stack()


@program
def nested_maps(x, n):
    return tf.map_fn(lambda row: tf.map_fn(lambda one: one * row, row), x)


@program
def scans_and_folds(x, n):
    def mix(total, row):
        return total * 0.5 + row

    return tf.scan(mix, x), tf.scan(mix, x, x[0], reverse=True), tf.foldl(mix, x), tf.foldr(mix, x)


@program
def growing_array(x, n):
    def step(i, array):
        return array.write(i, x[: i + 1])

    array = loop(n + 1, step, tf.TensorArray(tf.float32, 0, dynamic_size=True, infer_shape=False))
    return array.concat(), array.size()


@program
def array_read_in_its_loop(x, n):
    def step(i, array):
        return array.write(i + 1, array.read(i) + x)

    return loop(
        n, step, tf.TensorArray(tf.float32, n + 1, clear_after_read=False).write(0, x)
    ).stack()


@program
def array_written_in_a_branch(x, n):
    def step(i, array):
        return tf.cond(x[i, 0] > 0, lambda: array.write(array.size(), x[i]), lambda: array)

    empty = tf.TensorArray(tf.float32, 0, dynamic_size=True, element_shape=[3])
    return loop(tf.shape(x)[0], step, empty).stack()


@program
def array_of_selections(x, n):
    def step(i, array):
        return array.write(i, tf.boolean_mask(x[i], x[i] > 0))

    rows = tf.shape(x)[0]
    return loop(rows, step, tf.TensorArray(tf.float32, rows, infer_shape=False)).concat()


@program
def array_operations(x, n):
    def array(size):
        return tf.TensorArray(tf.float32, size, clear_after_read=False, infer_shape=False)

    scattered = array(3).scatter([2, 0, 1], tf.transpose(x))
    pieces = array(2).split(x[0], [1, 2])
    with tf.control_dependencies([array(1).write(0, x).close()]):
        return scattered.gather([1, 1, 2]), scattered.read(n % 3), pieces.read(1), pieces.concat()


@program
def list_as_stack(x, n):
    items = list_ops.empty_tensor_list([3], tf.float32)
    items = loop(n + 1, lambda i, items: list_ops.tensor_list_push_back(items, x[i % 2]), items)
    rest, last = list_ops.tensor_list_pop_back(items, tf.float32)
    return list_ops.tensor_list_stack(rest, tf.float32), last, list_ops.tensor_list_length(rest)


@program
def list_operations(x, n):
    rows = list_ops.tensor_list_from_tensor(x, [3])
    longer = list_ops.tensor_list_resize(rows, tf.shape(x)[0] + n)
    spread = tf.raw_ops.TensorListScatter(tensor=x[:2], indices=[3, 1], element_shape=[3])
    sized = list_ops.tensor_list_scatter(x[:2], [0, 2], [3])
    pieces = list_ops.tensor_list_split(x, [-1, 3], [1, tf.cast(tf.shape(x)[0], tf.int64) - 1])
    return (
        *(list_ops.tensor_list_stack(items, tf.float32) for items in (longer, spread, sized)),
        *tf.raw_ops.TensorListConcat(input_handle=pieces, element_dtype=tf.float32),
        list_ops.tensor_list_element_shape(pieces, tf.int32),
    )


@program(forms=["functions", "lowered", "optimised"])
def nested_calls(x, n):
    @tf.function
    def halves(y):
        values, indices = tf.math.top_k(y, 2)
        return {"values": values, "indices": indices, "same": y}

    @tf.function
    def twice(y):
        return halves(halves(y)["same"] * 2)

    return twice(x), loop(n, lambda i, y: twice(y)["same"], x)


@program(forms=["functions"])
def branches_with_a_gradient(x, n):
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = loop(n, lambda i, y: tf.cond(i > 0, lambda: tf.sin(y) * y, lambda: y + 1), x)
    tape.gradient(y, x)  # gives the forward ops outputs that only the gradient would read
    return y
