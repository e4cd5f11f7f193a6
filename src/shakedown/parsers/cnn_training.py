"""The `cnn-training` probe."""

from shakedown.parsers._probe import reports
from shakedown.parsers._reading import Reading, stated
from shakedown.record import Figure


def parse(text: str) -> Reading:
    images, accuracy, seconds = reports("cnn-training", text, "images", "accuracy", "seconds")[-1]
    figures = [
        Figure("time", seconds, "s", "lower"),
        Figure("accuracy", accuracy),
        Figure("images", images),
    ]
    return Reading(figures, stated(r"^Keras (\S+ on \S+)$", text))
