"""From files to a lazy cube: finding and dating layers, their scale and masks, and reading."""
