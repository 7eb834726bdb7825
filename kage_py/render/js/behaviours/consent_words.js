// Decides whether a text asks for consent to cookies. A bakery mentions cookies too, so one sign is never enough.

const any = (...patterns) => new RegExp(patterns.map((pattern) => pattern.source ?? pattern).join("|"), "iu");

const KINDS = /essential|necessary|functional|analytics?|analytical|statistical|advertising|marketing|tracking|optional|session|technical|third.party/.source;
const USES_IN_ENGLISH = String.raw`\b(?:(?:we|site)(?: \w+){0,3} (?:use|set|store|place|need|require)s?|uses|using|use of) (?:(?:some|only|our|its|own|strictly|and|${KINDS}),? )*\W?cookies`;
const USES = any(
  /verwend|[bn]en[ou]tz|nutz(?:en|t)(?! sie)|utili[sz]|\bus(?:a|amos|iamo|o)\b|servir|gebruik|använd|bru[gk]er|używa|korzyst|[uo]žív|koristi|uporablj/,
  /käyt|kasut|naudoja|izmanto|haszn|kullan|folos|përdor|[иi][сз]пол[ьз]|користи|використ|χρησιμοποι|يستخدم|نستخدم|משתמש|sử dụng|menggunakan/,
).source;
const TERM = any(
  `(?:${KINDS}) cookies`,
  /cookies?[\W_]?(?:polic|settings|preferences|notice|statement|consent|richtlinie|einstellung|beleid)|(?:política|politique) de cookies/,
  /cookies (?:and|or) (?:similar|other) tech|manage (?:cookies|preferences|options)/,
);
const THE_WEB = any(
  /\b(?:web|site|sitio|sito\b|situs|brows|navigat|navega)|seite|stránk|stranic|witryn|serwis|sivust|nettst|svetain|vietn|lehek|oldal|faqe/,
  /сайт|сајт|ιστό|网站|網站|サイト|사이트|الموقع|אתר|เว็บ/,
  /anal[yií]|statisti|advertis|\bads\b|werb|publici|personali[sz]|exp[eé]ri[eê]n|esperienz|improve|traffic|tracking|third.part|partners/,
  /consent|einwillig|privac|datenschutz/,
);
const DECIDES = any(
  /\b(?:accept(?:er|eren|eer|era|ar|ați)?|agree|allow|reject|decline|deny|refuser?)\b|^(?:i )?consent$/,
  /akzept|zustimm|ablehn|einverstanden|erlaub|acept|rechaz|accett|rifiut|aceit|akkoord|weiger|godk|godta|ak[cs]ept|zgadzam|s[oú]u?hlas/,
  /p[řr]ij[ma]|prihva|hyväksy|nõustu|priim|pieņem|kabul|elfogad|при[нй][яин]|прием|соглас|αποδ[οέ]χ|đồng ý|setuju|同意|接受|拒否|동의|수락|قبل|وافق/,
);
const DECIDES_ON_ALL = /(?:accept|allow|reject|decline|deny) (?:all$|(?:\w+ )?cookies$)|(?:necessary|essentials?) only$|^only (?:necessary|essential)/i;
const LINK_DECIDES = /^(?:i |yes,? )?(?:accept|agree|allow|reject|decline)(?: all)?(?: cookies)?\W*$/i;
const ACKNOWLEDGES = /^ok(?:ay)?\b|^ок|got it|underst|fine|verstanden|compris|entendi|capito|rozumi|хорошо|понятно|知道了/i;
const LINK_ACKNOWLEDGES = /^(?:ok|got it)\W*$/i;
const CLOSES = /^[^\p{L}\d]*$|^x$|close|dismiss|continue|thanks|schlie|fermer|cerrar|chiudi|sluit|закры|閉じる|关闭|닫기/iu;
const NAMED = /(?:cookie|consent|gdpr|privacy)s?[\W_]*(?:banner|bar|notice|consent|popup|modal|dialog|overlay|warning|message|notification|wall)/i;
const NAMED_SURELY = /cookies?[\W_]*(?:consent|law)|(?:consent|gdpr)[\W_]*(?:banner|bar|notice|manager|message)/i;

let cookies, topic, statement;

// Matches "we use cookies", with little between the verb and its object.
function statementPattern() {
  const [word, gap] = [String.raw`(?:${cookies.source})[\p{L}-]{0,12}`, String.raw`\p{L}{0,12} (?:[^\s.!?]+ ){0,2}\W?`];
  const unspaced = String.raw`${word}\s?(?:[(（][^)）]{1,12}[)）])?\s?[を를の]?\s?(?:使用|利用|사용)|(?:使用了?|ใช้)\s?${word}`;
  return any(USES_IN_ENGLISH, `(?:${USES})${gap}${word}`, `${word}${gap}(?:${USES})`, "cookies are (?:used|set)", unspaced);
}

kage.consentWords = {
  // The crawler supplies these words, since it also uses them to decide which pages need the browser.
  learn({ cookieWords, dataWords }) {
    cookies = any(...cookieWords);
    topic = any(...cookieWords, ...dataWords);
  },

  isTopic: (text) => topic.test(text),
  isName: (name) => NAMED.test(name),
  isSureName: (name) => NAMED_SURELY.test(name),

  // `buttons` and `links` are labels. `name` is what the markup calls the box.
  ask({ text, buttons, links, name }) {
    const offers = (onButton, onLink) => buttons.some((label) => onButton.test(label)) || links.some((label) => onLink?.test(label));
    const decides = offers(DECIDES, LINK_DECIDES);
    const acknowledges = offers(ACKNOWLEDGES, LINK_ACKNOWLEDGES);
    const isOnCookies = cookies.test(text);
    if (isOnCookies && buttons.length && NAMED_SURELY.test(name)) return true;
    if (!decides && !(isOnCookies && (acknowledges || offers(CLOSES)))) return false;
    const stated = (statement ??= statementPattern()).exec(text);
    const sentences = isOnCookies ? text.split(/[.!?]\s|[。\n]/).filter((sentence) => topic.test(sentence)) : [text];
    const signs = [
      stated,
      decides || (stated && (acknowledges || /^[.!]/.test(text.slice(stated.index + stated[0].length)))),
      offers(DECIDES_ON_ALL, DECIDES_ON_ALL),
      TERM.test(text),
      NAMED.test(name) || sentences.some((sentence) => THE_WEB.test(sentence.split(topic).join(" "))),
    ];
    return signs.filter(Boolean).length >= 2;
  },
};
