"""Recurrent, attention and embedding layers with their options, for Keras 2 and Keras 3.

Each generator takes `keras.layers`, the shared inputs and the generation, and yields a label with
one output or a list of them.
"""

from typing import Any, NamedTuple

STEPS, MEMORY_STEPS, FEATURES, UNITS, VOCABULARY = 5, 6, 4, 3, 7


class Inputs(NamedTuple):
    x: Any  # [batch, STEPS, FEATURES], with some steps all zero
    memory: Any  # [batch, MEMORY_STEPS, FEATURES], likewise
    state: Any  # [batch, UNITS]
    frames: Any  # [batch, STEPS, 4, 4, 2]
    ids: Any  # [batch, STEPS], with some zeros


def labelled(kind, *arguments, **options):
    """A layer, and what it was made of."""
    return f"{kind.__name__}{arguments or ''}{options}", kind(*arguments, **options)


def recurrent(layers, inputs, _):
    masked = layers.Masking()(inputs.x)
    both = {"return_sequences": True, "return_state": True}
    for kind in (layers.SimpleRNN, layers.GRU, layers.LSTM):
        for options in (both, {"go_backwards": True, "use_bias": False, "activation": "softsign"}):
            label, layer = labelled(kind, UNITS, **options)
            yield label, layer(inputs.x)
        states = [inputs.state] * (2 if kind is layers.LSTM else 1)
        label, layer = labelled(kind, UNITS, go_backwards=True, **both)
        yield f"masked from a state: {label}", layer(masked, initial_state=states)
    for kind, options in [
        (layers.GRU, {"reset_after": False, "recurrent_activation": "hard_sigmoid"}),
        (layers.GRU, {"zero_output_for_mask": True}),
        (layers.LSTM, {"recurrent_activation": "hard_sigmoid", "activation": "relu"}),
        (layers.LSTM, {"unroll": True, "zero_output_for_mask": True, "go_backwards": True}),
        (layers.SimpleRNN, {"activation": "softmax"}),
    ]:
        label, layer = labelled(kind, UNITS, return_sequences=True, **options)
        yield f"masked: {label}", layer(masked)
    cells = [layers.LSTMCell(4), layers.GRUCell(2), layers.SimpleRNNCell(3)]
    yield "stacked cells", layers.RNN(cells, return_sequences=True)(masked)


def bidirectional(layers, inputs, _):
    masked = layers.Masking()(inputs.x)
    for mode in ("concat", "sum", "mul", "ave", None):
        inner = layers.SimpleRNN(UNITS, return_sequences=mode != "sum")
        yield f"merged by {mode}", layers.Bidirectional(inner, merge_mode=mode)(masked)
    layer = layers.Bidirectional(
        layers.GRU(UNITS, return_state=True),
        backward_layer=layers.SimpleRNN(UNITS, return_state=True, go_backwards=True),
    )
    yield "two different halves", layer(masked, initial_state=[inputs.state] * 2)


def convolutional(layers, inputs, _):
    for x, kind, options in [
        (inputs.frames, layers.ConvLSTM2D, {"padding": "same", "return_sequences": True}),
        (inputs.frames, layers.ConvLSTM2D, {"strides": 2, "go_backwards": True}),
        (layers.Reshape((STEPS, 16, 2))(inputs.frames), layers.ConvLSTM1D, {"dilation_rate": 2}),
        (layers.Reshape((STEPS, 2, 2, 4, 2))(inputs.frames), layers.ConvLSTM3D, {}),
    ]:
        label, layer = labelled(kind, 2, 2, **options)
        yield label, layer(x)


def distributed(layers, inputs, _):
    yield "distributed Conv2D", layers.TimeDistributed(layers.Conv2D(2, 3))(inputs.frames)
    dense = layers.TimeDistributed(layers.Dense(2))(layers.Masking()(inputs.x))
    yield "a mask through TimeDistributed", layers.GlobalAveragePooling1D()(dense)
    rows = layers.Reshape((STEPS, 8, 4))(inputs.frames)
    yield "distributed GRU", layers.TimeDistributed(layers.GRU(2))(rows)


def embedding(layers, inputs, _):
    yield "Embedding", layers.Embedding(VOCABULARY, 3)(inputs.ids)
    words = layers.Embedding(VOCABULARY, FEATURES, mask_zero=True)(inputs.ids)
    yield "masked average", layers.GlobalAveragePooling1D()(words)
    mixed = layers.LayerNormalization()(layers.Add()([layers.Dense(FEATURES)(words), inputs.x]))
    yield "a mask through several layers", layers.LSTM(UNITS)(mixed)
    joined = layers.Concatenate()([words, inputs.x])
    yield "a mask through Concatenate", layers.GRU(UNITS, return_sequences=True)(joined)


def single_head(layers, inputs, _):
    masked = [layers.Masking()(inputs.x), layers.Masking()(inputs.memory)]
    for kind, options in [
        (layers.Attention, {}),
        (layers.Attention, {"use_scale": True, "score_mode": "concat"}),
        (layers.AdditiveAttention, {}),
    ]:
        label, layer = labelled(kind, **options)
        yield f"masked: {label}", layer(masked, return_attention_scores=True)
        label, layer = labelled(kind, **options)
        yield f"causal: {label}", layer([inputs.x] * 3, use_causal_mask=True)


def multi_head(layers, inputs, generation):
    def masked():
        """Anew for each layer, since Keras 3's attention takes the masks off its inputs."""
        return layers.Masking()(inputs.x), layers.Masking()(inputs.memory)

    kinds = [(layers.MultiHeadAttention, (2, 3))]
    if generation == 3:
        kinds.append((layers.GroupQueryAttention, (3, 4, 2)))
    for kind, sizes in kinds:
        label, layer = labelled(kind, *sizes)
        yield f"masked: {label}", layer(*masked())
        label, layer = labelled(kind, *sizes, use_bias=False)
        yield f"with scores: {label}", layer(*masked(), return_attention_scores=True)
        label, layer = labelled(kind, *sizes)
        yield f"causal: {label}", layer(inputs.x, inputs.x, use_causal_mask=True)
    label, layer = labelled(layers.MultiHeadAttention, 2, 3, value_dim=5, output_shape=(2, 3))
    yield label, layer(inputs.x, inputs.memory, layers.Dense(2)(inputs.memory))
    for axes in [None, (2, 3), (1,)]:
        label, layer = labelled(layers.MultiHeadAttention, 2, 3, attention_axes=axes)
        yield label, layer(inputs.frames, inputs.frames)


FAMILIES = [
    recurrent,
    bidirectional,
    convolutional,
    distributed,
    embedding,
    single_head,
    multi_head,
]
