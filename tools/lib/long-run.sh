# Shared by tools/random and tools/soak.
# shellcheck shell=bash
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"
help_if_asked "$@"

on_model=
if [[ ${1-} == --model ]]; then
  on_model=1
  shift
fi
for number; do [[ $number =~ ^[0-9]+$ ]] || die "'$number' is not a whole number. See $0 --help"; done

# run_case PATTERN: builds test/random and runs those of its cases.
run_case() {
  need_build_tools
  need_toolkit
  need_catch2
  configure -Dtests=enabled
  compile test/random-tests test/model/libculvert_model.so
  export CULVERT_CACHE_DIR=$build/test/cache CULVERT_DRIVER=
  if [[ -n $on_model ]] || ! has_gpu; then
    say "Running on the model driver."
    CULVERT_DRIVER=$build/test/model/libculvert_model.so
  fi
  exec "$build/test/random-tests" "$1"
}
