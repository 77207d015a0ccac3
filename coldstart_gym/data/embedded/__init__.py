"""The models that ship with the package, as `.npz` files."""
