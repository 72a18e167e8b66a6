# shellcheck shell=bash
# Sourced by the other scripts. It moves to the root of the checkout and sets:
#   BUILD        the build folder
#   ISKRA_CACHE  where tools, data and results that outlive a checkout are kept

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

export BUILD=${BUILD:-build}
export ISKRA_CACHE=${ISKRA_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/iskra}

say() { printf '==> %s\n' "$*" >&2; }

fail() {
  printf '%s: %s\n' "${0##*/}" "$*" >&2
  exit 1
}

# Prints the code name of this system's release, such as bookworm.
debian_release() { sed -n 's/^VERSION_CODENAME=//p' /etc/os-release; }
