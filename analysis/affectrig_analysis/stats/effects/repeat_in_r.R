# Repeats the tests of effects.csv in R, before any adjustment of p. Run it in this folder: Rscript effects.R
# It needs install.packages(c("lmerTest", "afex", "emmeans")).
options(contrasts = c("contr.sum", "contr.poly"), width = 200)
emmeans::emm_options(lmer.df = "satterthwaite", lmerTest.limit = Inf, msg.interaction = FALSE)

read <- function(file) {
  table <- read.csv(file, encoding = "UTF-8", check.names = FALSE, colClasses = "character", na.strings = NULL)
  setNames(table, c("participant", names(table)[-1]))  # the first name may begin with a byte order mark
}
data <- read("data.csv")
averages <- read("averages.csv")

# `factors` gives each factor's columns, and `planned` each contrast's weights by factor. `random` is NULL if no mixed
# model could be fitted. An `averaged` measure is taken from each condition's average waveform. With `equal_means`,
# standardising has given all participants the same mean, so terms that lie wholly between them are left out.
test <- function(block, measure, factors, within, random, planned = list(), averaged = FALSE, equal_means = FALSE) {
  rows <- if (averaged) averages[averages$measure == measure, ] else data
  trials <- data.frame(y = as.numeric(rows[[if (averaged) "value" else measure]]), participant = rows$participant)
  trials$stimulus <- rows[[if (is.null(rows$stimulus_content)) "stimulus" else "stimulus_content"]]
  for (name in names(factors)) {
    trials[[name]] <- do.call(paste, c(lapply(rows[factors[[name]]], function(x) sub("^$", "none", x)), sep = "/"))
  }
  trials <- trials[rows$block == block & !is.na(trials$y), ]
  for (name in names(factors)) trials[[name]] <- factor(trials[[name]], sort(unique(trials[[name]]), method = "radix"))

  contrasts <- function(model, fit) {
    pairs <- lapply(names(factors), function(name) {
      cbind(term = name, summary(pairs(emmeans::emmeans(fit, name), adjust = "none")))
    })
    weighted <- lapply(names(planned), function(name) {
      weights <- setNames(list(as.vector(Reduce(outer, planned[[name]]))), name)
      means <- emmeans::emmeans(fit, names(planned[[name]]))
      cbind(term = paste(names(planned[[name]]), collapse = ":"), summary(emmeans::contrast(means, weights)))
    })
    with(do.call(rbind, c(pairs, weighted)),
         data.frame(model, term, contrast, estimate, se = SE, statistic = t.ratio, df1 = NA, df2 = df, p = p.value))
  }
  terms <- function(model, term, statistic, df1, df2, p) {
    data.frame(model, term, contrast = "", estimate = NA, se = NA, statistic, df1, df2, p)
  }

  formula <- as.formula(paste("y ~", paste(c(paste(names(factors), collapse = " * "), random), collapse = " + ")))
  mixed <- if (length(random)) {
    fit <- lmerTest::lmer(formula, trials, control = lme4::lmerControl("bobyqa", optCtrl = list(maxfun = 1e5)))
    table <- anova(fit)
    rbind(terms("mixed", rownames(table), table$`F value`, table$NumDF, table$DenDF, table$`Pr(>F)`), contrasts("mixed", fit))
  } else if (!is.null(random)) {  # all random variances were estimated as zero
    fit <- lm(formula, trials)
    table <- drop1(fit, . ~ ., test = "F")[-1, ]
    rbind(terms("mixed", rownames(table), table$`F value`, table$Df, fit$df.residual, table$`Pr(>F)`), contrasts("mixed", fit))
  }
  anova <- try({
    between <- setdiff(names(factors), within)
    fit <- afex::aov_ez("participant", "y", trials, if (length(between)) between, within, fun_aggregate = mean)
    table <- anova(fit, correction = "none")
    rbind(terms("anova", rownames(table), table$F, table$`num Df`, table$`den Df`, anova(fit)$`Pr(>F)`), contrasts("anova", fit))
  })
  if (!is.data.frame(anova)) anova <- NULL
  tests <- rbind(mixed, anova)
  if (is.null(tests)) return(NULL)
  if (equal_means) tests <- tests[sapply(strsplit(tests$term, ":"), function(names) any(names %in% within)), ]
  cbind(block, measure, tests)
}

