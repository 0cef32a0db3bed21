"""The HTML report, and the words, tables and panels that the screens share with it."""
