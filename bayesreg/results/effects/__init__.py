"""What each term does to the response."""
