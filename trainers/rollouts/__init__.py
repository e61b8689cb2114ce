"""Play episodes of any environment, through the standard APIs alone."""
