"""The mode's penalty in other packages' conventions, and their code for it."""
