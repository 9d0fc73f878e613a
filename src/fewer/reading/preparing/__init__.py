"""From a typed table to a selection problem. `dataset` is the way in."""
