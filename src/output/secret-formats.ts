export interface Secret {
  start: number
  end: number
  kind: string
  /** A key or token format, rather than a guess from a name or a position. */
  sure: boolean
  /** For a guess: where the value starts, behind the name that gave it away. */
  valueAt?: number
}

// What may stand before a token that a longer word could hold: a boundary, a patch's minus sign, or an escape.
const BEFORE = String.raw`(?:^|[^\w-]|(?:^|[\n\t:])[-+ ]?-|\\[nrt]|%[0-9A-F]{2})`

// Each pattern repeats only single classes, and none can fail twice over one long word, so matching is linear.
const TOKEN_FORMATS: [kind: string, pattern: string][] = [
  ['AWS_KEY', '(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}(?![A-Z0-9])'],
  ['GH_TOKEN', String.raw`gh[pousr]_[A-Za-z0-9]{36,}|github_pat_\w{20,}`],
  ['JWT', String.raw`eyJ(?<=${BEFORE}eyJ)[\w-]{4,}\.[\w-]{4,}\.[\w-]*`],
  ['API_KEY', String.raw`sk-(?<=${BEFORE}sk-)(?:(?:proj|ant)-[\w-]{20,}|(?=[\w-]{0,80}[A-Za-z0-9]{20})[\w-]{20,})`],
  ['SLACK_TOKEN', 'xox[baprs]-[A-Za-z0-9-]{10,}'],
  ['STRIPE_KEY', '[sr]k_live_[A-Za-z0-9]{24,}'],
  ['GITLAB_TOKEN', String.raw`gl(?:pat|ptt|rt|dt)-[\w-]{20,}`],
  ['GATEWAY_TOKEN', 'gmg_[0-9a-f]{64}'],
  ['NPM_TOKEN', 'npm_[A-Za-z0-9]{20,}'],
  ['PYPI_TOKEN', String.raw`pypi-(?=[\w-]{0,40}[A-Za-z0-9]{16})[\w-]{16,}`],
  ['AZURE_KEY', '(?:Account|SharedAccess)Key=[A-Za-z0-9+/]{20,}=*|sig=(?<=[?&;]sig=)[A-Za-z0-9%+/]{20,}=*'],
]
const TOKENS = new RegExp(TOKEN_FORMATS.map(([, pattern]) => `(${pattern})`).join('|'), 'g')

/** Tokens whose format gives them away. */
export function* findTokens(text: string): Generator<Secret> {
  for (const match of text.matchAll(TOKENS)) {
    const [kind = ''] = TOKEN_FORMATS[match.indexOf(match[0], 1) - 1] ?? []
    yield { start: match.index, end: match.index + match[0].length, kind, sure: true }
  }
  // An Azure DevOps token has 84 characters, with its mark near the end.
  for (const { index, 0: end, 1: front = '' } of text.matchAll(
    /AZDO(?<=([A-Za-z0-9]{75,76})AZDO)[A-Za-z0-9]{4,5}\b/g,
  )) {
    yield { start: index - front.length, end: index + end.length, kind: 'AZURE_KEY', sure: true }
  }
}

const AUTHORIZATION =
  /authorization["']?[ \t]{0,4}[:=,][ \t]{0,4}["'`]?(?:(?:bearer|basic|token)[ \t]{1,4}([\w.~+/-]{4,}=*)|(?:digest|hoba|mutual|aws4-hmac-sha256)[ \t]{1,4}\w{1,32}=[^\r\n]*)/gi
const USER_INFO = /:\/\/([^\s/@:"'`<>]{0,256})(?::([^\s/"'`<>]{1,512}))?@(?=[\w[])/g

/** Credentials that their place gives away: an `Authorization` header, or the front of a URL. */
export function* findTransportCredentials(text: string): Generator<Secret> {
  for (const { index, 0: header, 1: value } of text.matchAll(AUTHORIZATION)) {
    if (value && /^(tokens?|auth|authentication|scheme|header|credentials)\.?$/i.test(value)) continue
    const end = index + header.length
    yield { start: index, end, kind: 'AUTH_HEADER', sure: false, ...(value && { valueAt: end - value.length }) }
  }
  for (const { index, 0: front, 1: user = '', 2: password } of text.matchAll(USER_INFO)) {
    const secret = password === undefined ? user.length >= 20 && /^[\w-]+$/.test(user) : !/^(\$|%s|\{)/.test(password)
    if (secret) yield { start: index + 3, end: index + front.length - 1, kind: 'URL_CREDENTIALS', sure: false }
  }
}
