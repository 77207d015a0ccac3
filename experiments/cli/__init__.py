"""The `coldstart` command. Its modules import heavy libraries only when a command runs."""
