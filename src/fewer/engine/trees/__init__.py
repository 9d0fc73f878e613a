"""Decision trees and forests, compiled. `forest` and `walk` are the ways in."""
