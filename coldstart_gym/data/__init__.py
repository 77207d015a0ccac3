"""Files: users' tables, stored models, downloads and the embedded models."""
