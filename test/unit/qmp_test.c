/* The test plays QEMU on the other end of a socket pair, and logs the client's callbacks. */
#include "launcher/qemu/qmp.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/file.h"
#include "launcher/qemu/qmp_call.h"
#include "support.h"

#define GREETING "{\"QMP\": {\"version\": {}}}\r\n"
#define RETURN(id, value) "{\"return\": " value ", \"id\": " #id "}\r\n"
#define REFUSAL(id) \
    "{\"id\": " #id ", \"error\": {\"class\": \"Absent\", \"desc\": \"no disk\"}}\r\n"
#define EVENT(name) "{\"event\": \"" name "\", \"data\": {\"a\": 1}}\r\n"
#define NEGOTIATION GREETING RETURN(1, "{}")

static uv_loop_t loop;
static struct qmp *qmp;
static int qemu;
static struct buffer callbacks;

static void log_event(const char *name, json_object *data, void *userdata)
{
    (void)userdata;
    buffer_printf(&callbacks, "%s %s; ", name, json_text(data));
}

static void log_closed(void *userdata)
{
    (void)userdata;
    buffer_printf(&callbacks, "closed");
}

static void log_reply(const struct qmp_reply *reply, void *name)
{
    if (reply->code == 0)
        buffer_printf(&callbacks, "%s = %s; ", (char *)name, json_text(reply->value));
    else
        buffer_printf(&callbacks, "%s: %s %s, %s; ", (char *)name, strerrorname_np(-reply->code),
                      text_or(reply->error_class, "-"), reply->error);
}

static struct qmp_command logged(const char *name, json_object *arguments)
{
    return (struct qmp_command){name, arguments, log_reply, (char *)name};
}

/* Returns the client's end. */
static int connect_to_qemu(void)
{
    int ends[2];

    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    qemu = ends[1];
    return ends[0];
}

static void open_client(void)
{
    ck_assert_int_eq(uv_loop_init(&loop), 0);
    qmp = qmp_open(&loop, connect_to_qemu(), (struct qmp_listener){log_event, log_closed});
}

/* Also proves that the client has left no handle on the loop. */
static void finish(const char *expected_callbacks)
{
    qmp_free(qmp);
    uv_run(&loop, UV_RUN_DEFAULT);
    ck_assert_int_eq(uv_loop_close(&loop), 0);
    ck_assert_str_eq(buffer_text(&callbacks), expected_callbacks);
    buffer_cleanup(&callbacks);
}

/* The client gets a turn of the loop after each piece. */
static void say_in_pieces(const char *text, size_t piece_len)
{
    size_t len = strlen(text);

    for (size_t at = 0; at < len; at += piece_len) {
        ck_assert_int_eq(fd_write_all(qemu, text + at, MIN(piece_len, len - at)), 0);
        uv_run(&loop, UV_RUN_NOWAIT);
    }
}

static void say(const char *text)
{
    say_in_pieces(text, 4096);
}

static void hang_up(void)
{
    close(qemu);
    uv_run(&loop, UV_RUN_DEFAULT);
}

/* What the client has sent and QEMU has not read yet. `*ret_fd` is the descriptor among it, or -1.
 */
static const char *hear(int *ret_fd)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
    char text[65536] = "";
    struct msghdr message = {
        .msg_iov = &(struct iovec){text, sizeof(text) - 1},
        .msg_iovlen = 1,
        .msg_control = control,
        .msg_controllen = sizeof(control),
    };

    *ret_fd = -1;
    if (recvmsg(qemu, &message, MSG_DONTWAIT) > 0 && CMSG_FIRSTHDR(&message))
        memcpy(ret_fd, CMSG_DATA(CMSG_FIRSTHDR(&message)), sizeof(int));
    return arena_strdup(&test_arena, text);
}

TEST(qmp_negotiates_and_then_sends_commands_with_arguments)
{
    int fd = -1;

    open_client();
    qmp_send(qmp, logged("eject", JOBJ({"id", jstr("a,\"b\"")})));
    ck_assert_str_eq(hear(&fd),
                     "{\"execute\":\"qmp_capabilities\",\"id\":1}"
                     "{\"execute\":\"eject\",\"arguments\":{\"id\":\"a,\\\"b\\\"\"},\"id\":2}");
    finish("");
}

/* The commands `a` and `b` have the ids 2 and 3. QEMU hangs up after the script. */
static const struct {
    const char *script;
    const char *callbacks;
} scripts[] = {
    {RETURN(2, "[1]") RETURN(3, "\"x\""), "a = [1]; b = \"x\"; closed"},
    {RETURN(3, "3") RETURN(2, "2"), "b = 3; a = 2; closed"},
    {EVENT("STOP") RETURN(2, "2") EVENT("RESUME") RETURN(3, "3"),
     "STOP {\"a\":1}; a = 2; RESUME {\"a\":1}; b = 3; closed"},
    {REFUSAL(2) RETURN(3, "3"), "a: EIO Absent, no disk; b = 3; closed"},
    {RETURN(9, "9") "nonsense\r\n" RETURN(2, "2") RETURN(2, "0") RETURN(3, "3"),
     "a = 2; b = 3; closed"},
    {RETURN(2, "2") "{\"return\": 3, ", "a = 2; b: EPIPE -, no answer; closed"},
    {EVENT("SHUTDOWN"), "SHUTDOWN {\"a\":1}; a: EPIPE -, no answer; b: EPIPE -, no answer; closed"},
};

static const size_t piece_lengths[] = {1, 7, 4096};

TABLE_TEST(qmp_delivers_replies_and_events_however_they_are_split, scripts)
{
    for (size_t i = 0; i < ARRAY_LEN(piece_lengths); i++) {
        open_client();
        qmp_send(qmp, logged("a", NULL));
        qmp_send(qmp, logged("b", NULL));
        say(NEGOTIATION);
        say_in_pieces(scripts[_i].script, piece_lengths[i]);
        hang_up();
        finish(scripts[_i].callbacks);
    }
}

TEST(qmp_reads_what_qemu_said_before_a_write_failed)
{
    open_client();
    ck_assert_int_eq(fd_write_all(qemu, EVENT("SHUTDOWN"), strlen(EVENT("SHUTDOWN"))), 0);
    close(qemu);
    ck_assert(qmp_send(qmp, logged("a", NULL)));
    ck_assert_str_eq(buffer_text(&callbacks), "");

    uv_run(&loop, UV_RUN_DEFAULT);
    ck_assert(!qmp_send(qmp, logged("b", JOBJ({"id", jint(1)}))));
    finish("SHUTDOWN {\"a\":1}; a: EPIPE -, no answer; closed");
}

TEST(qmp_fails_an_oversized_reply_and_goes_on)
{
    open_client();
    qmp_send(qmp, logged("a", NULL));
    qmp_send(qmp, logged("b", NULL));
    say(NEGOTIATION);
    say(arena_printf(&test_arena, RETURN(2, "\"%*s\""), QMP_MAX_MESSAGE_BYTES, ""));
    say(RETURN(3, "3"));
    finish("a: EMSGSIZE -, the reply is too large; b = 3; ");
}

TEST(qmp_sends_a_command_that_is_larger_than_the_sockets_buffer)
{
    const char *padding = arena_printf(&test_arena, "%*s", 1 << 20, "");
    CLEANUP(buffer) struct buffer heard = {0};
    const char *part = NULL;
    int fd = -1;

    open_client();
    hear(&fd);
    qmp_send(qmp, logged("a", JOBJ({"text", jstr(padding)})));
    while (!text_empty(part = hear(&fd))) {
        buffer_printf(&heard, "%s", part);
        uv_run(&loop, UV_RUN_NOWAIT);
    }
    ck_assert(text_equal(jget_str(keep(json_from_text(heard.data)), "arguments.text"), padding));
    finish("");
}

/* Returns a file whose size tells it from others. */
static int file_of_size(off_t size)
{
    int fd = memfd_create("file", 0);

    ck_assert_int_eq(ftruncate(fd, size), 0);
    return fd;
}

TEST(qmp_passes_one_descriptor_at_a_time)
{
    int first = file_of_size(11);
    int fd = -1;

    open_client();
    hear(&fd);
    qmp_send_with_fd(qmp, logged("a", NULL), first);
    qmp_send_with_fd(qmp, logged("b", NULL), file_of_size(22));
    ck_assert_str_eq(hear(&fd), "{\"execute\":\"a\",\"id\":2}");
    ck_assert_int_eq(lseek(fd, 0, SEEK_END), 11);
    ck_assert_str_eq(hear(&fd), "");

    say(NEGOTIATION RETURN(2, "2"));
    ck_assert_msg(fcntl(first, F_GETFD) < 0, "the client has kept the descriptor open");
    ck_assert_str_eq(hear(&fd), "{\"execute\":\"b\",\"id\":3}");
    ck_assert_int_eq(lseek(fd, 0, SEEK_END), 22);
    finish("a = 2; ");
}

static void free_client(const struct qmp_reply *reply, void *name)
{
    log_reply(reply, name);
    qmp_free(STEAL(qmp));
}

TEST(qmp_makes_no_callback_after_it_is_freed_in_one)
{
    open_client();
    qmp_send(qmp, (struct qmp_command){"a", NULL, free_client, "a"});
    qmp_send(qmp, logged("b", NULL));
    say(NEGOTIATION RETURN(2, "2") EVENT("STOP") RETURN(3, "3"));
    finish("a = 2; ");
}

static const struct {
    const char *script;
    int code;
    const char *result;
} calls[] = {
    {NEGOTIATION EVENT("STOP") RETURN(2, "[2]"), 0, "[2]"},
    {NEGOTIATION REFUSAL(2), -EIO, "QEMU: no disk"},
    {NEGOTIATION, -ETIMEDOUT, "QEMU: no answer"},
};

TABLE_TEST(qmp_call_waits_for_one_reply, calls)
{
    int socket = connect_to_qemu();
    int64_t timeout_ms = calls[_i].code == -ETIMEDOUT ? 1 : 60000;
    CLEANUP(json) json_object *value = NULL;
    struct error err;

    ck_assert_int_eq(fd_write_all(qemu, calls[_i].script, strlen(calls[_i].script)), 0);
    int r = qmp_call(socket, "a", NULL, timeout_ms, &value, &err);
    ck_assert_int_eq(r, calls[_i].code);
    ck_assert_str_eq(r < 0 ? error_text(&err) : json_text(value), calls[_i].result);
}
