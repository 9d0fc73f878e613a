"""Least squares and ridge by Gram matrices and factor updates."""
