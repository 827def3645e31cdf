"""What a skilled user would write: for each recipe a function of its name, from the data's folder to its numbers.

Each does Nissl's cleaning and statistics with the field's fastest library, on all cores, and saves one figure in the
working folder. It uses nothing of Nissl, and imports only what it needs, since the whole process is timed.
"""
