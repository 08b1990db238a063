#!/bin/sh
# Boots a bare Debian in QEMU and runs systemd-scenario.sh against it: install, print, upgrade, a
# failed upgrade, a reboot, uninstall, and an upgrade from the last release. The box has a kernel of
# its own, so nothing that its root does can reach this machine. It is on a private LAN with no way
# out, so packages are fetched beforehand by this machine's own debootstrap, apt and pip.
#
# `make check-systemd` runs it, as root on x86-64. SUITE picks the Debian release; CACHE is where the
# downloads are kept between runs; ACCEL=kvm is faster where it works; HOLD=1 keeps a failed box up.
set -eu

if [ "$(uname -m)" != x86_64 ]; then
    echo "SKIPPED: the box is built and emulated for x86-64, and this is $(uname -m)" >&2
    exit 0
elif [ "$(id -u)" != 0 ]; then
    echo "check-systemd needs root" >&2
    exit 1
fi

source=$(dirname "$(dirname "$(readlink -f "$0")")")
PATH=$source/.venv/bin:$PATH:/usr/sbin:/sbin
RELEASED=491d1b2
SUITE=${SUITE:-bookworm}
ACCEL=${ACCEL:-tcg}
CACHE=${CACHE:-/var/tmp/printproxy-systemd}/$SUITE
work=$(mktemp -d /var/tmp/printproxy-systemd.XXXXXX)
root=$work/root lan=printproxy-lan-$$
qemu='' children=''

quietly() {
    "$@" >"$work/said" 2>&1 || { cat "$work/said" >&2 && return 1; }
}

fetch() {
    mkdir -p "$CACHE"
    if [ ! -e "$CACHE/whole" ]; then
        rm -rf "$CACHE/root"
        # Apart, so that the packages' scripts see none of this machine's processes.
        quietly unshare --pid --fork --mount-proc debootstrap --variant=minbase \
            --include=systemd,systemd-sysv,dbus,linux-image-cloud-amd64,openssh-server \
            "$SUITE" "$CACHE/root"
        touch "$CACHE/whole"
    fi
    packages=$(python -c 'from printproxy.setup.install.provisions import FONT_PACKAGES, PACKAGES
print(*PACKAGES, *FONT_PACKAGES)')
    chroot "$CACHE/root" apt-get -qq update
    # shellcheck disable=SC2086 # a list of words
    chroot "$CACHE/root" apt-get -qq install --download-only --no-install-recommends \
        python3-venv iproute2 nftables tesseract-ocr-ita $packages
    version=$(chroot "$CACHE/root" apt-cache show python3 | sed -n 's/^Version: \(3\.[0-9]*\).*/\1/p')
    export PIP_CONSTRAINT="$work/source/constraints.txt"
    quietly python -m pip wheel --wheel-dir "$work/wheels" "$work/source[all]" hatchling
    # Those with compiled parts again, if the box's Python is not this one.
    python -V | grep -qF " $version." ||
        quietly python -m pip download --dest "$work/wheels" --python-version "$version" \
            --only-binary :all: --find-links "$work/wheels" "$(echo "$work"/wheels/printproxy-*)[all]"
    rm "$work"/wheels/printproxy-*
}

# An emulated box takes minutes over each build, so it makes only the first. The others are made here
# by install.sh's own code, in a copy of the box's files, and use_built puts one where it belongs.
build_ahead() {
    cp -a "$root" "$work/builder"
    for name; do
        sed '/^read_options "/,$c dry_run=; build_release; trap - EXIT' \
            "$root/root/$name/install.sh" >"$work/builder/root/$name/build.sh"
        quietly unshare --pid --fork env -i PATH=/usr/sbin:/usr/bin \
            chroot "$work/builder" sh "/root/$name/build.sh"
        mv "$work/builder/opt/printproxy/releases" "$root/root/$name.built"
    done
}

use_built() {
    in_box sh -ec "mkdir -p /opt/printproxy/releases; cp -al /root/$1.built/* /opt/printproxy/releases/"
}

prepare() {
    mkdir "$work/source" "$work/released"
    git -C "$source" archive "$RELEASED" | tar -C "$work/released" -x
    git -C "$source" ls-files --cached --others --exclude-standard |
        tar -C "$source" --ignore-failed-read -cT - | tar -C "$work/source" -x
    fetch
    cp -a "$CACHE/root" "$root"
    mv "$work/source" "$work/released" "$work/wheels" "$root/root/"
    printf '[global]\nno-index = yes\nfind-links = /root/wheels\n' >"$root/etc/pip.conf"
    echo 'Acquire::Retries "0";' >"$root/etc/apt/apt.conf.d/90offline"
    for name in next broken; do
        cp -a "$root/root/source" "$root/root/$name"
        sed -i 's/^VERSION = .*/VERSION = "90.0"/' "$root/root/$name/printproxy/__init__.py"
    done
    echo 'raise SystemExit("a broken release")' >>"$root/root/broken/printproxy/daemon/main.py"
    printf '[Install]\nWantedBy=multi-user.target\n' >"$root/root/broken/systemd/printproxy-bad.service"
    build_ahead next broken released
    : >"$root/etc/resolv.conf"
    echo '127.0.0.1 localhost' >"$root/etc/hosts"
    printf '[Match]\nName=eth0\n[Network]\nAddress=192.0.2.10/24\n' \
        >"$root/etc/systemd/network/lan.network"
    systemctl --quiet --root "$root" enable systemd-networkd

    ssh-keygen -q -t ed25519 -N '' -f "$work/key"
    install -D "$work/key.pub" "$root/root/.ssh/authorized_keys"
    cat >"$work/ssh" <<SSH
Host box
    HostName 192.0.2.10
    User root
    IdentityFile $work/key
    UserKnownHostsFile $work/known
    StrictHostKeyChecking accept-new
    BatchMode yes
    LogLevel error
    ConnectTimeout 20
    ControlMaster auto
    ControlPath $work/connection
    ControlPersist 600
SSH
    quietly mkfs.ext4 -d "$root" "$work/disk" 10G

    ip netns add "$lan"
    ip -n "$lan" tuntap add eth0 mode tap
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

in_box() {
    on_lan ssh -n -F "$work/ssh" box \
        "LANG=C.UTF-8 $(python -I -S -c 'import shlex, sys; print(shlex.join(sys.argv[1:]))' "$@")"
}

on_lan() {
    ip netns exec "$lan" "$@"
}

# The times are a real machine's. An emulated one gets five times as long.
within() {
    seconds=$1
    [ "$ACCEL" != tcg ] || seconds=$((seconds * 5))
    deadline=$(($(date +%s) + seconds))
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
        echo "To look around: ip netns exec $lan ssh -F $work/ssh box. To end: kill $$" >&2
        sleep 3600 &
        children="$children $!"
        wait $!
    fi
    exit 1
}

boot() {
    ip netns exec "$lan" qemu-system-x86_64 -machine "accel=$ACCEL" -cpu max -smp 2 -m 2G \
        -nodefaults -display none -serial "file:$work/console" -device virtio-rng \
        -kernel "$root/vmlinuz" -initrd "$root/initrd.img" \
        -append 'root=/dev/vda rw console=ttyS0 net.ifnames=0' \
        -drive "file=$work/disk,format=raw,if=virtio" \
        -nic tap,ifname=eth0,script=no,downscript=no,model=virtio </dev/null &
    qemu=$!
    within 120 in_box systemctl is-active multi-user.target
}

power_off() {
    in_box systemctl --no-block poweroff || true # it may cut the connection before it answers
    wait "$qemu"
    qemu=''
    ssh -F "$work/ssh" -O exit box 2>/dev/null || true
}

clean_up() {
    ssh -F "$work/ssh" -O exit box 2>/dev/null || true
    for child in $qemu $children; do kill "$child" 2>/dev/null || true; done
    ip netns delete "$lan" 2>/dev/null || true
    rm -rf --one-file-system "$work"
}

trap clean_up EXIT
trap 'exit 1' HUP INT TERM
prepare
boot
# shellcheck source=scripts/systemd-scenario.sh
. "$source/scripts/systemd-scenario.sh"
