#!/bin/bash
# Installs Bankwatch in each way that docs/install.md gives, outside the checkout, and runs the main
# job from every installation. The clone is of HEAD, so it lacks what is not committed.
# Usage: tests/install/run.sh
set -euo pipefail
umask 022
cd "$(dirname "$0")/../.."
checkout=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
chmod 755 "$scratch"
cp tests/install/*.sh "$scratch"

echo "== The packages"
deploy/package.sh
cd "$scratch"

echo "== From a clone"
git clone --quiet "file://$checkout" clone
cmake -S clone -B clone/build -DCUDA_HOME="$checkout/build/cuda-12.6" -DCUPTI_LIBRARY=OFF >/dev/null
cmake --build clone/build --parallel "$(nproc)" >/dev/null
cmake --install clone/build --prefix "$scratch/a prefix" >/dev/null
cmake -S clone -B clone/build -DBANKWATCH_TESTS=ON >/dev/null
cmake --build clone/build --parallel "$(nproc)" \
  --target double_job double_cupti double_nvml >/dev/null
mkdir double
cp clone/build/tests/double/{double_job,libcuda.so.1,libcupti.so,libnvidia-ml.so.1} double
rm -rf clone
./main-job.sh "a prefix/bin/bankwatch" "a prefix" double

echo "== From the tarball, through a link"
mkdir tarball
tar -xf "$checkout"/build/package/*.tar.gz -C tarball --strip-components=1
ln -s tarball/bin/bankwatch link
./main-job.sh link tarball double
if grep -rlF "$checkout" tarball; then
  echo "These files of the package name the checkout" >&2
  exit 1
fi

echo "== From the .deb"
cp "$checkout"/build/package/*.deb package.deb
dpkg-deb --extract package.deb deb
for tree in tarball deb/usr; do
  cmp "$checkout/build/package/release/libbankwatch.so" $tree/lib/bankwatch/libbankwatch.so
done
if ((EUID == 0)) && unshare --mount true; then
  unshare --mount ./deb.sh package.deb double
else
  echo "skipped: dpkg --install and the units, which need root; the .deb is only unpacked"
  ./main-job.sh deb/usr/bin/bankwatch deb/usr double
fi
