# shellcheck shell=bash
# Makes the pinned conda-forge environments on first use. Sourced by ./tenon, which sets $root,
# $cache and die().
: "${root:?}" "${cache:?}"

# Prints the package specs of the named files in environments/, one a line.
environment_specs() {
  local name
  for name in "$@"; do
    sed -n '/^dependencies:/,$s/^  - //p' "$root/environments/$name.yml"
  done
}

# The folder is named after its pins, so a changed pin gets a new environment.
environment_prefix() {
  echo "$cache/environments/${*: -1}-$(environment_specs "$@" | cksum | cut -d' ' -f1)"
}

environment_exists() { [[ -e "$(environment_prefix "$@")/.complete" ]]; }

create_with_rattler() {
  local venv="$cache/rattler"
  if ! "$venv/bin/python" -c 'import rattler' 2>/dev/null; then
    { python3 -m venv --clear "$venv" && "$venv/bin/pip" install --quiet 'py-rattler==0.30.0'; } >/dev/null 2>&1 ||
      die "install micromamba, mamba or conda (or python3 with venv and pip), then run this again"
  fi
  "$venv/bin/python" "$root/tools/dev/create_environment.py" "$@"
}

create_environment() {
  local prefix=$1 tool
  shift
  for tool in micromamba mamba conda; do
    if command -v "$tool" >/dev/null; then
      "$tool" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@"
      return
    fi
  done
  create_with_rattler "$prefix" "$@"
}

# Prints the prefix of the environment that holds the named files' packages, making it if need be.
environment() {
  local prefix specs
  prefix=$(environment_prefix "$@")
  if ! environment_exists "$@"; then
    mkdir -p "$cache/environments"
    (
      # A second ./tenon waits here, so that it does not delete a half-made environment.
      if command -v flock >/dev/null; then flock 9; fi
      environment_exists "$@" && exit
      echo "tenon: making the ${*: -1} environment in $prefix (first use only)"
      rm -rf "$prefix"
      mapfile -t specs < <(environment_specs "$@")
      create_environment "$prefix" "${specs[@]}" || die "could not make the ${*: -1} environment"
      touch "$prefix/.complete"
    ) 9>"$prefix.lock" >&2 || return
  fi
  echo "$prefix"
}

# Prints a folder that holds the packages pinned in environments/$1.txt, installing them if need be.
python_packages() {
  local pins=$root/environments/$1.txt folder
  folder=$cache/environments/$1-$({ cat "$pins" && python --version; } | cksum | cut -d' ' -f1)
  if [[ ! -e $folder/.complete ]]; then
    echo "tenon: installing $1 in $folder (first use only)" >&2
    rm -rf "$folder"
    python -m pip install --quiet --root-user-action=ignore --no-deps --no-compile --target "$folder" -r "$pins" >&2 ||
      die "could not install $1"
    touch "$folder/.complete"
  fi
  echo "$folder"
}
