"""The sentences, tables and figures of the page."""
