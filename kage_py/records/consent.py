"""What a consent notice speaks of. A page with none of these words needs no browser to look for one."""

COOKIE_WORDS = (
    *("cookie", "ciastecz", "eväste", "çerez", "süti", "kakor", "slapuk", "kolačić", "piškot", "informasjonskaps"),
    *("galetes", "küpsis", "sīkdat", "куки", "кукі", "бисквитк", "колачић", "クッキー", "쿠키", "คุกกี้", "עוגיות"),
    "تعريف الارتباط",
)
DATA_WORDS = (
    *("personal data", "your privacy", "tracking technolog", "gdpr", "dsgvo", "rgpd", "données personnelles"),
    *("personenbezogen", "datos personales", "dati personali", "dados pessoais"),
)
