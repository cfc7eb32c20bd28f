"""The text and the JSON of each result, which Python and the commands share."""
