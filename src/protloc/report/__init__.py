"""Self-contained HTML reports, drawn from result tables."""
