"""ReFrame configuration, a file for each system: the only place for facts about a machine."""
