"""How far a table may expand on its way to a matrix. Columns that are already numbers have no limit."""

MAX_LEVELS = 100_000  # of one category
MAX_DENSE_LEVELS = 1_000  # a category of more makes the matrix sparse
MAX_SPARSE_COLUMNS = 200_000  # of the terms that have such a category
MAX_ADDED_COLUMNS = 20_000  # by other categories and a formula together, beyond the table's own
MAX_ADDED_CELLS = 500_000_000  # rows times added columns, in a dense matrix: 4 GB
MAX_BASIS = 100  # the degree or degrees of freedom of a polynomial or spline
MAX_NESTING = 100  # of the operations inside one expression
