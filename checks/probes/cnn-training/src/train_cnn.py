"""Train a small convolutional network on the CPU: train_cnn.py IMAGES EPOCHS [MNIST.NPZ]"""

import sys
import time
from typing import Any

import keras
import numpy as np

HELD_OUT = 500


def generated(count: int) -> tuple[Any, Any]:
    """Images of MNIST's shape: one of ten fixed patterns under heavy noise."""
    rng = np.random.default_rng(2018)
    patterns = np.kron(rng.random((10, 7, 7)), np.ones((4, 4)))
    labels = rng.integers(10, size=count)
    return (patterns[labels] + rng.normal(0, 0.5, (count, 28, 28))).astype("float32"), labels


def main(count: int, epochs: int, mnist: str) -> None:
    if mnist:
        digits = np.load(mnist)
        images, labels = digits["x_train"].astype("float32") / 255, digits["y_train"]
    else:
        images, labels = generated(count + HELD_OUT)
    images = images[..., None]
    training = images[HELD_OUT:][:count], labels[HELD_OUT:][:count]

    keras.utils.set_random_seed(2018)
    layers = keras.layers
    model = keras.Sequential(
        [
            keras.Input((28, 28, 1)),
            layers.Conv2D(16, 3, activation="relu"),
            layers.Conv2D(32, 3, activation="relu"),
            layers.MaxPooling2D(),
            layers.Flatten(),
            layers.Dense(64, activation="relu"),
            layers.Dense(10, activation="softmax"),
        ]
    )
    model.compile("adam", "sparse_categorical_crossentropy")
    start = time.perf_counter()
    model.fit(*training, batch_size=64, epochs=epochs, verbose=0)
    seconds = time.perf_counter() - start
    guesses = model.predict(images[:HELD_OUT], verbose=0).argmax(axis=1)
    accuracy = (guesses == labels[:HELD_OUT]).mean()
    print(f"Keras {keras.__version__} on {keras.backend.backend()}")
    print(f"cnn-training: images={len(training[1])} {accuracy=:.4f} {seconds=:.6f} done")


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]), "".join(sys.argv[3:]))
