"""Trees and forests on the compiled engine."""
