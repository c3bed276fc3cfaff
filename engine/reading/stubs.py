"""Detecting stubs: bot walls, logins, soft 404s and empty shells. Runs in a worker process.

No single word decides. A stub has little prose of its own, and also one of these: markup that only
a stub needs, a headline that is just a notice, or a "plea" such as "verify you are human".
"""

import re
from typing import NamedTuple

from toolrooms.engine.reading.outline import (
    Outline,
    has_challenge,
    outline_html,
    outline_text,
    size,
)

# Amounts of writing, in letters.
BARE = 12
LINE = 160
NOTICE = 450
ESSAY = 1200
APPLICATION = 50_000
"""With this many characters of inline script, a page counts as a JavaScript application."""


class _Wording(NamedTuple):
    headline: re.Pattern[str]
    """Must be the whole of a heading, or of one part of the title."""
    plea: re.Pattern[str]
    """What such a page says to its visitor."""


def _wording(headlines: str, pleas: str) -> _Wording:
    excuse = r"(?:(?:wh?oo+ps|ups|sorry|uh oh|error|http|we re sorry) )*"
    return _Wording(re.compile(f"{excuse}(?:{headlines})"), re.compile(rf"\b(?:{pleas})"))


_PAGE = r"(?:page|article|story|content|file|document|post|product|item|video|url|resource)"
_GONE = (
    r"(?:not|(?:can|could|does|did|is|was) ?n(?:o| )?t|cannot|no longer) (?:be |seem to )?"
    r"(?:found|exists?|available|here|located)"
)
_GONE_ABROAD = (
    r"seite (?:wurde |konnte )?(?:leider )?nicht gefunden|page (?:introuvable|non trouvée)"
    r"|p[áa]gina (?:no|não) encontrada|pagina (?:non trovata|niet gevonden)|страница не найдена"
    r"|nie znaleziono strony|sayfa bulunamadı|ページが見つかりません\w*"
    r"|页面不存在|页面未找到|找不到页面|페이지를 찾을 수 없습니다"
)
_FORWARDING = (
    r"(?:you|your browser)(?: (?:are|re|is|will|ll|should|about|going|to|be|being|now|not|\w+ly"
    r"|soon)){1,6} (?:(?:redirected|forwarded)\b|(?:taken|sent|transferred) to (?:\w+ ){0,3}"
    r"(?:page|site|website))|(?:redirect|forward)(?:ing)? you\b|redirecting (?:to|in)\b"
    r"|(?:page|document|site) (?:has moved|will (?:\w+ )?redirect)"
    r"|(?:wait|hold on|stand by|hang (?:on|tight)|(?:one|a) (?:moment|second))(?: \w+){0,4} "
    r"(?:while|as|whilst|until) (?:we|you|your|the (?:site|page|website|connection))(?: \w+){0,5} "
    r"(?:connect|load|redirect|transfer|verif|check|establish|prepar|secur|direct|tak)"
    r"|(?:connecting|transferring|taking) you to|you(?: a?re)? being (?:connected|transferred)"
    r"|sie werden (?:\w+ ){0,8}weitergeleitet"
    r"|vous (?:allez être|serez) redirig|ser[áa]s? redir(?:igid|ecionad)"
)
_WORDINGS = {
    "wall": _wording(
        r"just a (?:moment|second)|one (?:more step|moment(?: please)?)|attention required"
        r"|please wait|access (?:to this \w+ (?:has been|is) )?(?:denied|blocked|restricted)"
        r"|(?:40[13] )?(?:forbidden|unauthorized)|(?:429 )?too many requests|code 10\d\d"
        r"|(?:the )?request (?:rejected|blocked|unsuccessful|could not be satisfied)"
        r"|you(?: have| ve) been blocked|pardon our interruption|are you (?:a )?(?:robot|human|bot)"
        r"|(?:\w+ )?(?:security|browser|bot|robot|human) (?:check(?:point)?|verification|challenge)"
        r"|verification required|(?:please )?verify(?:ing)? (?:that )?you(?: a?re|r) .{1,20}"
        r"|checking your browser.{0,60}|making sure you re not a bot|robot or human|captcha"
        r"|ddos guard|client challenge|einen moment|un (?:instant|momento)|zugriff verweigert"
        r"|accès refusé|acceso denegado|доступ (?:запрещен|ограничен)|вы не робот"
        r"|安全验证|访问验证",
        r"(?:verify|verifying|confirm|prove|sure|know|check) (?:that )?you(?: a)? ?re "
        r"(?:not )?(?:a )?(?:human|robot|bot|real person)|are you a (?:robot|human|bot)\b"
        r"|checking (?:your browser|if the site connection)|verifying your (?:browser|connection)"
        r"|(?:unusual|suspicious|automated|too many) (?:traffic|activity|requests|queries) "
        r"(?:\w+ )?from your|you (?:appear|seem) to be a (?:ro)?bot"
        r"|(?:you(?: have| ve| are)|your (?:ip|ip address|request|access) (?:has|was|is)) "
        r"(?:been |being )?(?:temporarily )?(?:blocked|banned|denied|rate limited|flagged)"
        r"|you do ?n(?:o| )t have (?:the )?permission to access|requested url was rejected"
        r"|think (?:that )?you (?:were|are|re) a (?:ro)?bot|press (?:and )?hold"
        r"|(?:complete|solve) the (?:security check|captcha|challenge|puzzle)"
        r"|(?:ray|incident|support|reference) id\b|your request is being verified",
    ),
    "login": _wording(
        r"(?:please )?(?:sign|log) ?in(?: required| to .{1,40})?|before you continue"
        r"(?: to .{1,30})?|subscribe to (?:read|continue).{0,20}",
        r"(?:sign ?in|log ?in|subscribe|register) to (?:continue|keep reading|read|view|see)"
        r"|you (?:must|need to) (?:be )?(?:log|sign)(?:ged|ed)? ?in|we use cookies and data to",
    ),
    "soft_404": _wording(
        rf"(?:404 |410 )?(?:error )?(?:(?:(?:the|this|that) )?(?:requested )?{_PAGE} "
        rf"(?:you .{{1,30}} )?(?:is |was )?)?{_GONE}(?: anymore)?(?: error)?(?: 404)?"
        rf"|(?:err\w+ |fehler |ошибка )?404(?: error| page)?(?: {_GONE_ABROAD})?"
        r"|410 gone|nothing (?:found|here)"
        rf"|we (?:can|could) ?n?(?:o| )t find .{{1,40}}|{_PAGE} (?:unavailable|missing|removed)"
        rf"|(?:404 )?(?:{_GONE_ABROAD})",
        rf"(?:{_PAGE} (?:that )?you(?: \w+){{1,6}}|(?:this|that|requested) {_PAGE}(?: \w+){{0,4}}) "
        rf"(?:{_GONE}|(?:has|have|was) (?:been )?(?:re)?moved)"
        rf"|(?:we|sorry)(?: \w+){{0,2}} (?:(?:can|could) ?n?(?:o| )t|unable to) (?:seem to )?"
        rf"(?:find|locate) (?:(?:the|that|this) {_PAGE}|what you)|nothing was found at this",
    ),
    "error_page": _wording(
        r"error|something went wrong|an (?:unexpected )?error (?:has )?occurred"
        r"|(?:5\d\d )?(?:(?:internal )?server error|bad gateway|gateway time ?out"
        r"|service (?:temporarily )?unavailable)|(?:site )?(?:under|down for) maintenance"
        r"|(?:this )?account (?:has been )?suspended|error establishing a database connection",
        r"something went wrong|(?:please )?try again (?:later|in a)|server encountered an"
        r"|(?:site|server|service) is (?:currently|temporarily) (?:unavailable|unable|down)",
    ),
    "shell": _wording(
        r"loading|(?:redirecting|forwarding)(?: you)?(?: to .{1,80})?(?: please wait)?"
        r"|you are being|javascript (?:is )?(?:required|disabled|not available)",
        rf"{_FORWARDING}"
        r"|(?:please|you need to|you must) (?:enable|turn on|activate) (?:javascript|js)\b"
        r"|(?:enable|turn on) javascript (?:and cookies )?to (?:continue|run|use)"
        r"|(?:site|app|application|page) (?:requires|needs) javascript"
        r"|javascript is (?:disabled|required|not available)|without javascript enabled",
    ),
}
# Headlines that a poem or a dictionary entry might have.
_INNOCENT = re.compile(
    r"(?:just a|one|please|un|einen|attention|are you|before you|not here|nothing here) ?.*"
    r"|forbidden|unauthorized|captcha|error|loading|something went wrong"
    r"|security \w+|(?:sign|log).*"
)
# Pleas that a manual or a receipt might have: they count only under a notice.
_EVERYDAY = re.compile(r"press (?:and )?hold|(?:support|reference) id|the (?:challenge|puzzle)")
# A page that defines a notice is about it. One that merely explains may be the notice itself.
_DEFINES = re.compile(
    r"\b(?:(?:status|response) code|indicates|refers to|rfc \d+|(?:a|an|404) (?:\w+ ){0,2}means"
    r"|is (?:a|an|the) (?:\w+ ){0,3}(?:code|error|response|test|status|message))\b"
)
_EXPLAINS = re.compile(r"\b(?:means|how to|for example|happens when|occurs when|when a)\b")
_QUOTATION = re.compile(r'"[^"]{1,300}"|“[^”]{1,300}”|«[^»]{1,300}»')
_TITLE_PARTS = re.compile(r"\s[-–—|·•»/]+\s|[|]|::")


def judge_html(html: str, extracted: str, paragraphs: int) -> str:
    """The kind of stub that this is, or "" for a page. It has at least `paragraphs` of prose."""
    if paragraphs >= 2 * ESSAY or (paragraphs >= ESSAY and not has_challenge(html)):
        return ""  # Too much prose for any rule below, and an outline is slow to make.
    page = outline_html(html)
    if page.challenge and page.paragraphs < 2 * ESSAY:
        return "captcha" if page.captcha else "wall"
    # A page may carry its text where only scripts, or only those without them, would see it.
    offstage = max(page.unseen, size(extracted) - page.visible) > 2 * NOTICE
    worded = _by_wording(page)
    terse = page.prose < (NOTICE if page.noindex or not page.paragraphs else 0)
    if page.captcha and (worded == "wall" or (terse and page.visible < ESSAY)):
        return "captcha"
    if page.marked_missing and page.paragraphs < ESSAY:
        return "soft_404"
    stub = worded or _by_emptiness(page)
    return "" if offstage and stub in ("shell", "login") else stub


def judge_text(title: str, text: str) -> str:
    return _by_wording(outline_text(title, text)) if len(text) < 100_000 else ""


def _by_wording(page: Outline) -> str:
    if page.paragraphs >= ESSAY:
        return ""
    said = _plain(_QUOTATION.sub(" ", page.message[:900]))
    titled = [_plain(part) for part in _TITLE_PARTS.split(page.title[:300])]
    headed = [_plain(heading[:300]) for heading in page.headings[:2]]
    alone = [said] if page.visible < LINE else []
    machinery = page.captcha or (page.noindex and (page.scripts or page.refresh))
    if _DEFINES.search(said) and not page.captcha:
        return ""
    explains = bool(_EXPLAINS.search(said)) and not machinery
    for kind, wording in _WORDINGS.items():
        notices = list(filter(wording.headline.fullmatch, titled + headed + alone))
        pleads = bool(wording.plea.search(said))
        if kind == "login" and page.password and set(notices) & set(titled):
            return kind
        if notices and pleads and not (explains and page.prose > NOTICE):
            return kind
        if explains:
            continue
        innocent = all(map(_INNOCENT.fullmatch, notices)) and not machinery
        if notices and page.prose < (LINE / 2 if innocent else NOTICE):
            return kind
        if wording.plea.search(_EVERYDAY.sub("", said)) and _pleads_alone(page, kind, machinery):
            return kind
    return ""


def _pleads_alone(page: Outline, kind: str, machinery: bool) -> bool:
    """Whether a plea under an ordinary headline is all that the page has to say."""
    if kind == "shell" and page.refresh:
        return page.prose < NOTICE
    if kind in ("login", "shell", "error_page"):  # Widgets on real pages say these too.
        return page.prose < LINE and (kind != "login" or page.password or machinery)
    return page.prose < (ESSAY if machinery else NOTICE) and (machinery or page.paragraphs < 300)


def _by_emptiness(page: Outline) -> str:
    if page.visible < BARE and page.guard_script:
        return "wall"
    if page.prose < LINE and _WORDINGS["wall"].plea.search(_plain(page.noscript[:2000])):
        return "wall"
    if page.refresh and page.visible < LINE / 2 and not page.media:
        return "shell"
    if not page.scripts:
        return ""
    if page.script_chars > APPLICATION and page.prose < BARE and page.linked < LINE:
        return "shell"
    asks = "javascript" in page.noscript.lower()
    if page.empty_mount and page.prose < (LINE if asks else 2 * BARE):
        return "shell" if page.linked < NOTICE else ""
    return "shell" if page.visible < (BARE if asks else 1) and (asks or not page.media) else ""


def _plain(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.lower()))
