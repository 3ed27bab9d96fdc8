#include "launcher/storage/handoff.h"

#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "launcher/common/timeout.h"

enum {
    TIMEOUT_SECONDS = 30
};

/* The shim's container has started by now, but it may not be listening yet. */
static int connect_with_retries(int fd, const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    struct timeout timeout = timeout_after(TIMEOUT_SECONDS * SECOND_MS);

    text_format(address.sun_path, sizeof(address.sun_path), "%s", path);
    while (connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0) {
        if (!timeout_wait(timeout))
            return -1;
    }
    return 0;
}

int handoff_receive(const char *socket_path, int files[HANDOFF_MAX_FILES], struct error *err)
{
    CLEANUP(fd) int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    const struct timeval timeout = {.tv_sec = TIMEOUT_SECONDS};
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int) * HANDOFF_MAX_FILES)];
    char text[HANDOFF_MAX_TEXT + 1] = "";
    struct msghdr message = {
        .msg_iov = &(struct iovec){text, HANDOFF_MAX_TEXT},
        .msg_iovlen = 1,
        .msg_control = control,
        .msg_controllen = sizeof(control),
    };

    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout)) < 0 ||
        connect_with_retries(fd, socket_path) < 0 || recvmsg(fd, &message, MSG_CMSG_CLOEXEC) < 0)
        return error_from_errno(err, "the image's container does not answer");

    const struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
    if (!rights || rights->cmsg_type != SCM_RIGHTS)
        return error_set(err, -ENOENT, "%s", text_or(text, "the image's container hung up"));

    for (int i = 0; i < HANDOFF_MAX_FILES; i++)
        files[i] = -1;
    memcpy(files, CMSG_DATA(rights),
           MIN(rights->cmsg_len - CMSG_LEN(0), sizeof(int) * HANDOFF_MAX_FILES));
    return 0;
}
