/* The commands' entry points. main.c has the one table of them. */
#ifndef BANKWATCH_COMMAND_H
#define BANKWATCH_COMMAND_H

#include <stdatomic.h>

#include "console.h"
#include "settings.h"

/* Each returns the process's exit status. */
int serve_command(const struct settings *settings);
int run_command(const struct settings *settings);
int ship_command(const struct settings *settings);
int top_command(const struct settings *settings);
int history_command(const struct settings *settings);
int runs_command(const struct settings *settings);
int workloads_command(const struct settings *settings);
int gpus_command(const struct settings *settings);
int diff_command(const struct settings *settings);
int upgrades_command(const struct settings *settings);
int regressions_command(const struct settings *settings);
int accept_command(const struct settings *settings);
int rules_command(const struct settings *settings);
int changes_command(const struct settings *settings);
int report_command(const struct settings *settings);
int export_command(const struct settings *settings);
int alerts_command(const struct settings *settings);
int check_command(const struct settings *settings);
int import_command(const struct settings *settings);
int doctor_command(const struct settings *settings);
int sample_command(const struct settings *settings);
int backup_command(const struct settings *settings);
int restore_command(const struct settings *settings);
int salvage_command(const struct settings *settings);
int migrate_command(const struct settings *settings);
int resend_command(const struct settings *settings);
int delete_command(const struct settings *settings);

/* Has SIGTERM and SIGINT set `command_must_stop` and interrupt a wait, and turns a closed pipe and
 * a file past its size limit into errors. */
void command_catch_signals(void);
extern atomic_bool command_must_stop;

#endif
