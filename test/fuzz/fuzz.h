/* What the fuzz targets share. Each target is one file that defines fuzz_one(). */
#pragma once

#include <stdint.h>
#include <string.h>

#include "base/json.h"
#include "base/json_scan.h"

/* `text` is a copy of the input with a NUL after its `len` bytes. */
void fuzz_one(const char *text, size_t len);

/* Steps through the lines of `text`. `*line` starts zeroed. */
bool next_line(struct slice text, struct slice *line);

#define REQUIRE(condition) ((condition) ? (void)0 : abort())

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);
