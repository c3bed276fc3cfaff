"""The results that several verbs share."""
