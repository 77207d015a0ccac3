"""Figures with their intervals, and the tables, JSON and plots that show them."""
