"""Email over SMTP, as text and HTML. The messages about one cause form one thread."""

import smtplib
import ssl
from contextlib import closing, suppress
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import format_datetime
from hashlib import sha256
from html import escape

from limno.notify.attempt import TIMEOUT_SECONDS, Attempt, Undelivered, cut
from limno.spec.destinations import NO_MAIL_SERVER


def send(attempt: Attempt) -> None:
    smtp = attempt.smtp
    if not smtp.host:
        raise Undelivered(NO_MAIL_SERVER)
    try:
        with closing(
            smtplib.SMTP_SSL(smtp.host, smtp.port, timeout=TIMEOUT_SECONDS, context=ssl.create_default_context())
            if smtp.encryption == "tls"
            else smtplib.SMTP(smtp.host, smtp.port, timeout=TIMEOUT_SECONDS)
        ) as server:
            if smtp.encryption == "starttls":
                server.starttls(context=ssl.create_default_context())
            if smtp.username:
                server.login(smtp.username, smtp.password)
            server.send_message(_mail(attempt), to_addrs=attempt.destination.addresses)
            with suppress(OSError):  # it has been accepted
                server.quit()
    except smtplib.SMTPRecipientsRefused as error:
        raise _refusal(attempt, *next(iter(error.recipients.values()))) from None
    except smtplib.SMTPDataError as error:
        raise _refusal(attempt, error.smtp_code, error.smtp_error) from None
    except (OSError, ValueError) as error:  # the fault is the server's or the settings', so the message waits
        reason = attempt.quote(str(error)).rstrip(".")
        raise Undelivered(f"The mail server {smtp.host}:{smtp.port} failed: {reason}. Check [smtp].") from None


def _refusal(attempt: Attempt, code: int, answer: bytes | str) -> Undelivered:
    text = answer.decode(errors="replace") if isinstance(answer, bytes) else answer
    return Undelivered(f"The mail server answered {code}: {attempt.quote(text)}", is_final=code >= 500)


def _mail(attempt: Attempt) -> EmailMessage:
    message, mail = attempt.message, EmailMessage(SMTP.clone(cte_type="7bit"))
    mail["From"], mail["To"] = attempt.smtp.sender, ", ".join(attempt.destination.addresses)
    mail["Subject"] = cut(attempt.title, 250).replace("=?", "= ?")  # "=?" would start an encoded word
    mail["Date"] = format_datetime(message.at)
    mail["Message-ID"] = f"<{attempt.id}@limno>"
    mail["References"] = f"<{sha256(message.key.encode()).hexdigest()[:32]}@limno>"
    mail["Auto-Submitted"] = "auto-generated"
    mail.set_content("\n\n".join(filter(None, (message.text, attempt.fact_lines, attempt.url))))
    mail.add_alternative(_html(attempt), subtype="html")
    return mail


def _html(attempt: Attempt) -> str:
    message = attempt.message
    body = message.html or "".join(f"<p>{escape(line)}</p>\n" for line in message.text.splitlines())
    facts = "".join(
        f'<tr><th align="left" style="padding-right:1em">{escape(name)}</th><td>{escape(value)}</td></tr>\n'
        for name, value in message.facts.items()
    )
    return (
        f'<div style="font-family:sans-serif">\n<h3>{escape(attempt.title)}</h3>\n{body}\n<table>\n{facts}</table>\n'
        f'<p><a href="{escape(attempt.url)}">Open in Limno</a></p>\n</div>'
    )
