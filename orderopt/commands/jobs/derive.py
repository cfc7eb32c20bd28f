"""One derivation from its settings."""

from typing import Any

from orderopt.commands.derive import derive_as_set


class Derived:
    interrupted = False

    def __init__(self, settings: Any) -> None:
        self.json = derive_as_set(settings).to_json


run_derivation = Derived
