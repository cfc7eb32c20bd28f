"""Fetches the public D-Wave samples. Nothing else in orderopt uses the network."""

import logging
import os
from pathlib import Path

from orderopt.support.errors import InputError
from orderopt.support.logs import hushed

DWAVE_URL = (
    "https://raw.githubusercontent.com/lanl-ansi/inverse_ising/"
    "ac01adbc71dffd201bdca04a4b0102f08937234a/data_dwave/dwave_samples.zip"
)
DWAVE_SHA256 = "224e0041c1166cac6895c539d31bbb7ab3e8666c91ce4713f492ea024480fa31"
"""The hash of the file at that address, which names a fixed commit."""
CACHE_VARIABLE = "ORDEROPT_DATA_DIR"
"""The environment variable that names another folder for the download."""
_log = logging.getLogger(__name__)


def dwave_cache_path() -> Path:
    import pooch

    return Path(os.environ.get(CACHE_VARIABLE) or pooch.os_cache("orderopt")) / "dwave_samples.zip"


def dwave_samples() -> Path:
    """The file in the user's cache, downloaded if it is missing or does not match its hash."""
    import pooch

    target = dwave_cache_path()
    if not target.exists():
        _log.info("downloading the D-Wave samples to %s", target)
    try:
        with hushed(pooch.get_logger(), below=logging.WARNING):
            return Path(pooch.retrieve(DWAVE_URL, f"sha256:{DWAVE_SHA256}", fname=target.name, path=target.parent))
    except (OSError, ValueError) as error:
        cause = "its SHA-256 does not match" if isinstance(error, ValueError) else type(error).__name__
        raise InputError(
            f"cannot download the D-Wave samples ({cause}); get {DWAVE_URL} and save it as {target}"
        ) from error
