/* The plugin's commands. Each returns an exit status, or a negative errno after filling `err`. */
#pragma once

#include "cli/common/arguments.h"

typedef int command_function(const struct arguments *arguments, struct error *err);

command_function command_start;
command_function command_stop;
command_function command_restart;
command_function command_pause;
command_function command_resume;
command_function command_reset;
command_function command_console;
command_function command_ssh;
command_function command_vnc;
command_function command_screenshot;
command_function command_gpus;
command_function command_why;
command_function command_render;

/* Both take the arguments after the program's name, and return an exit status. */
int commands_run(int argc, char *const *argv);

/* In the form that kubectl expects of kubectl_complete-davit. The last argument is unfinished. */
int commands_complete(int argc, char *const *argv);
