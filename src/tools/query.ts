import { Type } from 'typebox'
import { GatewayError } from '../errors.js'

export const Query = Type.String({ minLength: 1, maxLength: 1000, description: 'Exact text within one line' })

export function requireOneLine(query: string): void {
  if (/[\n\0]/.test(query)) throw new GatewayError('invalid_value', 'Invalid query: it must fit on one line.')
}

/** Said of every empty search. Said only of one that matched in a secret, it would spell the secret out. */
export const SECRETS_NOT_SEARCHED = 'Text inside secrets is never searched.'
export const TAKEN_LITERALLY = 'That looks like a regular expression, but it was taken as exact text.'

export function looksLikeRegex(query: string): boolean {
  return /\||\.[*+?]|\\[\w.()[]|^\^|\$$|\[.+\]|\(\?|[\w)][*+?]|\{\d/.test(query)
}

/** Why a search that found nothing may have been read otherwise than it was meant. */
export function slipsIn(query: string, regex: boolean): string[] {
  if (!regex) return looksLikeRegex(query) ? [`${TAKEN_LITERALLY} Pass regex: true.`] : []
  return /\\[<>]/.test(query) ? ["In RE2, \\< and \\> are those characters. For a word's edge, write \\b."] : []
}
