"""One grammar for all recipes. Each rule claims items of the sentence and fills the slots that a recipe has."""
