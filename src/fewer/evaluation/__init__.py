"""The evaluator: the cache, the history, racing, and curves of score against size."""
