"""A corpus on disk: its terms, postings and tables, and how they are written."""
