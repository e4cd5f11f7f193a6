"""Tables in, results out. An analysis reads no file and prints nothing."""
