"""What can be said of each column: its worth, its substitutes, and whether it gives the target away."""
