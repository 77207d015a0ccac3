"""The record of the answers that people gave to a server."""
