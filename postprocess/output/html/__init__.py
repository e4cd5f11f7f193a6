"""The report: one HTML file, from the answer down to the evidence (docs/report.md)."""
