# Writes the R and SAS files in this folder, from made-up data. It needs the haven package.
plain <- data.frame(dose = c(0.5, 1.25, NA, 2), code = c("0117", "117", "1.10", "Köln"), y = c(3, 5, 4, 8))
trial <- cbind(plain, data.frame(
  count = c(1L, NA, 3L, 4L),
  treated = c(TRUE, FALSE, NA, TRUE),
  grade = factor(c("low", "high", NA, "low"), c("low", "high")),
  note = c("a", NA, "b", "a"),
  day = as.Date(c("2024-01-31", NA, "1969-12-31", "2024-03-01")),
  moment = as.POSIXct("2024-01-31 10:30:00", tz = "Europe/Berlin") + 0:3,
  wait = as.difftime(c(1.5, 36, NA, 0), units = "hours")
))
trial$scaled <- scale(c(1, 1, 3, 3), scale = FALSE)
trial$sex <- haven::labelled(c(1, 2, 2, NA), c(male = 1, female = 2))
trial$age <- haven::labelled_spss(c(30, 99, 41, 52), c(refused = 99), na_values = 99)
trial$long <- structure(c(1, 2, 3, -0) * 2^-1074, class = "integer64")  # the bits of 1, 2, 3 and NA
saveRDS(tibble::as_tibble(trial), "trial.rds")
named <- data.frame(y = 1:2, row.names = c("007", "b"))
constant <- 3
save(plain, named, constant, file = "workspace.RData", compress = "xz")
twice <- function(x) 2 * x
save(twice, plain, file = "function.RData")
model <- glm(y ~ dose, poisson, plain)
save(model, plain, file = "model.RData", compress = "xz")
saveRDS(1:3, "vector.rds")
haven::write_sas(plain, "plain.sas7bdat")
system("gzip -nf plain.sas7bdat")
