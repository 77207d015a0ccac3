"""User models: how people answer, and what their answers say about them."""
