"""The question that is asked: columns, units, encodings, the target, the split and the problem."""
