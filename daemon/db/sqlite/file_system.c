#include "file_system.h"

#include <libgen.h>
#include <limits.h>
#include <mntent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "text.h"

#define TYPE_BYTES 64

static bool is_remote(const char *type)
{
    static const char *const types[] = {
        "afs",   "beegfs",  "blobfuse2", "ceph",  "ceph-fuse", "cifs",   "daos",
        "davfs", "gcsfuse", "glusterfs", "gpfs",  "juicefs",   "lustre", "mountpoint-s3",
        "nfs",   "nfs4",    "panfs",     "pvfs2", "quobyte",   "rclone", "s3fs",
        "smb3",  "smbfs",   "sshfs",     "wekafs"};
    if (text_starts_with(type, "fuse."))
        type += strlen("fuse.");
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (strcmp(type, types[i]) == 0)
            return true;
    return false;
}

static bool holds(const char *folder, const char *path)
{
    size_t length = strlen(folder);
    return strncmp(folder, path, length) == 0 &&
           (length == 1 || path[length] == '/' || path[length] == '\0');
}

static bool resolve(const char *path, char real[PATH_MAX])
{
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s", path);
    return realpath(path, real) || realpath(dirname(folder), real);
}

bool file_system_is_local(const char *path, const char *mounts, struct failure *failure)
{
    char real[PATH_MAX], line[2 * PATH_MAX], type[TYPE_BYTES] = "";
    FILE *table = resolve(path, real) ? setmntent(mounts, "re") : NULL;
    if (!table)
        return true;
    size_t longest = 0; /* of two mounts on one folder, the later hides the earlier */
    for (struct mntent mount; getmntent_r(table, &mount, line, sizeof line);) {
        if (holds(mount.mnt_dir, real) && strlen(mount.mnt_dir) >= longest) {
            longest = strlen(mount.mnt_dir);
            snprintf(type, sizeof type, "%s", mount.mnt_type);
        }
    }
    endmntent(table);
    return !is_remote(type) ||
           FAIL(failure,
                "it is on a network file system (%s), where SQLite can corrupt it; give --db a "
                "file on a local disk",
                type);
}
