# Calls symnmf from R through reticulate:  Rscript from_r.R PRICES.csv
# RETICULATE_PYTHON names a Python that has the package.
library(Matrix)
symnmf <- reticulate::import("symnmf")

# A dgCMatrix arrives as a SciPy sparse matrix. R's whole numbers need the suffix L.
set.seed(1)
means <- matrix(rgamma(300 * 4, 0.5), 300) %*% matrix(rgamma(4 * 200, 0.5), 4)
counts <- Matrix(matrix(rnbinom(length(means), size = 2, mu = means), 300), sparse = TRUE)
fit <- symnmf$nmf(counts, 4L, loss = "nb", restarts = 5L)
fitted <- as.matrix(fit$W) %*% diag(as.numeric(fit$d)) %*% as.matrix(fit$H)
cat("correlation with the planted means:", round(cor(c(fitted), c(means)), 3), "\n")
cat("stability of each factor:", round(fit$stability, 2), "\n")

# A data frame has a column of dates, and a column of prices for each instrument.
prices <- read.csv(commandArgs(TRUE)[1], check.names = FALSE)
clusters <- symnmf$cluster(prices)
print(split(names(clusters$labels), clusters$labels))

stopifnot(cor(c(fitted), c(means)) > 0.9, length(clusters$labels) == ncol(prices) - 1)
