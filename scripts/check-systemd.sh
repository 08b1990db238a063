#!/bin/sh
# Boots a bare Debian under systemd-nspawn and runs systemd-scenario.sh against it: install, print,
# upgrade, a failed upgrade, a reboot and uninstall. The container is on a private LAN with no way
# out, so packages are fetched beforehand by this machine's own debootstrap, apt and pip.
#
# Needs root, debootstrap, systemd-container and iproute2, and printproxy installed on PATH or in
# .venv. SUITE picks the Debian release; CACHE is where the downloads are kept between runs;
# HOLD=1 keeps the container up after a failure.
set -eu

source=$(dirname "$(dirname "$(readlink -f "$0")")")
PATH=$source/.venv/bin:$PATH:/usr/sbin:/sbin
SUITE=${SUITE:-bookworm}
CACHE=${CACHE:-/var/tmp/printproxy-systemd}/$SUITE
work=$(mktemp -d /var/tmp/printproxy-systemd.XXXXXX)
root=$work/root box=printproxy-box-$$ lan=printproxy-lan-$$
nspawn='' children=''

quietly() {
    "$@" >"$work/said" 2>&1 || { cat "$work/said" >&2 && return 1; }
}

fetch() {
    mkdir -p "$CACHE"
    if [ ! -e "$CACHE/whole" ]; then
        rm -rf "$CACHE/root"
        quietly debootstrap --variant=minbase --include=systemd,systemd-sysv,dbus \
            "$SUITE" "$CACHE/root"
        touch "$CACHE/whole"
    fi
    packages=$(python -c 'from printproxy.setup.install.provisions import FONT_PACKAGES, OCR_PACKAGES
print(*OCR_PACKAGES, *FONT_PACKAGES)')
    chroot "$CACHE/root" apt-get -qq update
    # shellcheck disable=SC2086 # a list of words
    chroot "$CACHE/root" apt-get -qq install --download-only --no-install-recommends \
        python3-venv iproute2 nftables $packages
    version=$(chroot "$CACHE/root" apt-cache show python3 | sed -n 's/^Version: \(3\.[0-9]*\).*/\1/p')
    quietly python -m pip wheel --wheel-dir "$work/wheels" "$work/source[all]" hatchling
    # Those with compiled parts again, if the container's Python is not this one.
    python -V | grep -qF " $version." ||
        quietly python -m pip download --dest "$work/wheels" --python-version "$version" \
            --only-binary :all: --find-links "$work/wheels" "$(echo "$work"/wheels/printproxy-*)[all]"
    rm "$work"/wheels/printproxy-*
}

prepare() {
    mkdir "$work/source"
    git -C "$source" ls-files --cached --others --exclude-standard |
        tar -C "$source" --ignore-failed-read -cT - | tar -C "$work/source" -x
    fetch
    cp -a "$CACHE/root" "$root"
    mv "$work/source" "$work/wheels" "$root/root/"
    printf '[global]\nno-index = yes\nfind-links = /root/wheels\n' >"$root/etc/pip.conf"
    echo 'Acquire::Retries "0";' >"$root/etc/apt/apt.conf.d/90offline"
    : >"$root/etc/resolv.conf"
    echo '127.0.0.1 localhost' >"$root/etc/hosts"
    printf '[Match]\nName=eth0\n[Network]\nAddress=192.0.2.10/24\n' \
        >"$root/etc/systemd/network/lan.network"
    systemctl --quiet --root "$root" enable systemd-networkd

    ip netns add "$box"
    ip netns add "$lan"
    ip -n "$lan" link add eth0 type veth peer name eth0 netns "$box"
    ip -n "$lan" link set eth0 up
    ip -n "$lan" link set lo up
    for host in 50 21 22 23; do ip -n "$lan" address add "192.0.2.$host/24" dev eth0; done
    set -- plain no-fin refuses-second
    for n in 1 2 3; do
        ip netns exec "$lan" printproxy-emulator --host "192.0.2.2$n" --personality "$1" \
            --save "$work/paper$n" </dev/null >/dev/null &
        children="$children $!"
        shift
    done
}

leader() {
    tr -d ' ' <"/proc/$nspawn/task/$nspawn/children"
}

in_box() {
    nsenter --target "$(leader)" --all \
        env -i HOME=/root LANG=C.UTF-8 PATH=/usr/local/bin:/usr/sbin:/usr/bin "$@" </dev/null
}

on_lan() {
    ip netns exec "$lan" "$@"
}

within() {
    deadline=$(($(date +%s) + $1))
    shift
    until "$@" >"$work/said" 2>&1; do
        [ "$(date +%s)" -lt "$deadline" ] || fail "never came true: $* $(cat "$work/said")"
        sleep 1
    done
}

fail() {
    echo "FAILED: $1" >&2
    in_box journalctl --no-pager --lines=60 --unit='printproxy*' >&2 || true
    if [ -n "${HOLD:-}" ]; then
        echo "To look around: nsenter --all --target $(leader). To end: kill $$" >&2
        sleep 3600 &
        children="$children $!"
        wait $!
    fi
    exit 1
}

boot() {
    own_unit=--keep-unit
    [ ! -d /run/systemd/system ] || own_unit=--slice=machine.slice
    systemd-nspawn --quiet --boot --directory "$root" --register=no "$own_unit" \
        --network-namespace-path "/run/netns/$box" --capability CAP_NET_ADMIN \
        --resolv-conf=off --link-journal=no --console=read-only </dev/null >"$work/console" 2>&1 &
    nspawn=$!
    within 120 in_box systemctl is-active multi-user.target
}

power_off() {
    [ -z "$nspawn" ] || { kill "$nspawn" && wait "$nspawn"; } || true
    nspawn=''
}

clean_up() {
    power_off
    for child in $children; do kill "$child" || true; done
    for namespace in "$box" "$lan"; do ip netns delete "$namespace" 2>/dev/null || true; done
    rm -rf --one-file-system "$work"
}

trap clean_up EXIT
trap 'exit 1' HUP INT TERM
prepare
boot
# shellcheck source=scripts/systemd-scenario.sh
. "$source/scripts/systemd-scenario.sh"
