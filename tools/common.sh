# Sourced by the other tools. Moves to the top of the checkout; all that they build goes in .build/.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
root=$PWD
cores=$(getconf _NPROCESSORS_ONLN)
export MAKEFLAGS=${MAKEFLAGS:--j$cores}

stage() { printf '== %s (at %d s)\n' "$1" "$SECONDS"; }

# Prints R's and the LinkingTo packages' header folders as system ones, which raise no warnings.
system_includes() {
  Rscript -e 'linked <- strsplit(read.dcf("DESCRIPTION", "LinkingTo"), ",")[[1]]' \
    -e 'own <- function(name) system.file("include", package = trimws(sub("[(].*", "", name)))' \
    -e 'folders <- c(R.home("include"), vapply(linked, own, ""))' \
    -e 'cat(paste0("-isystem", folders[nzchar(folders)]))'
}

# install_build NAME MAKEVARS [ARGUMENT ...]
# Builds the tarball in .build/NAME and installs it, passing the arguments to R CMD INSTALL.
# Objects from the last build of that name are kept if src/ and MAKEVARS are as they were.
install_build() (
  mkdir -p ".build/$1/lib"
  cd ".build/$1"
  makevars=$2
  shift 2
  rm -rf fresh ./*.tar.gz
  mkdir fresh
  R CMD build --no-manual ${build_options:-} "$root" >build.log 2>&1 || { cat build.log; exit 1; }
  tar -xzf ./*.tar.gz -C fresh
  printf '# %s\n%s\n' "$(R --version | sed -n 1p)" "$makevars" >fresh/Makevars
  if diff -r -x '*.o' -x '*.so' -x symbols.rds {fresh,source}/mcerror/src >/dev/null 2>&1 &&
    cmp -s {fresh,source}/Makevars; then
    rm -r fresh/mcerror/src
    mv source/mcerror/src fresh/mcerror/
  fi
  rm -rf source
  mv fresh source
  R_MAKEVARS_USER=$PWD/source/Makevars R CMD INSTALL "$@" source/mcerror >install.log 2>&1 ||
    { cat install.log; exit 1; }
)
