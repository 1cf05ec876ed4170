bankwatch_part(counters SOURCES cubins.c metrics.c pm_sampling.c ranges.c sass.c PUBLIC vendor)
