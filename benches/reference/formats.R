# Writes the Stata, SAS and other files that the reader's tests open. From the repository's root:
#   Rscript benches/reference/formats.R
library(haven)
fixture <- function(name) file.path("crates/io/tests/fixtures", name)

people <- data.frame(age = c(31L, 45L, 58L), dose = c(1.5, tagged_na("a"), -0.25), city = c("Zürich", "Bern", "Bern"))
survey <- data.frame(
  smoker = labelled(c(3, 1, 9, 2), c(never = 1, former = 2, current = 3, daily = 4, refused = 9)),
  age = labelled(c(31, 99, tagged_na("r"), 58), c(unknown = 99, refused = tagged_na("r"))),
  job = labelled(c(1, 2, NA, 3), c(other = 1, nurse = 2, other = 3)),
  site = c("007", "NA", "", " 12 ")
)
write_dta(people, fixture("people.dta"), version = 14, strl_threshold = 4)
write_dta(survey, fixture("survey-12.dta"), version = 12)
write_dta(survey, fixture("survey-15.dta"), version = 15)
people$dose[2] <- tagged_na("A")
write_xpt(people, fixture("people.xpt"), version = 5)
write_xpt(data.frame(systolic_pressure = c(120, 0, NA, 0)), fixture("visits.xpt"), version = 8)
write_sav(people[1], fixture("people.sav"))
saveRDS(people, fixture("people.rds"))
