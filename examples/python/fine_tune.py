"""A label mistake explained, and the model trained once it is mended."""

from pathlib import Path

import numpy as np
import trueshape

EXAMPLES = Path(__file__).parents[1]

model = trueshape.load(EXAMPLES / "shapes.keras")
images = np.load(EXAMPLES / "drawings.npz")["image"]
one_hot = np.load(EXAMPLES / "one_hot.npy")

print(model.check(images, one_hot), end="\n\n")

model.compile("adam", "categorical_crossentropy", metrics=["accuracy"])
model.fit(images, one_hot, batch_size=8, epochs=3)
print("class", model.predict(EXAMPLES / "triangle.png").argmax())
