"""What a reviewer asks of the chosen model: its curve, its effects, its fit, and other yardsticks."""
