"""Documents for people: the blocks of a text, and the Word, Excel and image files of a paper."""
