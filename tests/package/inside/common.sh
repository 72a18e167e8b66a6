# shellcheck shell=bash
# Sourced by the scripts that clean-roots runs in /root of a clean root.

set -euxo pipefail
: "${IN_CLEAN_ROOT:?these scripts change the system, so only clean-roots may run them}"
export DEBIAN_FRONTEND=noninteractive
readonly CLUSTER='local-cluster[2,1,256]'

has_totals() { # FOLDER
  [[ $(sort "$1"/part-*) == $'a\t2450\nb\t2500' ]]
}

# Writes a table with Python, and builds and runs the C++ job that reads it. `iskra` is on PATH.
build_and_run_a_job() {
  iskra submit --master "$CLUSTER" programs/sales.py table
  cmake -S reading -B build -DCMAKE_BUILD_TYPE=Release
  cmake --build build
  build/totals table alone
  has_totals alone
  # The installed program must find Iskra's libraries too.
  cmake --install build --prefix installed
  iskra submit --master "$CLUSTER" -c iskra.eventLog.dir=logs installed/bin/totals table submitted
  has_totals submitted
  iskra report logs
  iskra submit --master k8s --deploy-mode cluster --dry-run build/totals | grep -F '"IskraJob"'
}
