#!/bin/bash
# Installs the Debian packages that are missing for some kinds of work.
# Usage: packages.sh [--list] [build] [libraries] [launcher] [rig] [test] [lint]
#
# --list prints the packages and installs nothing. "launcher" is what the launcher's image takes from
# Debian 13. The rig never installs that: it unpacks it under .cache/, on any release of Debian.
set -euo pipefail

if [[ $(uname -m) == aarch64 ]]; then
    qemu="qemu-system-arm qemu-efi-aarch64"
else
    qemu="qemu-system-x86 seabios ovmf"
fi

# These differ between Debian 12 and 13. Debian 12 has only llhttp's sources.
if grep --quiet --no-messages '^VERSION_ID="12"' /etc/os-release; then
    llhttp=node-llhttp
    podman_libraries="libgpgme11 libsubid4"
    clang_runtime=libclang-rt-14-dev
else
    llhttp=libllhttp-dev
    podman_libraries="libgpgme11t64 libsubid5"
    clang_runtime=libclang-rt-dev
fi

libraries="libuv1-dev libcurl4-openssl-dev libjson-c-dev libyaml-dev libssl-dev libmnl-dev
           libnghttp2-dev libprotobuf-c-dev libarchive-dev zlib1g-dev libwslay-dev"

declare -A packages=(
    [build]="gcc libc6-dev meson ninja-build pkgconf protobuf-c-compiler $llhttp $libraries
             libjemalloc-dev"
    [libraries]=$libraries
    [launcher]="$qemu qemu-utils virtiofsd genisoimage nftables e2fsprogs ca-certificates swtpm"
    [rig]="python3 openssl ca-certificates runc containernetworking-plugins iproute2 iptables
           conntrack kmod procps cpio busybox-static mtools syslinux curl mmdebstrap
           debian-archive-keyring genisoimage nftables e2fsprogs fdisk"
    [test]="check python3-pytest python3-pytest-xdist python3-yaml python3-grpcio python3-protobuf
            openssh-client rsync socat conmon $podman_libraries libdevmapper1.02.1 git clang
            $clang_runtime strace zstd"
    [lint]="clang-format clang-tidy shellcheck flake8 mypy python3-yaml"
)

if [[ ${1:-} == --list ]]; then
    for kind in "${@:2}"; do
        echo "${packages[$kind]}"
    done
    exit 0
fi

# Other distributions have other package names. There, the build or the rig says what it lacks.
command -v dpkg-query >/dev/null || exit 0

missing=()
for kind in "$@"; do
    for package in ${packages[$kind]}; do
        status=$(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null) || true
        [[ $status == installed ]] || missing+=("$package")
    done
done
((${#missing[@]} > 0)) || exit 0

if ((EUID != 0)); then
    echo "Some packages are missing. Install them with:" >&2
    echo "    sudo apt-get install --no-install-recommends ${missing[*]}" >&2
    exit 1
fi

echo "Installing ${missing[*]}"
export DEBIAN_FRONTEND=noninteractive
apt-get update -qq || echo "Some package lists could not be updated; going on with the rest." >&2
apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null
