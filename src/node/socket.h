/* The names of a rank's sockets. They are abstract, so they leave no file behind. */
#ifndef FS_NODE_SOCKET_H
#define FS_NODE_SOCKET_H

#include <inttypes.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

struct fs_socket_name {
    union {
        struct sockaddr any;
        struct sockaddr_un local;
    };
    socklen_t length;
};

static inline struct fs_socket_name fs_socket_name(const char *purpose, uint64_t token)
{
    struct fs_socket_name name = {.local.sun_family = AF_UNIX};
    int length = snprintf(name.local.sun_path + 1, sizeof name.local.sun_path - 1,
                          "farside-%s-%016" PRIx64, purpose, token);
    name.length = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
    return name;
}

#endif
