"""From a file or a frame to named columns of cells: one reader per format, and what finds the table on a page."""
