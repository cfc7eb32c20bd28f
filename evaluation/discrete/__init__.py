"""Models of tables: those of a competition, and generated ones that are kept from the exact route."""
