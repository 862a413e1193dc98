"""Wi-Fi settings, as NetworkManager and the kernel take them."""

import hashlib
import os
import re
import uuid

from lotwatch_hw.errors import InputError


def country_code(country: str | None) -> str:
    if not country or not re.fullmatch(r"[A-Za-z]{2}", country):
        raise InputError("--wifi needs --country, the two letters of ISO 3166 such as GB: the radio is off without it")
    if country.upper() == "UK":
        raise InputError("--country: the United Kingdom's code is GB")
    return country.upper()


def wifi_keyfile(ssid: str, password: str, hidden: bool) -> bytes:
    """The name goes in as byte values and the password as the key made from it, so neither can be read as syntax."""
    name = os.fsencode(ssid)
    if not 1 <= len(name) <= 32:
        raise InputError(f"--wifi: a network's name has 1 to 32 bytes, not {len(name)}")
    lines = [
        "[connection]",
        "id=lotwatch",
        f"uuid={uuid.uuid4()}",
        "type=wifi",
        "autoconnect-retries=0",  # for ever
        "auth-retries=0",
        "[wifi]",
        f"ssid={''.join(f'{byte};' for byte in name)}",
        f"hidden={str(hidden).lower()}",
        "powersave=2",  # off: it delays alarms and drops links
        *(["[wifi-security]", "key-mgmt=wpa-psk", f"psk={_key(name, password)}"] if password else []),
        "[ipv4]",
        "method=auto",
        "[ipv6]",
        "method=auto",
    ]
    return "".join(f"{line}\n" for line in lines).encode()


def _key(name: bytes, password: str) -> str:
    if re.fullmatch(r"[0-9A-Fa-f]{64}", password):
        return password
    phrase = os.fsencode(password)
    if not 8 <= len(phrase) <= 63:
        raise InputError("the Wi-Fi password must have 8 to 63 characters, or be 64 hexadecimal digits")
    return hashlib.pbkdf2_hmac("sha1", phrase, name, 4096, 32).hex()  # IEEE 802.11i
