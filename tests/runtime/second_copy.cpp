// A shared library that holds a copy of Iskra of its own, as a part of a user's program may.
#include <iskra/globals.h>

bool library_is_in_executor() { return iskra::is_executor(); }
