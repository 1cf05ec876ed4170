#include "command.h"

#include <signal.h>

atomic_bool command_must_stop;

static void ask_to_stop(int signal_number)
{
    (void)signal_number;
    command_must_stop = true;
}

void command_catch_signals(void)
{
    struct sigaction action = {.sa_handler = ask_to_stop};
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGINT, &action, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}
