"""A figure as plain data: captured from matplotlib, kept in files, changed by a Style, and drawn again."""
