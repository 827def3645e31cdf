"""The linker: which words of a question name which things in the data."""
