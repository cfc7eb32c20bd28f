"""Every rule about what a column's name and values mean. Files and DataFrames share them."""
