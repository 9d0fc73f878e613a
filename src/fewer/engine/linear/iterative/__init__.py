"""Linear models that need an iterative solver: a loss and a penalty, minimised from a neighbour's solution."""
