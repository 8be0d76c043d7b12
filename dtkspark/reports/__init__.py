"""Self-contained HTML pages, for reports and notebooks."""
