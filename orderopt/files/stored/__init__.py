"""The files that orderopt writes and every later release opens: orders and models."""
