/* One QMP command, for a program that has no event loop. Blocks. */
#pragma once

#include "base/json.h"

/* Consumes the connected `socket`, and `arguments`, which may be NULL. The caller owns `*ret`,
 * which is what the command returned. */
int qmp_call(int socket, const char *name, json_object *arguments, int64_t timeout_ms,
             json_object **ret, struct error *err);
