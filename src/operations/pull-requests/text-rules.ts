import { GatewayError } from '../../errors.js'
import type { WriteContext } from '../context.js'

/**
 * The rules for text that goes out, by the name of each text. Commits are held to the known formats of secrets alone.
 * The operator's own patterns count here too, since prose is easy to reword.
 */
export function requireSendable({ findSecrets }: WriteContext, texts: Record<string, string | undefined>): void {
  for (const [name, text = ''] of Object.entries(texts)) {
    const refuse = (at: number, problem: string): GatewayError =>
      new GatewayError(
        'check_failed',
        `Nothing was sent: line ${text.slice(0, at).split('\n').length} of the ${name} holds ${problem}`,
      )
    const secret = findSecrets(text).find(({ sure, kind }) => sure || kind === 'CUSTOM')
    if (secret) throw refuse(secret.start, `a secret (${secret.kind}). Take it out.`)
    const marker = text.search(/<REDACTED:[A-Z_]+>/)
    if (marker >= 0)
      throw refuse(
        marker,
        'a redaction marker, which would replace what it hides. Leave that text as it is, or reword it.',
      )
  }
}

export function requireWords(what: string, text: string | undefined): asserts text is string {
  if (!text?.trim()) throw new GatewayError('invalid_value', `The ${what} is empty.`)
}
