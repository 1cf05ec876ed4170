/* The daemon's certificate and key. They are tried here first, as libmicrohttpd would not say what
 * is wrong with them. */
#ifndef BANKWATCH_ACCESS_TLS_H
#define BANKWATCH_ACCESS_TLS_H

#include "buffer.h"
#include "failure.h"

/* GnuTLS's usual choices, from TLS 1.2 on. */
#define ACCESS_TLS_PRIORITIES "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"

/* PEM texts, owned; both empty without TLS. */
struct access_tls {
    struct buffer certificates;
    struct buffer key;
};

/* Takes both paths or neither. The caller frees `tls`, also after a failure. */
bool access_tls_load(struct access_tls *tls, const char *certificate_path, const char *key_path,
                     struct failure *failure);
void access_tls_free(struct access_tls *tls);

#endif
