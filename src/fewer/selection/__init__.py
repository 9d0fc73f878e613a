"""One selection from a posed problem to its answer: plan, chain, size rule and tuning."""
