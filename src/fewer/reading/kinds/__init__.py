"""From cells of text to numbers, dates, booleans and categories. `typist` decides; the others know the spellings."""
