#include <string.h>

#include "cli/commands.h"

/* kubectl completes a plugin's arguments by running it under this second name. */
int main(int argc, char **argv)
{
    if (strcmp(basename(argv[0]), "kubectl_complete-davit") == 0)
        return commands_complete(argc - 1, argv + 1);
    return commands_run(argc - 1, argv + 1);
}
