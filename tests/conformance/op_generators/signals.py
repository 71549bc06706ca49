"""Fourier transforms and audio."""

import numpy as np

from conformance.op_harness import STRING, execute, generator, ints


def lengths(draw):
    """Powers of two, smooth numbers, and primes that are too large for a butterfly."""
    if draw.op[-1] == "D":
        return [draw.integer(1, 6) for _ in range(int(draw.op[-2]))]
    return [draw.choice(draw.integer(1, 12), draw.integer(13, 80), 37, 64, 128, 202, 400)]


def signals(draw, dtype, sizes):
    batch = draw.choice([], [draw.size()], [2, 9])
    return draw.array(dtype, batch + sizes, -1, 1)


@generator("FFT FFT2D FFT3D IFFT IFFT2D IFFT3D")
def complex_transform(draw):
    return draw.call(signals(draw, "complex64", lengths(draw))).but(slack=4)


@generator("RFFT RFFT2D RFFT3D")
def real_transform(draw):
    wanted = lengths(draw)
    x = signals(draw, "float32", [n + draw.choice(0, 0, 3) for n in wanted])
    return draw.call(x, ints(wanted)).but(slack=4, may_spoil=False)


@generator("IRFFT IRFFT2D IRFFT3D")
def inverse_real_transform(draw):
    wanted = lengths(draw)
    sizes = [n + draw.choice(0, 0, 2) for n in (*wanted[:-1], wanted[-1] // 2 + 1)]
    return draw.call(signals(draw, "complex64", sizes), ints(wanted)).but(may_spoil=False)


def samples(draw, most):
    return draw.array("float32", [draw.size(0, most), draw.integer(1, 3)], -1.1, 1.1)


@generator("EncodeWav")
def encode_wav(draw):
    return draw.call(samples(draw, 20), ints(draw.choice(8000, 44100)))


@generator("DecodeWav")
def decode_wav(draw):
    sound = draw.array("float32", [draw.integer(1, 20), draw.integer(1, 3)], -1, -0.1)
    file = execute("EncodeWav", sound, ints(16000))[0].item()
    file = draw.choice(*[file] * 6, file[:-2], file[:20] + b"\3" + file[21:], b"RIFF")
    return draw.call(
        np.array(file, STRING),
        desired_channels=draw.choice(None, 1, 4),
        desired_samples=draw.choice(None, 5, 30),
    )


@generator("AudioSpectrogram")
def spectrogram(draw):
    return draw.call(
        samples(draw, 90),
        window_size=draw.integer(2, 33),
        stride=draw.integer(1, 40),
        magnitude_squared=draw.flag(),
    )


@generator("Mfcc")
def mfcc(draw):
    bands = draw.choice(13, 20, 40)
    return draw.call(
        draw.array("float32", [draw.size(1, 2), draw.size(), draw.choice(33, 129, 257)], 0, 9),
        ints(draw.choice(16000, 22050)),
        upper_frequency_limit=draw.choice(None, 7600.0, 8000.0),
        lower_frequency_limit=draw.choice(None, 0.0, 300.0),
        filterbank_channel_count=bands,
        dct_coefficient_count=draw.choice(None, 1, bands),
    ).but(slack=10, may_spoil=False)  # bands beyond half the rate make TensorFlow log an error
