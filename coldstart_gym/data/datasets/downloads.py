"""Files that may not ship with the package: from the folder that COLDSTART_DATA names, or else downloaded once."""

import os
from pathlib import Path

from coldstart_gym._util.errors import InputError


def find_or_download(folder: str, names: tuple[str, ...], address: str, sha256: str | None, otherwise: str) -> Path:
    """The first of the files `folder/NAME` that lies under COLDSTART_DATA, or else the download in the user's cache.

    Args:
        names: the download gets the first.
        sha256: of the download. Without it, the caller must check the contents.
        otherwise: what the user can do without the file.
    """
    if root := os.environ.get("COLDSTART_DATA"):
        for name in names:
            if Path(root, folder, name).is_file():
                return Path(root, folder, name)

    import pooch

    try:
        return Path(pooch.retrieve(address, sha256, names[0], pooch.os_cache("coldstart-gym") / folder))
    except (OSError, ValueError) as error:
        cause = "its SHA-256 differs" if type(error) is ValueError else type(error).__name__
        raise InputError(
            f"could not download {names[0]} from {address} ({cause}): save it as {folder}/{names[0]} in a folder "
            f"that COLDSTART_DATA names, or {otherwise}"
        ) from error
