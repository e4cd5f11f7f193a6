"""Errors for the user to read: each message names the thing, the cause and the way out."""


class ShakedownError(Exception):
    """The work could not be done, through no fault in what the user gave."""


class InputError(ShakedownError):
    """A file, label, option or configuration cannot be used."""
