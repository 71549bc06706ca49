"""Trains shapes.keras, which tells drawn shapes apart, and makes the data that the demo gives it.

Run it with Keras 3 and Pillow installed. The classes are those of SHAPES, in that order.
"""

from pathlib import Path

import keras
import numpy as np
from keras import layers
from numpy.typing import NDArray
from PIL import Image, ImageDraw

SHAPES = ["circle", "square", "triangle", "cross", "ring"]
SIZE = 32
FOLDER = Path(__file__).parent


def draw(shape: str, random: np.random.Generator, size: int = SIZE) -> Image.Image:
    """A light shape of any colour, size and angle, somewhere on a dark ground."""
    canvas = 4 * size  # drawn large and scaled down, for smooth edges
    image = Image.new("RGB", (canvas, canvas), tuple(random.integers(0, 100, 3)))
    pen = ImageDraw.Draw(image)
    ink = tuple(random.integers(130, 256, 3))
    radius = canvas * random.uniform(0.25, 0.42)
    centre = random.uniform(radius, canvas - radius, 2)
    angle = random.uniform(0, 2 * np.pi)
    stroke = int(radius / 3)

    def corners(count: int) -> list[tuple[float, ...]]:
        angles = angle + np.linspace(0, 2 * np.pi, count, endpoint=False)
        return [tuple(centre + radius * np.array([np.cos(a), np.sin(a)])) for a in angles]

    box = (*(centre - radius), *(centre + radius))
    if shape == "circle":
        pen.ellipse(box, fill=ink)
    elif shape == "ring":
        pen.ellipse(box, outline=ink, width=stroke)
    elif shape == "cross":
        pen.line(corners(4)[0::2], fill=ink, width=stroke)
        pen.line(corners(4)[1::2], fill=ink, width=stroke)
    else:
        pen.polygon(corners(4 if shape == "square" else 3), fill=ink)
    return image.resize((size, size), Image.Resampling.LANCZOS)


def examples(
    count: int, random: np.random.Generator
) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
    labels = random.integers(len(SHAPES), size=count)
    return np.array([draw(SHAPES[label], random) for label in labels], np.float32), labels


def build() -> keras.Model:
    return keras.Sequential(
        [
            keras.Input((SIZE, SIZE, 3), name="image"),
            layers.Rescaling(1 / 127.5, offset=-1, name="rescale"),
            layers.Conv2D(8, 3, strides=2, padding="same", activation="relu", name="edges"),
            layers.Conv2D(16, 3, use_bias=False, name="corners"),
            layers.BatchNormalization(momentum=0.9, name="normalise"),
            layers.ReLU(name="relu"),
            layers.MaxPooling2D(name="halve"),
            layers.Conv2D(24, 3, activation="relu", name="parts"),
            layers.GlobalMaxPooling2D(name="pool"),
            layers.Dense(len(SHAPES), activation="softmax", name="shape"),
        ],
        name="shapes",
    )


def save_more_examples() -> None:
    """With one-hot labels, which the model's loss does not take."""
    images, labels = examples(16, np.random.default_rng(1))
    np.savez_compressed(FOLDER / "drawings.npz", image=images.astype(np.uint8))
    np.save(FOLDER / "one_hot.npy", np.eye(len(SHAPES), dtype=np.float32)[labels])


def main() -> None:
    keras.utils.set_random_seed(0)
    random = np.random.default_rng(0)
    settings = {"loss": "sparse_categorical_crossentropy", "metrics": ["accuracy"]}
    model = build()
    model.compile(keras.optimizers.Adam(0.004), **settings)
    model.fit(*examples(4000, random), epochs=8, validation_data=examples(500, random), verbose=2)

    # A fresh optimizer has no state, which would triple the file.
    model.compile("adam", **settings)
    model.save(FOLDER / "shapes.keras")
    draw("triangle", random, size=96).save(FOLDER / "triangle.png")
    save_more_examples()


if __name__ == "__main__":
    main()
