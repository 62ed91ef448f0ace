# Rscript peers.R FOLDER: the log-likelihood that lme4 and glmmTMB reach for each model in FOLDER/models.csv.
suppressMessages({library(lme4); library(glmmTMB)})
folder <- commandArgs(TRUE)[1]
models <- read.csv(file.path(folder, "models.csv"))
families <- list(gaussian = gaussian(), student = t_family(), binomial = binomial(), poisson = poisson(),
                 nbinom1 = nbinom1(), nbinom2 = nbinom2(), truncated_nbinom2 = truncated_nbinom2(),
                 gamma = Gamma("log"), tweedie = tweedie(), beta = beta_family())

# In a child process, since glmmTMB sometimes never returns.
attempt <- function(code) {
  job <- parallel::mcparallel(tryCatch(as.numeric(code), error = function(e) NA), silent = TRUE)
  found <- parallel::mccollect(job, wait = FALSE, timeout = 30)
  if (is.null(found)) tools::pskill(job$pid)
  c(unlist(found), NA)[1]
}
invisible(list(glmmTMB(Days ~ 1 + (1 | Subject), sleepstudy), lmer(Reaction ~ 1 + (1 | Subject), sleepstudy)))  # load once
done <- tryCatch(read.table(file.path(folder, "peers.txt"))$V1, error = function(e) NULL)

for (i in which(!models$number %in% done)) {
  rows <- read.csv(file.path(folder, paste0(models$number[i], ".csv")))
  rows[c("g", "h")] <- lapply(rows[c("g", "h")], factor)
  parts <- strsplit(models$formula[i], "; ")[[1]]
  side <- function(name, otherwise) as.formula(c(sub(name, "", parts[startsWith(parts, name)]), otherwise)[1])
  main <- as.formula(parts[1])
  family <- models$family[i]
  tmb <- attempt(logLik(glmmTMB(main, rows, families[[family]], ziformula = side("zi", "~0"), dispformula = side("phi", "~1"))))
  lme4 <- if (length(parts) > 1 || !family %in% c("gaussian", "binomial", "poisson")) NA else attempt(logLik(
    if (family == "gaussian") lmer(main, rows, REML = FALSE) else glmer(main, rows, families[[family]])))
  cat(models$number[i], lme4, tmb, "\n", file = file.path(folder, "peers.txt"), append = TRUE)
}
