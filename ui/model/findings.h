// Why a stage is slow, in words, and what to do about it.
#pragma once

#include "ui/model/application.h"

namespace iskra::detail::ui {

// What its tasks show, so far.
std::vector<Finding> examine(const Application& application, const Stage& stage);

// Adds the RDDs that a complete stage has computed to `computed_in`, and tells if one was there.
std::optional<Finding> note_computed(const Application& application, const Stage& stage,
                                     std::map<int, int>& computed_in);

}  // namespace iskra::detail::ui
