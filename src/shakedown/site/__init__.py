"""A site's configuration, and what `shakedown init` discovers about the machine."""
