"""The nodes that are slow, failed, never reported, or differ from their peers."""
