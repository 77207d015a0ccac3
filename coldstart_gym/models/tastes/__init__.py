"""The model that recommends: every user has a taste of their own."""
