"""One search across providers: which are asked, and how their hits are merged."""
