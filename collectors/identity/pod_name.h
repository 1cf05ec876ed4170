/* Takes apart the names that Kubernetes and its controllers give to pods. */
#ifndef BANKWATCH_POD_NAME_H
#define BANKWATCH_POD_NAME_H

#include <stdbool.h>

#include "field.h"

/* Shortens a pod's name to that of the object that made it, as far as the name shows:
 * gpt-worker-3 becomes gpt. `indexed` says that the pod belongs to an indexed Job or a JobSet. */
void pod_name_cut_to_owner(char name[FIELD_BYTES], bool indexed);

/* Removes one ending of five random characters, such as -x7k2p. False if there is none. */
bool pod_name_cut_random_ending(char name[FIELD_BYTES]);

/* Removes all random endings and the hashes of pod templates: serve-7d9f8b6c5d becomes serve. */
void pod_name_cut_hashes(char name[FIELD_BYTES]);

#endif
