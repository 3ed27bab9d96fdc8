/* Describes the caches as a market, for the line to be planned. */
#pragma once

#include "controller/line.h"
#include "controller/state.h"

/* It borrows from the caches, so it must not outlive this turn of the loop. */
struct survey {
    struct market market;
    struct map seekers;    /* Claim's UID -> seeker: those that wait, and the parties' members. */
    int64_t look_again_at; /* When it would differ though nothing changed; or 0. */

    /* Private. */
    struct controller *controller;
    struct map supplies;
    struct map parties;
    struct arena arena;
    json_object *kept;
    int64_t now;
};

/* `survey` starts zeroed. */
void survey_take(struct survey *survey, struct controller *controller, int64_t now);
void survey_cleanup(struct survey *survey);

void survey_look_again(struct survey *survey, int64_t at);
