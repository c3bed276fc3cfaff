"""Which telnet options the server agrees to: no compression, and no character mode."""

import asyncio
from collections.abc import Callable
from typing import Any

from telnetlib3.slc import generate_slctab
from telnetlib3.stream_writer import Option, TelnetWriter
from telnetlib3.telopt import (
    CHARSET,
    DO,
    DONT,
    ECHO,
    EOR,
    GMCP,
    IAC,
    IP,
    MSSP,
    NAWS,
    TM,
    WILL,
    WONT,
)

_OFFERED = (EOR, GMCP, MSSP, CHARSET)
_UTF8 = "UTF-8"


class Negotiator(TelnetWriter):
    """Its `protocol` is the `TelnetConnection`.

    telnetlib3 would give each connection 60 objects for options that we do not use. A garbage
    collection scans them all, so they are shared or left out.
    """

    default_slc_tab = generate_slctab()
    slc_simulated = False
    hiding = False
    negotiated = 0
    """Bytes of negotiation, until the connection resets the count."""
    speaks_telnet = False

    def offer(self) -> None:
        self.set_ext_callback(NAWS, self.protocol.resized)
        self.set_ext_offer_callback(CHARSET, lambda: [_UTF8])
        self.set_ext_send_callback(CHARSET, _utf8_among)
        self.iac(DO, NAWS)
        for option in _OFFERED:
            self.iac(WILL, option)

    def set_iac_callback(self, cmd: bytes, func: Callable[..., Any]) -> None:
        super().set_iac_callback(cmd, func if cmd == IP else _ignore)

    def set_ext_callback(self, cmd: bytes, func: Callable[..., Any]) -> None:
        super().set_ext_callback(cmd, func if cmd == NAWS else _ignore)

    def set_slc_callback(self, slc_byte: bytes, func: Callable[..., Any]) -> None:
        """The line editor reads the special characters."""

    def break_cycles(self) -> None:
        self.close()
        # Each of the three refers back to this writer.
        self.pending_option = self.local_option = self.remote_option = Option("closed", self.log)

    def handle_do(self, opt: bytes) -> bool:
        self.speaks_telnet = True
        if opt == ECHO:  # It may answer an offer that has since been withdrawn.
            return self.hiding
        if opt not in _OFFERED:
            self.iac(WONT, opt)
            return False
        if not self.pending_option.enabled(WILL + opt):
            self.iac(WILL, opt)
        if opt == CHARSET:  # telnetlib3 notes the agreement only after this call.
            asyncio.get_running_loop().call_soon(self.request_charset)
        self.protocol.agreed(opt)
        return True

    def handle_will(self, opt: bytes) -> None:
        if opt == NAWS:
            self.speaks_telnet = self.remote_option[NAWS] = True
        elif opt == TM:
            self.protocol.confirm(1)
        elif opt == CHARSET:
            if not self.remote_option.enabled(CHARSET):
                self.remote_option[CHARSET] = True
                self.send_iac(IAC + DO + CHARSET)
        else:
            self.send_iac(IAC + DONT + opt)

    def handle_wont(self, opt: bytes) -> None:
        # Any answer to TIMING-MARK, even WONT, shows that the client got our earlier output.
        if opt == TM:
            self.protocol.confirm(1)
        else:
            super().handle_wont(opt)

    def handle_ip(self, _byte: bytes) -> None:
        self.protocol.input.on_interrupt()

    def feed_byte(self, byte: bytes) -> bool:
        self.negotiated += 1
        return super().feed_byte(byte)


def _ignore(*received: object) -> None:
    pass


def _utf8_among(charsets: list[str]) -> str | None:
    return next((name for name in charsets if name.upper() == _UTF8), None)
