"""The works that methods cite, as BibTeX."""
