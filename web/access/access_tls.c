#include "access_tls.h"

#include <gnutls/gnutls.h>
#include <string.h>

#define PEM_MAX_BYTES (1024 * 1024)

/* `mark` is what the wanted block's first line ends in. */
static bool read_pem(struct buffer *text, const char *flag, const char *path, const char *mark,
                     struct failure *failure)
{
    int error = buffer_read_file(text, path, PEM_MAX_BYTES);
    if (error)
        return FAIL(failure, "cannot read %s %s: %s", flag, path, strerror(error));
    if (strlen(buffer_text(text)) != text->length)
        return FAIL(failure,
                    "%s %s is binary (DER or PKCS #12) or UTF-16; save it as PEM, in ASCII", flag,
                    path);
    const char *first_line = strstr(buffer_text(text), mark);
    if (!first_line)
        return FAIL(failure, "%s %s has no line like -----BEGIN %s; give a PEM file that does",
                    flag, path, mark);
    return strstr(first_line, "-----END ") ||
           FAIL(failure, "%s %s has no -----END line; is it cut?", flag, path);
}

static gnutls_datum_t datum_of(const struct buffer *text)
{
    return (gnutls_datum_t){(unsigned char *)text->data, (unsigned)text->length};
}

/* Returns 0 or GnuTLS's error. */
static int try_pair(const struct access_tls *tls)
{
    gnutls_certificate_credentials_t credentials;
    gnutls_datum_t certificates = datum_of(&tls->certificates), key = datum_of(&tls->key);
    int error = gnutls_certificate_allocate_credentials(&credentials);
    if (error < 0)
        return error;
    error =
        gnutls_certificate_set_x509_key_mem(credentials, &certificates, &key, GNUTLS_X509_FMT_PEM);
    gnutls_certificate_free_credentials(credentials);
    return error < 0 ? error : 0;
}

bool access_tls_load(struct access_tls *tls, const char *certificate_path, const char *key_path,
                     struct failure *failure)
{
    *tls = (struct access_tls){0};
    if (!certificate_path && !key_path)
        return true;
    if (!certificate_path || !key_path)
        return FAIL(failure, "TLS needs both --tls-cert and --tls-key");
    if (!read_pem(&tls->certificates, "--tls-cert", certificate_path, "CERTIFICATE-----",
                  failure) ||
        !read_pem(&tls->key, "--tls-key", key_path, "PRIVATE KEY-----", failure))
        return false;
    const char *key = buffer_text(&tls->key);
    if (strstr(key, "BEGIN ENCRYPTED") || strstr(key, "Proc-Type: 4,ENCRYPTED"))
        return FAIL(failure, "--tls-key %s has a passphrase; remove it with openssl pkey",
                    key_path);
    int error = try_pair(tls);
    if (error == GNUTLS_E_CERTIFICATE_KEY_MISMATCH)
        return FAIL(failure, "--tls-key %s is not the key of the first certificate in %s", key_path,
                    certificate_path);
    return !error || FAIL(failure, "cannot use --tls-cert %s with --tls-key %s: %s",
                          certificate_path, key_path, gnutls_strerror(error));
}

void access_tls_free(struct access_tls *tls)
{
    buffer_free(&tls->certificates);
    buffer_free(&tls->key);
}
