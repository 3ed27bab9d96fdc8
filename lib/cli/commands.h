/* The entry points of the kubectl plugin. Both take the arguments after the program's name, and
 * return an exit status. */
#pragma once

/* Runs the command that the arguments name. */
int commands_run(int argc, char *const *argv);

/* Prints completions for the last argument, which is unfinished, in the form that kubectl expects
 * of kubectl_complete-davit. */
int commands_complete(int argc, char *const *argv);
