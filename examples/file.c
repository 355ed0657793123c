#include "file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *map(struct file *file, int fd)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return strerror(errno);
    if (S_ISDIR(status.st_mode))
        return strerror(EISDIR);

    /* The files of /proc claim to be empty. */
    char byte;
    size_t size = (size_t)status.st_size;
    if (!S_ISREG(status.st_mode) || (size == 0 && read(fd, &byte, 1) != 0))
        return "it has no size to divide among the ranks; copy it to a regular file";
    if (size == 0)
        return NULL;

    void *mapping = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (mapping == MAP_FAILED)
        return strerror(errno);
    *file = (struct file){mapping, size, mapping, size};
    return NULL;
}

const char *file_open(struct file *file, const char *path)
{
    *file = (struct file){.bytes = ""};
    int fd = open(path, O_RDONLY | O_NONBLOCK); /* Or a named pipe would wait for a writer. */
    if (fd < 0)
        return strerror(errno);
    const char *trouble = map(file, fd);
    close(fd);

    if (file_starts_with(file, "\xff\xfe") || file_starts_with(file, "\xfe\xff")) {
        file_close(file);
        return "it is UTF-16; convert it with iconv -f UTF-16 -t UTF-8";
    }
    if (file_starts_with(file, "\xef\xbb\xbf")) {
        file->bytes += 3;
        file->size -= 3;
    }
    return trouble;
}

bool file_starts_with(const struct file *file, const char *prefix)
{
    return file->size >= strlen(prefix) && memcmp(file->bytes, prefix, strlen(prefix)) == 0;
}

void file_close(const struct file *file)
{
    if (file->mapping != NULL)
        munmap(file->mapping, file->mapped);
}
