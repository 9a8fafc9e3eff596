# shellcheck shell=bash
# What the scripts in this folder share. Everything that they install or build stays in build/.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
root=$PWD
unset PYTHONPATH

# Prints the folder of a conda-forge environment, which is made on first use.
# Usage: conda_env NAME [--platform PLATFORM] PACKAGE...
conda_env() {
  local folder=$root/build/conda/$1
  if [ "$(cat "$folder.made" 2>/dev/null)" != "$*" ]; then
    rm -rf "$folder"
    micromamba create --quiet --yes --no-pyc --prefix "$folder" --channel conda-forge "${@:2}" >&2 ||
      return
    echo "$*" >"$folder.made"
  fi
  echo "$folder"
}

# Prints the path of a version of Python, such as 3.10, or 3.14t for the free-threaded one.
conda_python() {
  local folder
  folder=$(conda_env "python$1" "python=${1%t}" "python_abi=*=*_cp${1/./}") || return
  echo "$folder/bin/python"
}

# Installs packages from PyPI into an environment for build tools, and puts that on the path.
tools() {
  [ -d build/tools ] || python3 -m venv build/tools
  build/tools/bin/pip install --quiet "$@"
  PATH=$root/build/tools/bin:$PATH
}
