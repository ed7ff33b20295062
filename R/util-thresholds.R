# The thresholds at which the package changes its method, each with its reason or the test that
# guards it. bench/generative.R checks them together on problems that they were not chosen on.

thresholds <- list(
  # A check fails at this many standard errors. On 31 degrees of freedom a sound estimator then
  # fails one check in 2,700, which costs time and not accuracy.
  audit_errors = 4,

  # A check passes, however sure, if it finds less than this share of a derivative. That is a third
  # of the goal for the noise in stat_se.
  audit_share = 0.005,

  # The Monte Carlo error allowed in stat_se: if a 30th of the budget reaches it, and if not.
  # The second is what 300 observations leave in a standard error anyway.
  stat_se_noise = c(cheap = 0.015, costly = 0.04),

  # A difference moves a term by at most this share of its standard deviation, or twice this share
  # of a rare term's mean. An exponential tail's central difference is then off by under 0.2%.
  step_effect = 0.05,

  # A source that expects fewer jumps than this on a path is boosted. At this rate the fewest paths
  # that are ever run meet 200 jumps.
  rare_jumps = 0.05,

  # Boosted sources expect this many jumps in all. A path's weight is then at most exp(0.25).
  boosted_jumps = 0.25,

  # A term is rare, and gets a tilt, if its standard deviation is this many times its mean. Sobol
  # points do well for longer where nothing jumps.
  rare_ratio = c(diffusion = 8, jumps = 3),

  # Fewer paths than this can't show their own variance: its estimate is then off by 6% or more.
  carrying_paths = 256,

  # One group of paths that holds this share of a term's variance shows a tail that was barely met.
  # By chance that takes a deviation of 4.4 standard errors.
  lopsided_share = 0.6,

  # Above this share of the order at which its mean ends, a term has no fifth moment, so that the
  # error of its variance can't be trusted, and its marks are tilted.
  heavy_tail = 0.2,

  # A coarse step is at most a multiple (`first`) of the time in which a path can reach a barrier,
  # or a share (`growth`) of the time so far. Whatever a corridor's width, a path is then still in
  # it, and crosses it within one step, with a probability of about exp(-pi / sqrt(growth)): 0.4%,
  # and 0.002% on the finest grid. A bridge handles a lone barrier at any distance, if the
  # coefficients change little. No path gets further from a trailing barrier with time, so there
  # the steps grow only to bound the cost (test-solve-times.R).
  barrier_steps = list(
    fixed = c(first = 1, growth = 1 / 3),
    lone = c(first = 4, growth = 1),
    trailing = c(first = 1 / 2, growth = 1 / 32)
  ),

  # Below these degrees of freedom a square-root state's pathwise derivative has no variance. Its
  # mean square is that of exp(integral(1 / R^2)) for a Bessel process R of index freedom / 2 + 1,
  # which by Hardy's inequality is finite from the index sqrt(2) (test-path-root.R).
  rough_freedom = 2 * (sqrt(2) - 1),

  # Within a coarse step, a function of time stays this share of its largest size from its chord. A
  # sine then has six steps to a period (test-solve-times.R).
  chord_share = 0.1,

  # Past this many jumps on a path the score of an intensity is noisier than a difference.
  busy_jumps = 40,

  # The 32 means of Sobol groups are skewed, since each owes most of its error to a few outermost
  # points. Their 95% interval needs this multiple of the normal quantile; Student's gives 1.04.
  sobol_quantile = 1.12,

  # Clusters of volatility count from this Bayes factor, which is strong evidence on Jeffreys's
  # scale. A false alarm can treble a volatility's error. One short series in 70 raises it.
  cluster_evidence = 10,

  # The working model of clusters keeps returns' moments finite up to this order. Measured tail
  # indices of returns are near 3, and with no limit one large move leaves the variance unbounded.
  cluster_tail_index = 3,

  # A series that spans more of its own relaxation times than this has a nearly normal likelihood:
  # the mean of the signed root of the deviance is about 1 / sqrt(2 * relaxations), here 0.07.
  most_relaxations = 100,

  # A likelihood that has not fallen to the cut-off within this many times its radius is taken never
  # to.
  farthest_reach = 100,

  # A ray that leaves the region before this share of the cut-off's radius shows it to be bent.
  bent_radius = 0.75,

  # A parameter that has grown to this many times its estimate has run away to a limit of the model,
  # from which the model then differs by about the inverse of this.
  runaway_growth = 1000,

  # An end is found to this share of its distance from the estimate, which moves its coverage by
  # 0.1%.
  end_precision = 0.01,

  # Each end chooses at most this many points, and all of a job's ends this many, so that the time
  # is linear in the terms.
  most_tries = 20,
  most_points = 200,

  # An end is simulated again if its Monte Carlo error is this many times its goal. The error of a
  # few paths is itself uncertain by an eighth, and a second run costs more than the first.
  noisy_end = 1.5,

  # A flat term is probed this many standard errors out, beyond which the sampling law has no
  # weight.
  flat_radius = 4
)
