"""ReFrame configuration, one file a system: the only place for facts about a machine."""
