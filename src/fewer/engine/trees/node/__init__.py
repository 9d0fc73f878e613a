"""Split one node of a tree."""
