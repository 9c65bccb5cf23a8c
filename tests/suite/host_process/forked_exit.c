// Forks a child that exits in the ordinary way. The argument names the Vulkan drivers.
#include <sys/wait.h>

static void handler(void) { puts("handler"); }
__attribute__((destructor)) static void destructor(void) { puts("destructor"); }

int main(int count, char **arguments) {
    int ending;
    setenv("VK_DRIVER_FILES", arguments[1], 1);
    setenv("PYROCLAST_BACKEND", "vulkan", 1);
    atexit(handler);
    start();
    if (fork() == 0) exit(7);
    wait(&ending);
    printf("status %d\n", WIFEXITED(ending) ? WEXITSTATUS(ending) : -1);
}
