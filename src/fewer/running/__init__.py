"""Where and for how long the work runs: budgets, workers, the cluster and the checkpoint."""
