"""A site's criteria: reading them, learning them, and judging a machine by them."""
