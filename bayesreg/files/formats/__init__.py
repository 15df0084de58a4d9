"""Other programs' files: workbooks, statistical packages and Parquet."""
