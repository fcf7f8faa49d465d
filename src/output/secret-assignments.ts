import type { Secret } from './secret-formats.js'

const NAME_END =
  /(token|secret|pass(?:word|wd|phrase)|credentials?|pat|(?:api|private|encryption|signing|secret|access)[_ -]?key(?:_id)?)(\\?["']?[ \t]{0,40}(?::=|=>|[:=])[ \t]{0,40})/gi
const QUOTED = /(\\?["'`])([^\r\n]{0,512}?)\1/y
const BARE = /["'`]?([^\s"'`]{1,512})/y
const REST = /[^\s"'`]*/y
const PLACEHOLDER =
  /^[%<{[*]|^\$(?!\w{1,10}\$)|\$\{|\{\{|^urn:|^(?:(x|\W)\1*|true|false|null|none|undefined|include|same-origin)$/i
const WORD = /^[A-Za-z]{1,24}$/
/** What shows a plain word to be a variable: a closing brace or an operator behind it. */
const MORE_CODE = / (?:[})]|(?:\+|\|\||\?\?) )/y
const TYPE_NAME = /^(string|number|boolean|required|optional|readonly|function|callable|undefined|unknown)\b/i

/** `password = "..."` and its kin. The name is only a hint, so a value that reads like code stays. */
export function* findAssignments(text: string): Generator<Secret> {
  const names = new RegExp(NAME_END)
  for (let match = names.exec(text); match; match = names.exec(text)) {
    const { index, 1: keyword = '', 2: operator = '' } = match
    const prefix = /\w*$/.exec(text.slice(Math.max(0, index - 48), index))?.[0] ?? ''
    // `pat` is a pattern and `Pat` a person; `PAT` and `github_pat` are tokens.
    if (/^pat$/i.test(keyword) && !prefix.endsWith('_') && !(keyword === 'PAT' && !/[A-Z]$/.test(prefix))) continue
    const end = secretValueEnd(text, names.lastIndex, prefix + keyword, operator)
    if (end === undefined) continue
    const start = index - prefix.length
    // In a method, a string would have quotes.
    const isField = /\b(self|this)\.$/.test(text.slice(Math.max(0, start - 6), start))
    if (isField && WORD.test(text.slice(names.lastIndex, end))) continue
    const quotedName = /^["']/.test(operator) && text[start - 1] === operator[0]
    const valueAt = names.lastIndex + (/^\\?["'`]/.exec(text.slice(names.lastIndex, end))?.[0].length ?? 0)
    yield { start: quotedName ? start - 1 : start, end, kind: 'SECRET_KV', sure: false, valueAt }
    names.lastIndex = end
  }
}

function secretValueEnd(text: string, from: number, name: string, operator: string): number | undefined {
  const isPassword = /pass(word|wd|phrase)$/i.test(name)
  QUOTED.lastIndex = from
  const quoted = QUOTED.exec(text)?.[2]
  if (quoted !== undefined) {
    const isProse =
      /\s/.test(quoted) && !/passphrase$/i.test(name) && !(isPassword && /^\S+( \S+)+[^\s:.]$/.test(quoted))
    const isSecret = quoted.length >= (isPassword ? 4 : 8) && !isProse && !PLACEHOLDER.test(quoted)
    return isSecret ? QUOTED.lastIndex : undefined
  }
  BARE.lastIndex = from
  const bare = BARE.exec(text)?.[1]
  if (bare === undefined || bare.length < (isPassword && /\d/.test(bare) ? 4 : 8)) return undefined
  const isSetting = operator === '=' && name === name.toUpperCase()
  // A string too long for `QUOTED` is still no code.
  const isLongString = BARE.lastIndex - from > 512
  if (PLACEHOLDER.test(bare) || (!isLongString && readsLikeCode(bare, isSetting))) return undefined
  MORE_CODE.lastIndex = BARE.lastIndex
  // `{ password: word }` may as well be YAML, and people do choose plain words as passwords.
  const mayBeYaml = isPassword && operator.includes(':')
  if (!isSetting && !mayBeYaml && WORD.test(bare) && MORE_CODE.test(text)) return undefined
  REST.lastIndex = BARE.lastIndex
  REST.test(text)
  return REST.lastIndex
}

function readsLikeCode(value: string, isSetting: boolean): boolean {
  // One AWS secret key in 64 starts like a path, and many a password like an operator.
  if (/^(?=.*\d)(?=.*[A-Z])\/[A-Za-z0-9+/]{39}$|^[&!@][A-Za-z]+\d{3,}\W?$/.test(value)) return false
  if (/^[=:>&!(/~@\\]|^\.\.?\/|^https?:/.test(value) && !isSetting) return true
  if (/^[A-Za-z_][\w.?!]*(\(|\[|<\w|->|::)/.test(value) || TYPE_NAME.test(value)) return true
  if (isSetting) return false
  const [, identifier, closer] = /^([A-Za-z_][\w.?]*?)([;,)\]}:.]*)$/.exec(value) ?? []
  if (identifier === undefined) return false
  if (/^[A-Za-z_]+\d{0,2}(\??\.[A-Za-z_]+\d{0,2})+$/.test(identifier)) return true
  return (
    !/\d/.test(identifier) && (closer !== '' || (identifier.length < 32 && /_|[a-z]{2}[A-Z][a-z]{2}/.test(identifier)))
  )
}
