"""From logs to one table, and from the table to verdicts. Never imports ReFrame."""
