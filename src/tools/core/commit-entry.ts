import type { Commit } from '../../git/log.js'
import { hangingIndent } from '../../output/text.js'

/** Continuation lines are indented, so that a message cannot fake an entry. */
export function commitEntry({ id, authorName, authorEmail, authorDate, message }: Commit): string {
  const author = hangingIndent(`${authorName} <${authorEmail}>`)
  return `Commit: ${id}\nAuthor: ${author}\nDate: ${authorDate}\nMessage: ${hangingIndent(message.trimEnd())}\n`
}
