"""English, apart from any data: words, the field's vocabulary, and a classifier of wordings."""
