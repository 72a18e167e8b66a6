// Gathers a submission's settings from the places where spark-submit takes them: a properties file,
// --conf, and the options that stand for a setting. docs/settings.md gives their order.
#pragma once

#include <iskra/conf.h>

#include <string>

#include "cli/options.h"

namespace iskra::detail {

// Reads a properties file into ISKRA_CONF, over the settings that are there. `iskra` does this once
// for itself and for `iskra-kube`, because the file may be a pipe. Throws an Error for a bad file.
void export_properties(const std::string& path);

// Returns the program's settings: those of ISKRA_CONF, with the command line's over them.
//
// Many options have a *twin* among Spark's settings, as --num-executors has in
// spark.executor.instances. An option that `call` lacks is filled in from its twin, and sizes get a
// unit. Throws an Error if a setting is invalid, or if an option does not suit the master.
Conf resolve_settings(Invocation& call);

}  // namespace iskra::detail
