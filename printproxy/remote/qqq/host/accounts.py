"""Who may call: admins by token, users by password and session."""

import hashlib
import hmac
import json
import secrets
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from sqlite3 import Connection, Row

from printproxy.remote.qqq.host.tables import one
from printproxy.remote.qqq.wire.administration import Role, UserRequest
from printproxy.remote.qqq.wire.conventions import RefusedError
from printproxy.system.clock import stamp
from printproxy.system.errors import ConfigError

DEFAULT_TENANT = "default"
# Counted from the last renewal. A connector keeps no password, and shops close for a season.
SESSION_LIFE = timedelta(days=365)
SCRYPT_COST = "16384,8,5"  # N, r and p: 16 MiB and a fifth of a second


@dataclass(frozen=True)
class Principal:
    tenant: str
    role: Role
    name: str = ""  # empty for the holder of an admin token
    facilities: tuple[str, ...] = ()

    def sees(self, owned: Row) -> bool:
        """Whether a code or a device is within reach."""
        reached = not self.facilities or owned["facility"] in self.facilities
        return reached and owned["tenant"] == self.tenant

    def require(self, role: Role) -> "Principal":
        if self.role not in (role, Role.ADMIN):
            raise RefusedError(403, f"this needs the role {role}, and the user has {self.role}")
        return self


def new_secret() -> str:
    return secrets.token_urlsafe(32)


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def read_admin_tokens(path: Path) -> dict[str, str]:
    """The tenant of each token. A line is `TOKEN` or `TENANT TOKEN`."""
    tenants: dict[str, str] = {}
    lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    for number, line in enumerate(lines, 1):
        if not (words := line.split()) or words[0].startswith("#"):
            continue
        tenant, token = [DEFAULT_TENANT, *words][-2:]
        if len(words) > 2 or len(tenant) > 200 or not (token.isascii() and token.isprintable()):
            raise ConfigError(f"{path}, line {number}: write TOKEN or TENANT TOKEN, in ASCII")
        if tenants.setdefault(token, tenant) != tenant:
            raise ConfigError(f"{path}, line {number}: two tenants cannot share a token")
    if not tenants:
        raise ConfigError(f"{path} holds no token")
    return tenants


def hash_password(password: str, like: str | None = None) -> str:
    """Slow on purpose. `like` is an earlier result whose cost and salt are used again."""
    cost, salt = like.split("$")[1:3] if like else (SCRYPT_COST, secrets.token_hex(16))
    n, r, p = map(int, cost.split(","))
    key = hashlib.scrypt(password.encode(), salt=salt.encode(), n=n, r=r, p=p)
    return f"scrypt${cost}${salt}${key.hex()}"


def password_matches(password: str, stored: str | None) -> bool:
    """Takes as long for a user who does not exist."""
    return hmac.compare_digest(hash_password(password, stored), stored or "")


def password_hash_of(db: Connection, name: str) -> str | None:
    row = one(db, "SELECT password_hash FROM users WHERE name = ?", name)
    return row[0] if row else None


def put_user(db: Connection, tenant: str, user: UserRequest, password_hash: str) -> None:
    """Add or replace a user. A replaced one is signed out everywhere."""
    if one(db, "SELECT 1 FROM users WHERE name = ? AND tenant != ?", user.name, tenant):
        raise RefusedError(409, "that user name is taken")
    db.execute("DELETE FROM sessions WHERE user = ?", (user.name,))
    db.execute(
        "REPLACE INTO users VALUES (?, ?, ?, ?, ?)",
        (user.name, tenant, user.role, json.dumps(user.facilities), password_hash),
    )


def remove_user(db: Connection, tenant: str, name: str) -> None:
    if not db.execute("DELETE FROM users WHERE name = ? AND tenant = ?", (name, tenant)).rowcount:
        raise RefusedError(404, "there is no such user")
    db.execute("DELETE FROM sessions WHERE user = ?", (name,))


def open_session(db: Connection, name: str, checked_hash: str | None) -> str:
    if password_hash_of(db, name) != checked_hash:
        raise RefusedError(401, "the password has just been changed")
    token = new_secret()
    db.execute("INSERT INTO sessions VALUES (?, ?, ?)", (digest(token), name, _session_end()))
    return token


def renew_session(db: Connection, token: str) -> None:
    session_user(db, token)
    db.execute(
        "UPDATE sessions SET expires_at = ? WHERE token_hash = ?", (_session_end(), digest(token))
    )


def close_session(db: Connection, token: str) -> None:
    db.execute("DELETE FROM sessions WHERE token_hash = ?", (digest(token),))


def session_user(db: Connection, token: str) -> Principal:
    user = one(
        db,
        "SELECT users.* FROM sessions JOIN users ON name = user"
        " WHERE token_hash = ? AND expires_at > ?",
        *(digest(token), stamp()),
    )
    if not user:
        raise RefusedError(401, "there is no valid session: sign in")
    facilities = tuple(json.loads(user["facilities"]))
    return Principal(user["tenant"], Role(user["role"]), user["name"], facilities)


def forget_expired(db: Connection) -> None:
    for table in ("sessions", "codes"):
        db.execute(f"DELETE FROM {table} WHERE expires_at < ?", (stamp(),))


def _session_end() -> str:
    return stamp(datetime.now(UTC) + SESSION_LIFE)
