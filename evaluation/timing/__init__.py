"""The time and memory of every command and public function."""
