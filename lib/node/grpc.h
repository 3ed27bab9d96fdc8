/* gRPC's messages and statuses on a channel, and a server that listens for channels. */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "base/error.h"
#include "node/channel.h"

enum grpc_status {
    GRPC_OK = 0,
    GRPC_INVALID_ARGUMENT = 3,
    GRPC_FAILED_PRECONDITION = 9,
    GRPC_UNIMPLEMENTED = 12,
};

/* Appends the message with its frame. */
void grpc_encode(struct buffer *target, const ProtobufCMessage *message);

/* NULL unless `body` is exactly one uncompressed message of that type. The caller owns it. */
ProtobufCMessage *grpc_decode(const struct buffer *body, const ProtobufCMessageDescriptor *type);
void grpc_message_cleanup(ProtobufCMessage **message);

/* Both answer a call. The exchange must not be used after the second, whose text may be NULL. */
void grpc_send(struct exchange *call, const ProtobufCMessage *message);
void grpc_finish(struct exchange *call, enum grpc_status status, const char *text);

struct grpc_server;

/* Replaces any file at `path`. The caller owns `*ret`. */
int grpc_server_start(uv_loop_t *loop, const char *path,
                      void (*on_call)(struct exchange *call, void *userdata), void *userdata,
                      struct grpc_server **ret, struct error *err);

/* Consumes `server`, which may be NULL, and removes its socket. */
void grpc_server_stop(struct grpc_server *server);

/* Whether any call has been answered and not finished. With a `message`, each is sent that. */
bool grpc_server_broadcast(struct grpc_server *server, const ProtobufCMessage *message);
