// Findings: why a stage is slow, in words, and what to do about it. They are derived from the model
// alone, by whichever thread may use the Application.
#pragma once

#include "ui/model/application.h"

namespace iskra::detail::ui {

// The findings that the stage's attempts show so far. The stage may still be running.
std::vector<Finding> examine(const Application& application, const Stage& stage);

// Enters the RDDs that a complete stage has computed into `computed_in`. Returns a finding if an
// earlier stage had computed one of them too, and caching it would have been worthwhile.
std::optional<Finding> note_computed(const Application& application, const Stage& stage,
                                     ComputedIn& computed_in);

// Removes a stage that is about to be forgotten.
void forget_computed(const Stage& stage, ComputedIn& computed_in);

}  // namespace iskra::detail::ui
