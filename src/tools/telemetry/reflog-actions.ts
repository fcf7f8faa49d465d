import { isIntermediateStep } from '../../git/files/reflog.js'

export interface Action {
  type: string
  detail: string
  /** Both are set for a checkout. */
  from: string | null
  to: string | null
}

const VERBS = ['checkout', 'rebase', 'commit', 'reset', 'merge', 'stash']

/** Reads a reflog message such as `commit (amend): Fix the parser`. */
export function parseAction(message: string): Action {
  const colon = message.indexOf(':')
  if (colon < 0) return { type: 'unknown', detail: '', from: null, to: null }
  const label = message.slice(0, colon)
  const detail = message.slice(colon + 1).trim()
  const [, from, to] = (label === 'checkout' && /^moving from (\S+) to (.+)$/s.exec(detail)) || []
  if (from && to) return { type: 'checkout_branch', detail, from, to }
  const verb = VERBS.find((known) => known === label.split(' ')[0])
  return { type: label === 'commit (amend)' ? 'amend' : (verb ?? label), detail, from: null, to: null }
}

/** False for an entry that only repeats its commit, for one step of a rebase, and for the reset inside a stash. */
export function isWorthTelling(message: string): boolean {
  return parseAction(message).type !== 'commit' && !isIntermediateStep(message) && message !== 'reset: moving to HEAD'
}
