library(testthat)
library(mcerror)

test_check("mcerror")
