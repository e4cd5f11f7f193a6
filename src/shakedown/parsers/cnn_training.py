"""The `cnn-training` probe."""

from shakedown.parsers._probe import reports
from shakedown.reading import Figure, Reading, last


def parse(text: str) -> Reading:
    images, accuracy, seconds = reports("cnn-training", text, "images", "accuracy", "seconds")[-1]
    version = last(r"^Keras (\S+ on \S+)$", text)
    figures = [
        Figure("time", seconds, "s", "lower"),
        Figure("accuracy", accuracy),
        Figure("images", images),
    ]
    return Reading(figures, version[1] if version else "")
