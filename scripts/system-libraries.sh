#!/bin/sh
# Installs the system libraries that rendering, OpenCV and Open3D load or, without the right to, says how.
set -eu

present=$(PATH="$PATH:/sbin:/usr/sbin" ldconfig -p)
missing=""
# Each line: a pattern for the library, then its Debian and Ubuntu packages.
while read -r library packages; do
    echo "$present" | grep -Eq "$library" || missing="$missing $packages"
done <<'LIBRARIES'
libEGL\.so\.1 libegl1
libEGL_(mesa|nvidia)\.so libegl-mesa0 libgl1-mesa-dri
libGL\.so\.1 libgl1
libOpenGL\.so\.0 libopengl0
libglib-2\.0\.so libglib2.0-0
libusb-1\.0\.so libusb-1.0-0
libgomp\.so\.1 libgomp1
libidn2\.so\.0 libidn2-0
LIBRARIES
[ -n "$missing" ] || exit 0

install="apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq$missing"
if ! command -v apt-get >/dev/null; then
    echo "Install your distribution's equivalents of these Debian packages, then run make again:$missing" >&2
    exit 2
elif [ "$(id -u)" = 0 ]; then
    sh -c "$install"
elif sudo -n true 2>/dev/null; then
    sudo sh -c "$install"
else
    echo "Some system libraries are missing. Run this, then make again:" >&2
    echo "sudo apt-get update && sudo apt-get install -y$missing" >&2
    exit 2
fi
