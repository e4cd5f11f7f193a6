"""One job: its layout, plan and script, and collecting its results. Never imports ReFrame."""
