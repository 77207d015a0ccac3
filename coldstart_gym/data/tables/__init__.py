"""Read any table that a user brings, whatever it is about."""
