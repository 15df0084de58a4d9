# Prints the CPU seconds of cv.glmnet's lasso on we8there, with the rows dealt in turn to five folds.
suppressMessages(library(glmnet))
folder <- commandArgs(trailingOnly = TRUE)[1]
counts <- as(Matrix::readMM(file.path(folder, "counts.mtx")), "CsparseMatrix")
rating <- read.csv(file.path(folder, "ratings.csv"))$Overall
run <- function() system.time(cv.glmnet(counts, rating, foldid = (seq_along(rating) - 1) %% 5 + 1))
invisible(run())  # the first call loads code
cat(sum(run()[1:2]), "\n")
