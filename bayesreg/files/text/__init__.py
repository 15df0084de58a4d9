"""A text file or a sheet as a table: its rows, its layout and its values."""
