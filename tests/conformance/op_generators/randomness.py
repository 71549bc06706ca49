"""Random ops. Those with state are held to TensorFlow's distributions, not to its numbers."""

import numpy as np

from conformance.op_harness import fixed, generator, ints


def same_distribution(ours, theirs):
    """The Kolmogorov-Smirnov test, with a chance of one in a billion to fail by bad luck."""
    a, b = (np.sort(samples[0].astype(np.float64), axis=None) for samples in (ours, theirs))
    if a.size == 0:
        return
    both = np.concatenate([a, b])
    gap = np.abs(np.searchsorted(a, both, "right") - np.searchsorted(b, both, "right")).max()
    assert gap < np.sqrt(np.log(2e9) * a.size), f"the distributions are {gap} of {a.size} apart"


def many(draw):
    return ints([*draw.shape(most_rank=1), 5000], draw.index_dtype())


@generator("RandomUniform RandomStandardNormal TruncatedNormal")
def floats(draw):
    return draw.call(many(draw), dtype=draw.dtype("dtype")).but(verify=same_distribution)


@generator("RandomUniformInt")
def integers(draw):
    dtype = draw.index_dtype()
    return draw.call(many(draw), draw.array(dtype, [], -9, 2), draw.array(dtype, [], 0, 9)).but(
        verify=same_distribution
    )


@generator("Multinomial")
def classes(draw):
    logits = draw.array(draw.dtype(), [draw.size(most=2), draw.size(most=6)], -2, 2)
    return draw.call(logits, ints(2000), output_dtype=draw.index_dtype()).but(
        verify=same_distribution
    )


@generator("RandomShuffle")
def shuffle(draw):
    x = np.arange(60).reshape(draw.choice([60], [30, 2])).astype(draw.choice("int32", "float32"))

    def is_shuffled(ours, _):
        assert sorted(ours[0].tolist()) == x.tolist() != ours[0].tolist()

    return draw.call(x).but(verify=is_shuffled)


def seed(draw):
    return draw.with_extremes(draw.index_dtype(), [2], -999, 999)


@generator("StatelessRandomGetKeyCounter StatelessRandomGetKeyCounterAlg")
def key_and_counter(draw):
    return draw.call(seed(draw))


@generator("StatelessMultinomial")
def seeded_classes(draw):
    logits = draw.array(draw.dtype(), [draw.size(most=2), draw.size(most=6)], -2, 2)
    return draw.call(
        logits, ints(draw.size()), seed(draw), output_dtype=draw.choice(None, np.dtype("int32"))
    )


@generator("StatelessRandomGetAlg")
def algorithm(draw):
    return draw.call()


@generator("StatelessRandomUniform StatelessRandomNormal StatelessTruncatedNormal")
@generator("StatelessRandomUniformV2 StatelessRandomNormalV2 StatelessTruncatedNormalV2")
@generator("StatelessRandomUniformInt StatelessRandomUniformFullInt")
@generator("StatelessRandomUniformIntV2 StatelessRandomUniformFullIntV2")
def seeded(draw):
    dtype = draw.dtype("dtype")
    state = [seed(draw)]
    if draw.op.endswith("V2"):
        key, counter = (draw.with_extremes("uint64", [size], 0, 2**63) for size in (1, 2))
        state = [key, counter, fixed(ints(draw.choice(1, 3)))]
    ends = (
        [draw.array(dtype, [], -9, 2), draw.with_extremes(dtype, [], 0, 9)]
        if "UniformInt" in draw.op
        else []
    )
    return draw.call(
        ints(draw.shape(most_rank=3), draw.index_dtype()), *state, *ends, dtype=dtype
    ).but(may_spoil=len(state) == 1)
