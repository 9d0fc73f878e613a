"""How predictions are scored: one table of metrics, and a metric bound to a target."""
