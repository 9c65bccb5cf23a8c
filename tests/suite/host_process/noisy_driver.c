// Stands for a GPU driver that tears its devices down at exit, in each of the three ways that a library can.
#include <stdio.h>
#include <stdlib.h>

static void handler(void) { puts("driver's handler"); }
__attribute__((constructor)) static void load(void) { atexit(handler); }
__attribute__((destructor)) static void destructor(void) { puts("driver's destructor"); }
void finaliser(void) { puts("driver's finaliser"); }
