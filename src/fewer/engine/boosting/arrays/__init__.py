"""What the kernels read and write: settings, bins, folds and working memory."""
