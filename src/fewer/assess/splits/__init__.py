"""How the rows are parted into folds: suspect groups or a time order, try that split, and choose."""
