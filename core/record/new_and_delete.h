// Iskra replaces the global operators new and delete, for two reasons: a ViewGuard must see what a
// user's function deletes, and a task frees and allocates its records a thousand at a time, which
// is too many for malloc's own cache. The replacements pass all else on to the allocator that the
// program links, and they are weak, so a program's own win.
#pragma once

namespace iskra::detail {

// Sets whether this thread keeps the small objects that it deletes, up to 512 KiB, and hands them
// out again. Turning it off frees them, which a thread must do before it ends. It stays off in a
// program that has its own operator new, or runs under a sanitizer.
void keep_deleted_objects(bool keeps) noexcept;

}  // namespace iskra::detail
