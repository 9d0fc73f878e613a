"""The work done at one node of a tree."""
