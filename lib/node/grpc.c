#include "node/grpc.h"

#include <arpa/inet.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/timer.h"

enum {
    FRAME_HEADER_BYTES = 5, /* Whether it is compressed, and its length. */
    MAX_STATUS_TEXT = 6000, /* Clients commonly take 8 KiB of headers. */
    MAX_CHANNELS = 16,
};

struct grpc_server {
    uv_pipe_t listener;
    struct channel *channels;
    size_t channel_count;
    void (*on_call)(struct exchange *call, void *userdata);
    void *userdata;
};

void grpc_encode(struct buffer *target, const ProtobufCMessage *message)
{
    size_t len = protobuf_c_message_get_packed_size(message);
    CLEANUP(heap) uint8_t *frame = xcalloc(1, FRAME_HEADER_BYTES + len);
    uint32_t wire_len = htonl((uint32_t)len);

    memcpy(frame + 1, &wire_len, sizeof(wire_len));
    protobuf_c_message_pack(message, frame + FRAME_HEADER_BYTES);
    buffer_append(target, frame, FRAME_HEADER_BYTES + len);
}

ProtobufCMessage *grpc_decode(const struct buffer *body, const ProtobufCMessageDescriptor *type)
{
    uint32_t wire_len = 0;

    if (body->len < FRAME_HEADER_BYTES || body->data[0] != 0)
        return NULL;
    memcpy(&wire_len, body->data + 1, sizeof(wire_len));
    if (ntohl(wire_len) != body->len - FRAME_HEADER_BYTES)
        return NULL;
    return protobuf_c_message_unpack(type, NULL, ntohl(wire_len),
                                     (const uint8_t *)body->data + FRAME_HEADER_BYTES);
}

void grpc_message_cleanup(ProtobufCMessage **message)
{
    protobuf_c_message_free_unpacked(*message, NULL);
}

void grpc_send(struct exchange *call, const ProtobufCMessage *message)
{
    grpc_encode(&call->unsent, message);
    exchange_push(call);
}

void grpc_finish(struct exchange *call, enum grpc_status status, const char *text)
{
    struct buffer encoded = {0};

    for (; text && *text && encoded.len < MAX_STATUS_TEXT; text++) {
        unsigned char byte = (unsigned char)*text;
        buffer_printf(&encoded, byte < ' ' || byte > '~' || byte == '%' ? "%%%02X" : "%c", byte);
    }
    if (text && *text)
        buffer_printf(&encoded, "...");

    call->status = xasprintf("%d", status);
    call->status_message = buffer_take(&encoded);
    call->complete = true;
    exchange_push(call);
}

static void on_received(struct exchange *call, void *userdata)
{
    const struct grpc_server *server = userdata;

    server->on_call(call, server->userdata);
}

static void on_closed(struct channel *channel, void *userdata)
{
    struct grpc_server *server = userdata;
    struct channel **link = &server->channels;

    while (*link != channel)
        link = &(*link)->next;
    *link = channel->next;
    server->channel_count--;
}

static void on_connection(uv_stream_t *listener, int status)
{
    struct grpc_server *server = listener->data;
    const struct channel_handlers handlers = {on_received, on_closed, server};
    struct channel *channel = status < 0 ? NULL : channel_accept(listener, handlers);

    if (channel && server->channel_count == MAX_CHANNELS) {
        channel_close(channel);
    } else if (channel) {
        channel->next = server->channels;
        server->channels = channel;
        server->channel_count++;
    }
}

int grpc_server_start(uv_loop_t *loop, const char *path,
                      void (*on_call)(struct exchange *call, void *userdata), void *userdata,
                      struct grpc_server **ret, struct error *err)
{
    /* libuv would silently truncate a path that is too long. */
    if (strlen(path) >= sizeof(((struct sockaddr_un *)NULL)->sun_path))
        return error_set(err, -ENAMETOOLONG, "%s is too long for a socket", path);

    struct grpc_server *server = NEW(struct grpc_server);
    server->on_call = on_call;
    server->userdata = userdata;
    uv_pipe_init(loop, &server->listener, false);
    server->listener.data = server;

    unlink(path);
    int r = uv_pipe_bind(&server->listener, path);
    if (r == 0)
        r = uv_listen((uv_stream_t *)&server->listener, MAX_CHANNELS, on_connection);
    if (r < 0) {
        grpc_server_stop(server);
        return error_set(err, r, "cannot listen on %s: %s", path, uv_strerror(r));
    }
    *ret = server;
    return 0;
}

void grpc_server_stop(struct grpc_server *server)
{
    if (!server)
        return;
    while (server->channels) {
        struct channel *channel = server->channels;

        server->channels = channel->next;
        channel_close(channel);
    }
    uv_close((uv_handle_t *)&server->listener, handle_free_data);
}

static bool is_open_stream(const struct exchange *call)
{
    return call->answered && !call->complete;
}

bool grpc_server_has_streams(const struct grpc_server *server)
{
    for (const struct channel *channel = server->channels; channel; channel = channel->next) {
        for (const struct exchange *call = channel->exchanges; call; call = call->next) {
            if (is_open_stream(call))
                return true;
        }
    }
    return false;
}

void grpc_server_broadcast(struct grpc_server *server, const ProtobufCMessage *message)
{
    for (struct channel *channel = server->channels; channel; channel = channel->next) {
        for (struct exchange *call = channel->exchanges; call; call = call->next) {
            if (is_open_stream(call) && call->unsent.len < CHANNEL_MAX_BODY_BYTES)
                grpc_send(call, message);
        }
    }
}
