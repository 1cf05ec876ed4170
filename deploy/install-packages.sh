#!/bin/bash
# Installs the Debian or Ubuntu packages that are missing.
# Usage: deploy/install-packages.sh GROUP...   where a group is build, test, servers, package or lint
set -euo pipefail

declare -A groups=(
  [build]="cmake make gcc g++ pkg-config libmicrohttpd-dev libsqlite3-dev libcjson-dev libcsv-dev
           libcurl4-openssl-dev libgnutls28-dev libiberty-dev libzstd-dev libpq-dev libjs-chart.js"
  [test]="git libcmocka-dev openssl python3 zlib1g-dev chromium chromium-driver mandoc
          python3-jsonschema"
  # Under systemd, installing these starts them. Tests that lack one are skipped.
  [servers]="prometheus prometheus-alertmanager slurm-wlm munge iproute2 etcd-server
             nginx postgresql"
  [package]="dpkg-dev file systemd"
  [lint]="clang-format clang-tidy flake8 mypy shellcheck"
)

wanted=()
for group in "$@"; do
  if [[ -z ${groups[$group]:-} ]]; then
    echo "there is no group $group; the groups are: ${!groups[*]}" >&2
    exit 2
  fi
  read -r -d '' -a packages <<<"${groups[$group]}" || true
  wanted+=("${packages[@]}")
done

[[ " $* " != *" lint "* ]] || command -v npm >/dev/null || wanted+=(nodejs npm)

if ! command -v apt-get >/dev/null; then
  echo "This is not Debian or Ubuntu. Going on as if it had the likes of: ${wanted[*]}" >&2
  exit 0
fi

missing=()
for package in "${wanted[@]}"; do
  [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
    missing+=("$package")
done
((${#missing[@]} > 0)) || exit 0

as_root=()
if ((EUID != 0)); then
  as_root=(sudo)
  if ! command -v sudo >/dev/null; then
    echo "There is no sudo. Run as root: apt-get install ${missing[*]}" >&2
    exit 2
  fi
fi
echo "Installing ${missing[*]}"
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
  apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
