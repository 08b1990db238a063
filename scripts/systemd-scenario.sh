# shellcheck shell=sh disable=SC2154
# A site's life under a real systemd. check-systemd.sh sources this, and provides in_box, on_lan
# and use_built.

config=/etc/printproxy/printproxy.conf
controller=/var/lib/printproxy-controller
as_qqq_admin="QQQ_HOST=https://localhost:8631 QQQ_CA_FILE=/etc/printproxy/qqq-host.pem \
    QQQ_ADMIN_TOKEN_FILE=/var/lib/printproxy-qqq-host/admin.token"
tickets=0 jobs=0 s3_secret=s3-secret-$$-$(date +%s)

step() {
    printf '\n=== %s %s\n' "$(date +%T)" "$1"
}

install_sh() {
    in_box /root/source/install.sh "$@"
}

says() {
    wanted=$1
    shift
    "$@" >"$work/said" 2>&1 || true
    cat "$work/said"
    grep -q -- "$wanted" "$work/said" || fail "expected \"$wanted\" from: $*"
}

property() {
    in_box systemctl show --value --property "$1" printproxy
}

has_virtual_addresses() {
    [ "$(in_box ip -oneline -4 address show dev eth0 | grep -c /32)" = "$1" ]
}

has_restarted() {
    [ "$(property InvocationID)" != "$1" ] && [ "$(property ActiveState)" = active ]
}

is_on_paper_once() {
    [ "$(cat "$work/paper$1"/* | grep -ac "Ordine $tickets\.")" = 1 ]
}

reads_the_picture() {
    job=$(in_box printproxyctl jobs --json | python -c 'import json, sys
print(max(json.load(sys.stdin), key=lambda job: job["started_at"])["job_id"])')
    in_box printproxyctl show "$job" | grep "TOTALE"
}

# A ticket for each printer, with a line that only OCR can read.
print_all() {
    tickets=$((tickets + 1)) jobs=$((jobs + 3))
    for n in 1 2 3; do
        on_lan python - "192.0.2.3$n" "$tickets" >/dev/null <<'PYTHON' || fail "the till was refused"
import sys
from escpos.printer import Network
from PIL import Image, ImageDraw, ImageFont

picture = Image.new("1", (512, 70), 1)
ImageDraw.Draw(picture).text((10, 10), "TOTALE 42,50", font=ImageFont.load_default(40))
till = Network(sys.argv[1])
till.textln(f"Ordine {sys.argv[2]}.")
till.image(picture)
till.cut()
till.close()
PYTHON
        within 30 is_on_paper_once "$n"
    done
}

check_archive() {
    within 240 reads_the_picture
    within 240 in_box sh -c "[ \$(find $1 -name '*.pdf' | wc -l) = $jobs ]"
    in_box printproxyctl verify || fail "verify"
    in_box printproxyctl status || fail "status"
}

# Runs a command as a unit's own process would: as its user, and with its view of the files.
as_unit() {
    pid=$(in_box systemctl show --value --property MainPID "$1")
    shift
    [ "$pid" -gt 0 ] || fail "the unit has no process"
    in_box nsenter --target "$pid" --mount --setuid "$(in_box stat -c %u "/proc/$pid")" \
        --setgid "$(in_box stat -c %g "/proc/$pid")" "$@"
}

a_worker() {
    in_box systemctl list-units --plain --no-legend --state running 'printproxy-worker@*' |
        awk 'NR == 1 { print $1 }'
}

can_find() {
    as_unit "$1" sh -c "grep -rqsF -e '$2' /etc /run /srv /var/lib /var/log /proc/[0-9]*/environ \
        /proc/[0-9]*/root/run/credentials"
}

# Signs in, fetches the newest receipt's picture, the day's page and an export, and with an argument
# presses that button for the receipt.
use_console() {
    in_box python3 -c 'import re, sys, urllib.request as web
browser, home = web.build_opener(web.HTTPCookieProcessor()), "http://127.0.0.1:8910"
browser.open(sys.argv[1])
page = browser.open(home + "/?q=ordine").read().decode()
picture, receipt = re.search("<img src=.(/receipts/([^/]+)[^?]+)", page).groups()
assert browser.open(home + picture).read(4)[1:] == b"PNG"
assert b"Takings" in browser.open(home + "/day").read()
assert browser.open(home + "/export.zip?since=yesterday").read(2) == b"PK"
for button in sys.argv[2:]:
    page = browser.open(f"{home}/receipts/{receipt}").read().decode()
    token = re.search("name=.token. value=.([^\"]+)", page)[1]
    form = f"token={token}&id={receipt}&to=proxy-001&reason=trial&back=/".encode()
    said = re.search("id=.outcome.*", browser.open(f"{home}/do/{button}", form).read().decode())[0]
    assert "notice good" in said, said
' "$(in_box printproxyctl console --link)" "$@"
}

# The emulated printers have no SNMP, so this sends a write, which the gateway itself refuses.
gateway_answers_snmp() {
    on_lan python -c 'import socket
write = "302902010004067075626c6963a31c0201010201000201003011300f060b2b060102011903020103010500"
with socket.socket(type=socket.SOCK_DGRAM) as till:
    till.settimeout(5)
    till.connect(("192.0.2.31", 161))
    till.send(bytes.fromhex(write))
    assert b"\xa2" in till.recv(1500)
'
}

# The id makes it safe to send again. The Greek line goes as a picture, drawn in a worker.
prints_by_epos() {
    on_lan python - "$1" "$tickets" <<'PYTHON'
import ssl, sys, urllib.request

scheme, number = sys.argv[1:]
body = f"""<Envelope><Header><parameter><printjobid>T{number}</printjobid></parameter></Header>
<Body><epos-print><text>Ordine {number}.\nΣουβλάκι\n</text><cut/></epos-print></Body></Envelope>"""
tls = ssl.create_default_context()
tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
till = urllib.request.build_opener(
    urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=tls)
)
answer = till.open(f"{scheme}://192.0.2.31/cgi-bin/epos/service.cgi", body.encode(), 120).read()
assert b'success="true"' in answer, answer
PYTHON
}

# A ticket a second until that file exists. It lists those of which the till saw no failure.
print_until() {
    on_lan python - "$1" <<'PYTHON'
import contextlib, os, socket, sys, time

for number in range(3600):
    if os.path.exists(sys.argv[1]):
        break
    with contextlib.suppress(OSError), socket.create_connection(("192.0.2.31", 9100), 60) as till:
        till.sendall(f"\x1b@Comanda {number}.\n\x1dV\0".encode())
        print(f"Comanda {number}.", flush=True)
    time.sleep(1)
PYTHON
}

has_each_once() {
    cat "$work/paper1"/* | grep -ao 'Comanda [0-9]*\.' | diff "$1" -
}

install_built() {
    use_built "$1"
    name=$1
    shift
    in_box "/root/$name/install.sh" "$@"
}

addresses="--printers 192.0.2.21,192.0.2.22,192.0.2.23 --listen 192.0.2.31,192.0.2.32,192.0.2.33"

step "An address in use is refused, and nothing is left behind"
says "in use by the device" in_box env PIP_COMPILE=no /root/source/install.sh \
    --printers 192.0.2.21 --listen 192.0.2.50
[ -z "$(in_box sh -c 'find /opt /etc /var -name "printproxy*"; getent passwd printproxy')" ] ||
    fail "something was left behind"

step "A dry run changes nothing"
# shellcheck disable=SC2086
says "All checks passed" install_built next --dry-run $addresses
in_box rm -r /opt/printproxy
[ -z "$(in_box sh -c 'find /etc /var -name "printproxy*"; getent passwd printproxy')" ] ||
    fail "something was changed"

step "Install and print"
# shellcheck disable=SC2086
install_sh $addresses --names Cassa,Bar,Cucina || fail "install"
print_all
check_archive /var/lib/printproxy/jobs
says "the same answers" in_box printproxyctl site-check
within 20 gateway_answers_snmp

step "The sandbox is in force"
says "CapBnd:.0000000000000000" in_box grep -E '^(CapBnd|Seccomp):' "/proc/$(property MainPID)/status"
says "Permission denied" in_box runuser -u printproxy cat /etc/printproxy/integrity.key
for unit in printproxy printproxy-gateway; do
    in_box systemd-analyze security --threshold=15 "$unit" >"$work/said" || fail "exposure"
    tail -n 1 "$work/said"
done

step "A second run restarts nothing"
before=$(property InvocationID)
# shellcheck disable=SC2086
says "Nothing to do" install_sh $addresses
[ "$(property InvocationID)" = "$before" ] || fail "it was restarted"

step "The network manager drops the addresses"
in_box sh -ec 'ip address flush dev eth0; networkctl reconfigure eth0'
within 20 has_virtual_addresses 3
print_all

step "A crash, then a stuck event loop"
for signal in KILL STOP; do
    within 240 reads_the_picture
    before=$(property InvocationID)
    in_box systemctl kill --signal "$signal" --kill-who main printproxy
    within 120 has_restarted "$before"
    print_all
done
says "Watchdog timeout" in_box journalctl --quiet --unit printproxy --grep Watchdog

step "Back up, restore to other folders, and switch on logs and the firewall"
within 240 reads_the_picture
in_box systemctl stop printproxy
in_box sh -c "tar -C /var/lib -c printproxy | tar -C /srv -x --no-same-owner
    rm -r /var/lib/printproxy
    printf '%s\n' DATA_DIR=/srv/printproxy/jobs SPOOL_DIR=/srv/printproxy/spool \
        LOG_DIR=/var/log/printproxy ENABLE_FIREWALL=yes >>$config"
in_box printproxy-install || fail "applying the config"
print_all
check_archive /srv/printproxy/jobs
in_box nft list table ip printproxy || fail "no firewall table"
in_box test -s /var/log/printproxy/printproxy.log || fail "no log file"

step "The optional units run in their sandboxes"
in_box sh -ec "cd /etc/printproxy
    openssl req -x509 -newkey rsa:2048 -nodes -keyout controller.key -out controller.pem \
        -subj /CN=localhost -addext subjectAltName=DNS:localhost 2>/dev/null
    cp -p controller.key qqq-host.key
    cp -p controller.pem qqq-host.pem
    printf '%s\n' ENABLE_CONSOLE=yes REMOTE_PRINTERS=proxy-001 \
        ENABLE_EPOS=yes ENABLE_DISCOVERY=yes >>$config
    printproxy-install" || fail "enabling the console and the two servers"
within 60 in_box sh -ec "$as_qqq_admin printproxy-remote qqq-host-code Till >/root/code"
in_box sh -ec "cd /etc/printproxy
    printproxy-remote qqq-enroll https://localhost:8631 --transport legacy \
        --ca-file qqq-host.pem </root/code
    printproxy-remote control-add-agent shop --state $controller >shop.token
    chmod 600 shop.token
    printf '%s\n' CONTROL_ADDRESS=localhost:50051 CONTROL_CLIENT_ID=shop \
        CONTROL_TOKEN_FILE=/etc/printproxy/shop.token \
        CONTROL_CA_FILE=/etc/printproxy/controller.pem >>$config
    printf '%s\n' OFFSITE_URL=http://127.0.0.1:9/none OFFSITE_SITE=shop \
        OFFSITE_ACCESS_KEY=a OFFSITE_SECRET_KEY=$s3_secret >>$config
    printproxy-install" || fail "enabling the connector, the agent and the timer"
for unit in "$root"/root/source/systemd/*; do
    ! grep -qxF '[Install]' "$unit" || in_box systemctl --quiet is-active "${unit##*/}" ||
        fail "${unit##*/} is not running"
done
pdf=$(in_box find /srv/printproxy/jobs -name '*.pdf' -print -quit)
within 60 in_box sh -c "printproxy-remote control-printers --state $controller | grep proxy-001"
says "^OK" in_box printproxy-remote control-print shop "$pdf" --state "$controller"
within 60 in_box sh -c "$as_qqq_admin printproxy-remote qqq-host-approve proxy-001"
says SPOOLED in_box sh -c "$as_qqq_admin printproxy-remote qqq-host-submit proxy-001 $pdf --wait 90"
jobs=$((jobs + 2))
within 60 use_console
use_console reprint || fail "the console cannot reprint"
jobs=$((jobs + 1))
for scheme in http https; do
    tickets=$((tickets + 1)) jobs=$((jobs + 1))
    within 120 prints_by_epos "$scheme"
    within 30 is_on_paper_once 1
done
within 120 in_box sh -c "printproxyctl search Σουβλάκι | grep Σουβλάκι"
says "Serving 14 ports" in_box systemctl show --property StatusText printproxy-gateway
# There is no store on this LAN, so the copy gets as far as dialling it.
in_box systemctl start printproxy-replicate 2>/dev/null || true
says "127.0.0.1" in_box journalctl --quiet --unit printproxy-replicate --output cat

step "Each process has only its own secrets"
key=$(in_box cat /etc/printproxy/integrity.key) token=$(in_box cat /etc/printproxy/shop.token)
worker=$(a_worker) ledger=/srv/printproxy/jobs/192.0.2.21/manifest.jsonl
can_find printproxy "$key" || fail "the search finds no key even where there is one"
can_find printproxy-control-agent "$token" || fail "the search finds no token where there is one"
as_unit printproxy test -w "$ledger" || fail "the ledger is not where it is looked for"
in_box grep -qF "$s3_secret" /etc/printproxy/units/printproxy-replicate.conf || fail "no S3 secret"
for unit in "$worker" printproxy-console printproxy-network printproxy-gateway; do
    ! can_find "$unit" "$key" || fail "$unit can read the key"
    ! as_unit "$unit" test -w "$ledger" || fail "$unit can write the ledger"
done
for unit in "$worker" printproxy-console printproxy-network printproxy-gateway printproxy \
    printproxy-monitor; do
    ! can_find "$unit" "$s3_secret" || fail "$unit can read the S3 secret"
    ! can_find "$unit" "$token" || fail "$unit can read the controller's token"
done
! as_unit "$worker" test -r "$ledger" || fail "a worker can read the archive"
! as_unit printproxy-gateway test -r "$ledger" || fail "the gateway can read the archive"
says "^gateway$" as_unit printproxy-gateway ls /srv/printproxy/spool
[ "$(wc -l <"$work/said")" = 1 ] || fail "the gateway sees more of the spool than its own folder"
echo "A worker cannot open the key, and the console cannot read the S3 secret."
in_box sed -i /^OFFSITE_/d "$config"

step "Upgrade"
install_built next || fail "upgrade"
says "printproxy-90.0" in_box find /opt/printproxy/current/lib -name "printproxy-*"
print_all

step "An upgrade that does not come up is rolled back"
before=$(in_box readlink /opt/printproxy/current)
# The broken proxy restarts every second, and must not undo the stop of what is slower to go.
in_box sh -ec 'mkdir /run/systemd/system/printproxy-monitor.service.d
    printf "[Service]\nExecStopPost=/bin/sleep 5\n" >/run/systemd/system/printproxy-monitor.service.d/slow.conf'
says "tills print as before" install_built broken
grep -q "printproxy-bad.service did not come up" "$work/said" || fail "a unit that cannot load"
[ "$(in_box readlink /opt/printproxy/current)" = "$before" ] || fail "not the earlier release"
print_all

step "Reboot"
power_off
boot
within 60 has_virtual_addresses 3
within 60 in_box printproxyctl status
within 60 gateway_answers_snmp
print_all
check_archive /srv/printproxy/jobs

step "Uninstall"
says "Cucina: 192.0.2.23:9100" in_box printproxy-install --uninstall
has_virtual_addresses 0 || fail "addresses are left"
[ -z "$(in_box sh -c 'nft list tables; find /opt /etc/systemd /usr/local -name "printproxy*"')" ] ||
    fail "something is left"
in_box test -s /etc/printproxy/integrity.key -a -s /srv/printproxy/jobs/192.0.2.21/manifest.jsonl ||
    fail "the key or the archive is gone"

step "Restore a backup on a machine where the user id is someone else's"
in_box sh -ec "tar -C / -czf /root/backup.tar.gz etc/printproxy srv/printproxy
    rm -r /etc/printproxy /srv/printproxy
    uid=\$(id -u printproxy)
    userdel printproxy
    useradd --system --uid \$uid someone-else
    tar -C / -xzf /root/backup.tar.gz"
install_built next || fail "installing over a backup"
print_all
check_archive /srv/printproxy/jobs

step "Upgrade from the last release, while a till prints"
in_box sh -ec "printproxy-install --uninstall >/dev/null; rm -r /etc/printproxy /srv/printproxy"
# shellcheck disable=SC2086
install_built released $addresses --names Cassa,Bar,Cucina || fail "the last release"
print_all
print_until "$work/upgraded" >"$work/sent" &
till=$! children="$children $!"
install_built next || fail "upgrading the last release"
sleep 5
touch "$work/upgraded"
wait "$till"
within 30 has_each_once "$work/sent"
echo "Each of $(wc -l <"$work/sent") tickets printed once, in order."
print_all
within 240 in_box sh -c "printproxyctl search 'Ordine $((tickets - 1))' --printer Cucina | grep Ordine"
in_box printproxyctl verify || fail "verify"
in_box printproxyctl status || fail "status"

step "All passed under $(in_box systemctl --version | head -n 1)"
