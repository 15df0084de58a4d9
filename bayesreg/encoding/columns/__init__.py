"""What each of a table's columns is, and the levels of those that hold labels."""
