#include "cli/why/answer.h"

#include <string.h>

#include "base/buffer.h"
#include "base/string_list.h"
#include "base/text.h"

static size_t sentence_length(const char *text)
{
    const char *end = strstr(text, ". ");

    return end ? (size_t)(end - text) + 1 : strlen(text);
}

/* A message may quote another after a lead-in, as in "Evicted: The node is low on memory." */
static bool is_said(const struct string_list *said, const char *sentence)
{
    for (size_t i = 0; i < said->len; i++) {
        const char *earlier = said->items[i];
        bool is_longer = strlen(sentence) > strlen(earlier);
        const char *longer = is_longer ? sentence : earlier;
        const char *shorter = is_longer ? earlier : sentence;
        const char *tail = longer + strlen(longer) - strlen(shorter);

        if (text_equal(tail, shorter) &&
            (tail == longer || (tail - longer >= 2 && tail[-2] == ':')))
            return true;
    }
    return false;
}

/* The sentences of `message` that `said` lacks, which are added to it. The caller owns the result.
 */
static char *new_sentences(const char *message, struct string_list *said)
{
    struct buffer fresh = {0};

    for (const char *at = text_or(message, ""); *at; at += strspn(at, " ")) {
        CLEANUP(heap) char *sentence = xstrndup(at, sentence_length(at));

        at += strlen(sentence);
        if (is_said(said, sentence))
            continue;
        string_list_add(said, sentence);
        buffer_separate(&fresh, " ");
        buffer_printf(&fresh, "%s", sentence);
    }
    return buffer_take(&fresh);
}

/* The remedy is taken first, since a message may end with the same advice. */
static void add_finding(const char *label, json_object *finding, const char *remedy,
                        struct string_list *said, struct buffer *text)
{
    CLEANUP(heap) char *advice = new_sentences(remedy, said);
    CLEANUP(heap) char *message = new_sentences(jget_str(finding, "message"), said);

    if (text_empty(message) && text_empty(advice))
        return;
    buffer_printf(text, "\n%-8s%s\n", label, text_or(message, jget_str(finding, "reason")));
    if (!text_empty(advice))
        buffer_printf(text, "Remedy: %s\n", advice);
}

void answer_print(json_object *answer, const char *summary, FILE *stream)
{
    CLEANUP(string_list) struct string_list said = {0};
    CLEANUP(buffer) struct buffer findings = {0};
    const char *arrow = "";

    if (jget(answer, "cause"))
        add_finding("Cause:", jget(answer, "cause"), jget_str(answer, "remedy"), &said, &findings);
    else if (summary)
        buffer_printf(&findings, "\n%s\n", summary);
    JSON_FOREACH(note, jget(answer, "notes"))
        add_finding("Note:", note, jget_str(note, "remedy"), &said, &findings);

    JSON_FOREACH(link, jget(answer, "chain")) {
        CLEANUP(heap) char *message = new_sentences(jget_str(link, "message"), &said);

        fprintf(stream, "%s%s: %s%s%s\n", arrow, jget_str(link, "subject"),
                jget_str(link, "reason"), message[0] ? ". " : "", message);
        arrow = "-> ";
    }
    fputs(buffer_text(&findings), stream);
}
