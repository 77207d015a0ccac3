"""Figures with their intervals, and the tables, JSON, plots and HTML pages that show them."""
