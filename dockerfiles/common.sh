# shellcheck shell=bash
# What build-images and push-images share.

die() {
  echo "$(basename "$0"): $*" >&2
  exit 1
}

# The tag of the images, which is the one that the chart asks for.
image_tag() { sed -n "s/^version: &release //p" "$(dirname "${BASH_SOURCE[0]}")/../charts/iskra/Chart.yaml"; }

image_name() { # operator, executor, full, python or sdk
  case $1 in
    full | python) echo "iskra-executor:$(image_tag)-$1" ;;
    *) echo "iskra-$1:$(image_tag)" ;;
  esac
}

# $IMAGE_TOOL, or the first that works. Docker's client alone, without an engine, does not.
image_tool() {
  local tool
  for tool in ${IMAGE_TOOL:-docker podman buildah}; do
    if "$tool" info &>/dev/null; then
      echo "$tool"
      return
    fi
  done
  die "found no working ${IMAGE_TOOL:-docker, podman or buildah}; try: apt-get install buildah"
}
