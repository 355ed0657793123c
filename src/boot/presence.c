#include "boot/presence.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/util.h"

static int folder_fd = -1;
static off_t first_byte, connections;

static struct flock range(short type, off_t connection)
{
    return (struct flock){
        .l_type = type, .l_whence = SEEK_SET, .l_start = first_byte + connection, .l_len = 1};
}

static void set_lock(short type)
{
    const struct flock lock = range(type, connections);
    fcntl(folder_fd, F_OFD_SETLK, &lock);
}

void fs_presence_enter(const char *folder, const char *job)
{
    uint64_t hash = 0;
    for (; *job != '\0'; job++)
        hash = fs_hash(hash, (unsigned char)*job);
    first_byte = (off_t)(hash >> 2);
    connections++;
    folder_fd = folder != NULL ? open(folder, O_RDONLY | O_CLOEXEC) : -1;
    if (folder_fd >= 0)
        set_lock(F_RDLCK);
}

void fs_presence_leave(void)
{
    if (folder_fd < 0)
        return;
    set_lock(F_UNLCK); /* Closing would leave it to the children of fork(). */
    close(folder_fd);
    folder_fd = -1;
}

bool fs_presence_has_stragglers(void)
{
    struct flock lock = range(F_WRLCK, connections - 1);
    return folder_fd >= 0 && fcntl(folder_fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}
