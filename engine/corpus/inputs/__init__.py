"""What a corpus is made from: a reader for each format, and the pipeline that runs them."""
