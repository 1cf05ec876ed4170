bankwatch_part(window
  SOURCES alignment.c attach_cost.c attribution.c counter_rotation.c flush_limit.c interval.c
          joining.c pace.c presence.c protocol.c recording.c schedule.c split.c steps.c stretch.c
          stretch_plan.c sweep.c time_split.c trace.c trace_batch.c visit_budget.c visit_cost.c
          window.c
  PUBLIC schema_batch)
