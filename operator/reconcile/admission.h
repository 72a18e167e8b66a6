// Decides what Kueue's verdict means for a job. This is a pure part of reconcile().
//
// A job with a queue has a Workload from before its first pod to its end. It has pods only while
// that Workload is admitted, and the Workload gives its quota back only once they have stopped.
#pragma once

#include "operator/reconcile/reconciler.h"
#include "operator/reconcile/status.h"

namespace iskra::detail::kube {

// Whether the job may run only with Kueue's admission. An attempt that started without a Workload
// ends without one, and one that started with a Workload cannot leave it by dropping its label.
bool needs_admission(const Observed& observed, bool has_attempt);

bool is_admitted(const Observed& observed);

// Why the job has no admission, as the verdict for a job that waits for one.
Verdict judge_unadmitted(const Observed& observed);

// The next step for the Workload of a job that has no attempt and no admission, if there is any.
std::optional<Action> next_step_in_queue(const Observed& observed);

// Whether no pod of the job takes room any more.
bool have_pods_stopped(const Observed& observed);

}  // namespace iskra::detail::kube
