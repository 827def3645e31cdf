"""A recipe's parameters as a researcher sees them: slots with a label, a value in words, and a menu."""
