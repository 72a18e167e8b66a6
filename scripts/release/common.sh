# shellcheck shell=bash
# Sourced by the scripts that make a release. Beside what scripts/common.sh does, it sets:
#   VERSION  the release's number
#   DIST     the folder of the finished files
#   WORK     a scratch folder, which is removed at the end

# shellcheck source=scripts/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../common.sh"
# shellcheck source=dockerfiles/common.sh
source dockerfiles/common.sh

VERSION=$(image_tag)
DIST=$PWD/dist
WORK=$(mktemp -d /var/tmp/iskra-release.XXXXXX)
export VERSION DIST
trap 'rm -rf "$WORK"' EXIT
umask 022

# Runs bundle-libraries, and notes where the copies came from for `add_licences`.
bundle() {
  local tools
  tools=$(scripts/conda-tool auditwheel)
  PATCHELF=$tools/bin/patchelf scripts/release/bundle-libraries "$@" >>"$WORK/origins"
}

# Writes the licences of what `bundle` has copied, and of the further files of this machine.
add_licences() { # FOLDER FILE...
  printf '%s\n' "${@:2}" | cat - "$WORK/origins" | scripts/release/collect-licences "$1"
  chmod -R go-w "$1"
}

# Writes the manual, whose pages Iskra's messages name, with the examples that it refers to.
add_manual() { # PREFIX
  local folder=$1/share/doc/iskra
  mkdir -p "$folder"
  cp -r --parents --no-preserve=mode README.md CHANGELOG.md docs examples manifests/examples \
    dockerfiles/example.Dockerfile bench/README.md tests/{cluster/README.md,kube/v1/job.json} "$folder"
}
