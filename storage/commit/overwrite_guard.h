// Keeps a job from deleting more than its own input when it overwrites a folder that it reads from.
#pragma once

#include "storage/table/listing.h"

namespace iskra::detail {

// A job may overwrite a folder that holds none of its input, or one that is exactly an input.
// Throws IoError if it reads only a part of `destination`, a user's path.
// `has_saved_there` says that the application has replaced that input before, so that the files
// which it has not read may be its own.
void check_overwrite(const std::string& destination, const std::vector<const Listing*>& inputs,
                     bool has_saved_there);

}  // namespace iskra::detail
