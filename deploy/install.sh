#!/bin/bash
# Installs or upgrades a camera on 64-bit Raspberry Pi OS Bookworm or Trixie. Run it as root.
#
#   install.sh WHEEL      install; an upgrade goes back unless the service comes up healthy
#   install.sh --restart  restart the service, and fail unless it comes up healthy
#   install.sh --check    pause the service for `lotwatch-edge check`
#   install.sh --go-back  undo an interrupted upgrade; the next boot does this by itself
#
# Every step can be cut short and repeated. LOTWATCH_ROOT puts all files under another folder.
set -euo pipefail
umask 022
export PATH=$PATH:/usr/sbin:/sbin

PACKAGES=(python3-picamera2 python3-pip python3-venv)
DEPLOY_IN_WHEEL=lotwatch_tools/flashing/deploy
SETTLE_S=60 # twice the unit's WatchdogSec, so that a loop that hangs is caught

root=${LOTWATCH_ROOT:-}
python=$root/usr/bin/python3
releases=$root/opt/lotwatch/releases
current=$root/opt/lotwatch/current
config=$root/etc/lotwatch/camera.toml
state=$root/var/lib/lotwatch
cache=$root/var/cache/lotwatch
system=$root/var/lib/lotwatch-system
trial=$system/trial # exists from just before an upgrade takes over until it is accepted or undone

say() { echo "install.sh: $*"; }
refuse() { say "$*" >&2 && exit 2; }
fail() { say "$*" >&2 && exit 1; }

put() {
    mkdir -p "$(dirname "$2")"
    cp "$1" "$2.part"
    sync "$2.part"
    mv "$2.part" "$2"
}

# A folder that is half deleted must not be found under its own name.
discard() {
    rm -rf "$1.discarded"
    if [[ -e $1 ]]; then mv -T "$1" "$1.discarded"; fi
    sync
    rm -rf "$1.discarded"
}

as_service() {
    local name=$1
    shift
    (cd / && runuser -u lotwatch -- env "$(cat "$releases/$name/environment")" "$releases/$name/bin/$1" "${@:2}")
}

running_release() { if [[ -L $current ]]; then basename "$(readlink "$current")"; fi; }
passes_check() { as_service "$1" lotwatch-edge check --config "$config"; }

prepare_system() {
    if [[ $(dpkg-query -W -f '${db:Status-Status}\n' "${PACKAGES[@]}" 2>&1 | sort -u) != installed ]]; then
        export DEBIAN_FRONTEND=noninteractive
        dpkg --configure -a # finishes what a power cut interrupted
        apt-get -q --error-on=any update
        apt-get -q -o DPkg::Lock::Timeout=300 install -y --no-install-recommends "${PACKAGES[@]}"
    fi
    if ! getent passwd lotwatch >/dev/null; then
        useradd --system --user-group --groups video --home-dir /var/lib/lotwatch --shell /usr/sbin/nologin lotwatch
    fi
    mkdir -p "$releases" "$state" "$cache" "$(dirname "$config")"
    chown lotwatch:lotwatch "$state" "$cache"
    chown -R root:lotwatch "$(dirname "$config")"
    chmod -R u=rwX,g=rX,o= "$(dirname "$config")"
    chmod g+s "$(dirname "$config")" # so that the service can read files that are added later
}

# Beside the running release, which is not disturbed. Pins and units come from the wheel, so they always suit it.
build() {
    local wheel=$1 name=$2 release=$releases/$2
    if [[ -e $release/complete ]]; then return; fi
    say "building $name"
    rm -rf "$release"
    "$python" -m venv --system-site-packages --without-pip "$release"
    "$python" -m zipfile --extract "$wheel" "$release/scratch"
    mv "$release/scratch/$DEPLOY_IN_WHEEL" "$release/deploy"
    # /tmp may be in memory, which is too small for these wheels.
    TMPDIR=$release/scratch "$python" -m pip --python "$release/bin/python" install --quiet --no-cache-dir \
        --no-warn-conflicts --disable-pip-version-check --only-binary :all: \
        --requirement "$release/deploy/pins-$codename.txt" "$wheel"
    rm -rf "$release/scratch"
    echo "NUMBA_CACHE_DIR=$cache/$name" >"$release/environment"
    as_service "$name" python -c 'import picamera2' || fail "picamera2 cannot be imported beside the pinned packages"
    say "compiling the kernels, which takes minutes"
    as_service "$name" lotwatch-edge warm
    sync
    touch "$release/complete"
}

switch_to() {
    local deploy=$releases/$1/deploy
    put "$deploy/lotwatch.service" "$root/etc/systemd/system/lotwatch.service"
    put "$deploy/lotwatch-go-back.service" "$root/etc/systemd/system/lotwatch-go-back.service"
    if [[ $codename == bookworm ]]; then
        put "$deploy/hardware-watchdog.conf" "$root/etc/systemd/system.conf.d/40-lotwatch-watchdog.conf"
    fi
    ln -sfnT "releases/$1" "$current.part"
    mv -T "$current.part" "$current"
    systemctl daemon-reload
    systemctl --quiet enable lotwatch.service lotwatch-go-back.service
    sync
}

# It reported that its loop runs, and that same run is still going a while later.
comes_up_healthy() {
    local run
    if systemctl restart lotwatch.service; then
        run=$(systemctl show --value --property InvocationID lotwatch.service)
        sleep $SETTLE_S
        if systemctl --quiet is-active lotwatch.service &&
            [[ $(systemctl show --value --property InvocationID lotwatch.service) == "$run" ]]; then
            return 0
        fi
    fi
    journalctl --unit lotwatch.service --lines 15 --output cat --no-pager >&2
    return 1
}

# Clips are never changed in place, so links do for them and the copy takes little room.
copy_state() {
    mkdir "$2"
    find "$1" -mindepth 1 -maxdepth 1 ! -name media -exec cp -a -t "$2" {} +
    if [[ -d $1/media ]]; then cp -al "$1/media" "$2/"; fi
    chown --reference "$1" "$2"
    chmod --reference "$1" "$2"
}

begin_trial() {
    rm -rf "$trial.part"
    mkdir "$trial.part"
    echo "$1" >"$trial.part/previous"
    cp "${BASH_SOURCE[0]}" "$trial.part/install.sh"
    copy_state "$state" "$trial.part/state"
    sync
    mv -T "$trial.part" "$trial"
    sync
}

# Alarms of the trial may have reached the receiver, which would drop new ones with the same numbers as duplicates.
skip_used_numbers() {
    "$python" - "$1/journal.sqlite" "$2/journal.sqlite" <<'END'
import sqlite3, sys
from pathlib import Path

if all(Path(name).exists() for name in sys.argv[1:]):
    rejected, restored = (sqlite3.connect(name, isolation_level=None) for name in sys.argv[1:])
    used = rejected.execute("SELECT last_seq, camera FROM identity")
    restored.executemany("UPDATE identity SET last_seq = max(last_seq, ?) WHERE camera = ?", used)
    rejected.close()
    restored.close()
END
}

restore_state() {
    systemctl stop lotwatch.service
    if [[ ! -e $trial/rejected-state ]]; then
        skip_used_numbers "$state" "$trial/state" || say "alarm numbers of the trial may be used again"
        sync
        mv -T "$state" "$trial/rejected-state"
    fi
    if [[ -e $trial/state ]]; then
        discard "$state" # an empty one, if the board has booted in between
        mv -T "$trial/state" "$state"
    fi
    sync
}

# The state as it stands has the alarms raised during the trial, so the copy is used only if that state will not do.
go_back() {
    local previous
    previous=$(cat "$trial/previous")
    say "going back to $previous"
    systemctl stop lotwatch.service
    switch_to "$previous"
    if [[ ! -e $trial/rejected-state ]] && comes_up_healthy; then
        discard "$trial"
        return
    fi
    say "restoring the state from before the upgrade; the newer one is kept in $system/undone/rejected-state"
    restore_state
    discard "$system/undone"
    mv -T "$trial" "$system/undone"
    sync
    comes_up_healthy || say "$previous does not come up healthy either" >&2
}

# Whatever ends an upgrade early, the camera must be left watching.
end_upgrade() {
    if [[ -e $trial ]]; then go_back; else systemctl start lotwatch.service; fi
}

upgrade() {
    local previous=$1 name=$2 passed=false folder
    trap end_upgrade EXIT
    trap '' HUP PIPE # a dropped SSH session
    systemctl stop lotwatch.service
    if passes_check "$previous" >/dev/null 2>&1; then passed=true; fi
    begin_trial "$previous"
    switch_to "$name"
    # The service also runs without a picture or a broker, so being up does not show that it still reaches them.
    if $passed && ! passes_check "$name"; then fail "$name fails a check that $previous passes"; fi
    comes_up_healthy || fail "$name did not come up healthy"
    discard "$trial"
    trap - EXIT
    for folder in "$releases"/* "$cache"/*; do
        case ${folder##*/} in "$name" | "$previous") ;; *) discard "$folder" ;; esac
    done
}

install_wheel() {
    local wheel name previous
    [[ -f $1 && ${1##*/} =~ ^lotwatch-([0-9][0-9a-z.+]*)-.*\.whl$ ]] || refuse "$1: not a file named lotwatch-VERSION-*.whl"
    wheel=$(realpath -- "$1")
    name=${BASH_REMATCH[1]}-$(sha256sum <"$wheel" | cut -c 1-8)-$codename
    [[ $("$python" -m zipfile --list "$wheel" 2>&1) == *"$DEPLOY_IN_WHEEL/pins-$codename.txt"* ]] ||
        refuse "$1: damaged, or not a Lotwatch wheel for $codename"
    if [[ -e $trial ]]; then go_back; fi
    prepare_system
    build "$wheel" "$name"
    previous=$(running_release)
    if [[ ! -e $config ]]; then
        switch_to "$name"
        say "installed $name. Write $config (see $current/deploy/camera.toml), then run this again"
        return
    elif [[ -n $previous && $previous != "$name" ]]; then
        upgrade "$previous" "$name"
    else
        switch_to "$name"
        comes_up_healthy || fail "$name is installed, but did not come up healthy"
    fi
    say "$name is running"
}

[[ $# == 1 ]] || refuse "give a wheel, --restart, --check or --go-back"
codename=$(sed -n 's/^VERSION_CODENAME=//p' "$root/etc/os-release")
[[ $codename == bookworm || $codename == trixie ]] || refuse "this system is '$codename', not bookworm or trixie"
[[ $(dpkg --print-architecture) == arm64 ]] || refuse "this system is not arm64: use the 64-bit Raspberry Pi OS"
[[ -w $root/etc ]] || refuse "run this as root"
mkdir -p "$system"
exec 9>"$system/lock"
flock --nonblock 9 || fail "another install.sh is running"

case $1 in
--go-back) if [[ -e $trial ]]; then go_back; fi ;;
--restart) comes_up_healthy ;;
--check)
    trap 'systemctl --no-block start lotwatch.service' EXIT
    systemctl stop lotwatch.service
    passes_check "$(running_release)"
    ;;
*) install_wheel "$1" ;;
esac
