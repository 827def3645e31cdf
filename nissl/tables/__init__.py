"""Tables, read as labs save them."""

# The description of a column that is taken from the paths of files.
OF_FILES = "From the name of the file or its folder"
