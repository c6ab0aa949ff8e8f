library(testthat)
library(undilute)

test_check("undilute")
