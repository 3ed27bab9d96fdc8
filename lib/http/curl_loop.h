/* Drives a libcurl multi handle from a libuv loop. */
#pragma once

#include <curl/curl.h>
#include <uv.h>

struct curl_loop;

/* Borrows `multi`. `progressed` runs after each step, outside libcurl's own callbacks, so it may
 * add and remove handles. The caller owns the result. */
struct curl_loop *curl_loop_new(uv_loop_t *loop, CURLM *multi, void (*progressed)(void *userdata),
                                void *userdata);

/* Consumes `driver`. Call it after curl_multi_cleanup(), which still reports closing sockets. */
void curl_loop_free(struct curl_loop *driver);
