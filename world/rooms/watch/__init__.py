"""The watch kit: searches that are asked again on a schedule."""
