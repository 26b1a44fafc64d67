"""Mail in plain text, over TLS that is verified."""

import smtplib
import ssl
from contextlib import closing, suppress
from email.message import EmailMessage
from email.utils import formatdate, make_msgid
from pathlib import Path

from dqreport.errors import DqError
from dqreport.notify.digest import Digest, Message
from dqreport.project.sending import EmailSettings, reveal
from dqreport.project.values import expand
from dqreport.records.markdown import one_line

_PORTS = {"starttls": 587, "tls": 465, "none": 25}


def send_mail(settings: EmailSettings, root: Path, digest: Digest, message: Message | None) -> str | None:
    """Returns a complaint if the server took the mail for some recipients only."""
    mail = EmailMessage()
    mail["Subject"] = one_line(digest.headline, 200)
    mail["From"] = expand(settings.sender)
    mail["To"] = ", ".join(map(expand, settings.to))
    mail["Date"] = formatdate(usegmt=True)
    mail["Message-ID"] = make_msgid(domain="dqreport.invalid")
    mail["Auto-Submitted"] = "auto-generated"
    mail.set_content(str(message or digest.text()), cte="quoted-printable")
    try:
        refused = _deliver(settings, root, mail)
    except ssl.SSLCertVerificationError as error:
        why = f"the mail server's certificate is not trusted ({error.verify_message}); see `ca_file`"
        raise DqError(why) from None
    except smtplib.SMTPAuthenticationError as error:
        raise DqError(f"the mail server refused the login ({error.smtp_code})") from None
    except OSError as error:
        raise DqError(f"the mail was not taken ({type(error).__name__}: {one_line(error, 200)})") from None
    return f"the mail server refused {', '.join(refused)}" if refused else None


def _deliver(settings: EmailSettings, root: Path, mail: EmailMessage) -> list[str]:
    # Without a context, smtplib accepts any certificate.
    context = ssl.create_default_context(cafile=root / settings.ca_file if settings.ca_file else None)
    host, port = expand(settings.host), settings.port or _PORTS[settings.security]
    login = (expand(settings.username), reveal(settings.password)) if settings.username and settings.password else None
    tls = settings.security == "tls"
    server = smtplib.SMTP_SSL(host, port, timeout=30, context=context) if tls else smtplib.SMTP(host, port, timeout=30)
    with closing(server):
        if settings.security == "starttls":
            server.starttls(context=context)
        if login:
            server.login(*login)
        refused = server.send_message(mail)
        # The mail is delivered by now, and a failed goodbye must not have it sent again.
        with suppress(OSError):
            server.quit()
    return list(refused)
