#include "usage.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

size_t node_file_bytes(void)
{
    glob_t descriptors;
    size_t bytes = 0;
    if (glob("/proc/self/fd/*", 0, NULL, &descriptors) != 0)
        abort();
    for (size_t i = 0; i < descriptors.gl_pathc; i++) {
        char name[64] = "";
        struct stat file;
        if (readlink(descriptors.gl_pathv[i], name, sizeof name - 1) > 0 &&
            strstr(name, "memfd:farside") != NULL && stat(descriptors.gl_pathv[i], &file) == 0)
            bytes = (size_t)file.st_blocks * 512;
    }
    globfree(&descriptors);
    return bytes;
}

size_t resident_bytes(void)
{
    char line[128];
    FILE *file = fopen("/proc/self/statm", "re");
    if (file == NULL || fgets(line, sizeof line, file) == NULL)
        abort();
    fclose(file);
    return strtoull(line + strcspn(line, " "), NULL, 10) * (size_t)getpagesize();
}
