import { isPlaceholder, isReference, looksRandom, wordsOf } from './secret-values.js'

/**
 * How much a name promises. People choose a `password` or a `secret`, so words count there. A `token` is mostly
 * generated. A `hint`, such as `key`, names so many other things that only random text counts.
 */
export type Strength = 'password' | 'secret' | 'token' | 'hint'

export interface Assignment {
  name: string
  strength: Strength
  value: string
  /** `bare` may be a variable. `setting` has no quotes either, but stands in `NAME=value`, where text needs none. */
  form: 'quoted' | 'bare' | 'setting'
  operator: string
  /** Whether a comma, a bracket or an operator follows. */
  inCode: boolean
}

const STRENGTHS: [Strength | undefined, RegExp][] = [
  [
    undefined,
    /\b(?:public|pub|publishable|site|cache|primary|foreign|sort|partition|row|idempotency|host|gpg|socket) ?key\b|\b(?:page|next|continuation|public key) token$/,
  ],
  [
    'password',
    /(?:pass ?(?:word|wd|phrase)|\b(?:db|database|smtp|mail|mysql|pg|redis|admin|root|user|ftp|auth|proxy|ldap|store|key|require) ?(?:pass|pwd|pw))$/,
  ],
  ['secret', /secret(?: ?key(?: base)?)?$/],
  ['token', /(?:token|credentials?|\w pat|(?:api|private|encryption|signing|access|auth|master) ?key|access key id)$/],
  [
    undefined,
    /\b(?:ids?|names?|ur[il]|path|file|dir|type|hash|digest|sha|checksum|fingerprint|pattern|regexp?|format|chars|alphabet|length|size|version|at)(?: \d+)?$/,
  ],
  [
    'hint',
    /\b(?:pass(?:word|wd|phrase|code)?s?|pwd?|secrets?|tokens?|credentials?|creds|(?:api|app|license)?keys?|auth|authorization|salt)\b(?: \w+){0,2}$/,
  ],
]

export function strengthOf(name: string): Strength | undefined {
  // `pat` is a pattern and `Pat` a person.
  if (name === 'PAT') return 'token'
  // `Pwd` is how a connection string spells it, and `PWD` a folder.
  if (/^(?:[A-Z\d_]+_(?:PASS|PW)|Pwd)$/.test(name)) return 'password'
  const words = wordsOf(name).join(' ')
  return STRENGTHS.find(([, pattern]) => pattern.test(words))?.[0]
}

const VERSION = /^[~^v]?\d{1,3}\.\d{1,3}\.\d{1,3}(?:-|$)/
const KEYWORD =
  /^(?:(.)\1*(?<=\W|x)|true|false|null|none|nil|undefined|include|same-origin|str|string|text|bytes|number|bool(?:ean)?|required|optional|nullable|readonly|function|callable|unknown|hashed|hidden|empty|disabled|enabled|default|inherit|await|lambda|aws4-hmac-sha256)\W?$/i
const LOCATION = /^(?:[a-z]+:\/\/|\.{0,2}\/|~\/|[A-Z]:\\)|\.(?:pem|key|json|txt|ya?ml|p12|jks|html?|crt)$/
/** Digits that belong to the name of a technique, and so say nothing. */
const TECHNICAL = /(?:oauth|sha|md|base|utf|u?int|aes|rsa|pkcs|argon|ed|ec)[_-]?\d+|x509|2fa|(?<![a-z])[sv]\d(?!\d)/gi
const SECRET_WORD = /pass(?:word|wd|phrase)|secret|token|credential|(?<![a-z])(?:key|pass|pwd)(?![a-z])/i
/** A name for a screen, an action or a message about a password. */
const ABOUT_ONE =
  /^(?:confirm|change|changed|forgot|forgotten|reset|enter|show|hide|repeat|retype|invalid|wrong|incorrect|missing|update|edit|label|error|err|msg|route|action|event|field|param|header|type|column|attr)$/
/** In Helm and Kubernetes, such a setting names an object that holds secrets, or one of its keys. */
const NAMES_ONE = /\b(?:existing|external|pull|tls|cert(?:ificate)?|from|k8s|kubernetes)(?: \w+){0,2} secrets?\b/
const OBJECT_NAME = /^[a-z][a-z\d]*(?:[-._][a-z\d]+)*$/
const SENTENCE = /^[^a-z\d]|[.:!?]$|[(){}=+,|]|\b(?:a|an|is|are|the|to|not|be|must|of|for|or|in|de|la|no|new)\b/

/** Whether the value is a secret itself, and not code, a label, a constant, a route or a placeholder. */
export function isSecret(assignment: Assignment): boolean {
  const { strength, value, form } = assignment
  if (value.length < (strength === 'password' ? 4 : 8)) return false
  if (KEYWORD.test(value) || VERSION.test(value) || isReference(value) || isPlaceholder(value)) return false
  if (OBJECT_NAME.test(value) && NAMES_ONE.test(wordsOf(assignment.name).join(' ')) && !/[a-z\d]{20}/.test(value))
    return false
  // One AWS secret key in 64 starts like a path.
  if (LOCATION.test(value) && !(/^[A-Za-z0-9+/]+=*$/.test(value) && looksRandom(value, 24))) return false
  if (form !== 'quoted' && isCode(assignment)) return false
  if (strength === 'hint') return isBeyondDoubt(assignment)
  if (looksRandom(value, 12)) return true
  // In `"Password: " + answer`, the quote ends a string. A number named `token` is a counter.
  if (/^[\s),;]/.test(value) || (strength === 'token' && /^\d+$/.test(value))) return false
  const hasDigits = /\d/.test(value.replace(TECHNICAL, ''))
  if (/[ \t]/.test(value)) return isPassphrase(assignment)
  if (/[^!-~]/.test(value)) return /[A-Za-z]\d|\d\d/.test(value) && strength === 'password'
  if (/^\^|\\[dws]|\][*+]|\w\|\w|^[a-z_]+:\d+$/.test(value)) return false
  return hasDigits || areSecretWords(assignment)
}

function isBeyondDoubt({ name, value }: Assignment): boolean {
  if (/[\\[(].*[\])]|&[lg]t\b/.test(value) || (/^key$/i.test(name) && /[^\w+/=-]/.test(value))) return false
  if (strengthOf(name) === 'password' && /^[A-Za-z]{4,}\d{3,}\W?$/.test(value)) return true
  return looksRandom(value, /pass|pw/i.test(name) ? 10 : 16)
}

function isCode({ value, form, inCode, operator, strength }: Assignment): boolean {
  // Many a generated password has a bracket or starts like an operator.
  if (
    !inCode &&
    looksRandom(value, 12) &&
    /\d/.test(value) &&
    !/^[\w.$]+[([].*[\])(,]$|^[a-z_]+(\.[a-z_]+)+/.test(value)
  )
    return false
  if (/^[&!@][A-Za-z]+\d{3,}\W?$/.test(value)) return false
  if (/^[$@]?[A-Za-z_][\w.?!]*(?:[([{]|<[\w&(]|->|::)/.test(value)) return true
  if (form === 'setting') return false
  if (/^\d+$/.test(value)) return inCode
  if (/^[-=:>&!(~@\\*[{<%|+]|^[A-Za-z_]+\d{0,2}(?:[?!&]?\.[A-Za-z_]\w*)+[?!]?$/.test(value)) return true
  if (!/^[A-Za-z_]\w*[?!.:]?$/.test(value) || looksRandom(value, 12)) return false
  const identifier = value.replace(TECHNICAL, '_')
  if (/\d/.test(identifier))
    return !/\d{3}/.test(identifier) && (inCode || SECRET_WORD.test(value.replace(/^password\d+$/i, '')))
  // `{ password: word }` may as well be YAML, and people do choose plain words as passwords.
  if (strength === 'password' && operator.startsWith(':') && /^[a-z]{12,}$/.test(value)) return SECRET_WORD.test(value)
  if (inCode || /_|[a-z][A-Z]|\W$/.test(value) || value.length < 8) return true
  return value.length < 15 && (strength === 'token' || /[ \t]:?=/.test(operator))
}

function isPassphrase({ name, strength, value }: Assignment): boolean {
  if (strength === 'token' || /[^ -~]/.test(value) || SECRET_WORD.test(value) || isAboutOne(name)) return false
  return /passphrase$/i.test(name) || (!SENTENCE.test(value) && (value.split(' ').length > 2 || /\d/.test(value)))
}

function areSecretWords({ name, strength, value }: Assignment): boolean {
  const words = wordsOf(value)
  if (words.length === 0 || isAboutOne(name) || wordsOf(name).join('').includes(words.join(''))) return false
  if (/^(?:my|super|top|very)/i.test(value) && strength !== 'token') return true
  if (words.length > 1) {
    // A translated label keeps the product's name: `shop_password` is "Shop-Passwort".
    const echoesName = wordsOf(name).some((word) => word.length > 3 && words.includes(word))
    return strength !== 'token' && !echoesName && !SECRET_WORD.test(value) && !/^[A-Z_]+$|[./:#]/.test(value)
  }
  // One capitalised word is a label, in whatever language.
  if (/^[A-Z][a-z]+\W?$/.test(value) && name !== name.toUpperCase()) return false
  return strength !== 'token' || value.length >= 12
}

const isAboutOne = (name: string): boolean => wordsOf(name).some((word) => ABOUT_ONE.test(word))
