import { GatewayError } from '../errors.js'
import { mergeBase } from './merge-base.js'
import type { Repository } from './repository/repository.js'
import { requirePlain, resolveCommit } from './revisions.js'

/** `a`, `a..b` or `a...b`, with commit ids for the names. */
export type Range = { to: string; from?: undefined } | { to: string; from: string; symmetric: boolean }

export async function resolveRange(repo: Repository, text: string, what: string): Promise<Range> {
  requirePlain(what, text)
  const expanded = text.endsWith('^!') ? `${text.slice(0, -2)}^..${text.slice(0, -2)}` : text
  const [, from, dots, to] = /^(.*?)(\.\.\.?)(.*)$/.exec(expanded) ?? []
  if (!dots) return { to: await resolveCommit(repo, text, what) }
  const side = (name: string | undefined): Promise<string> => resolveCommit(repo, name || 'HEAD', what)
  return { from: await side(from), to: await side(to), symmetric: dots === '...' }
}

/** What `git log` takes. */
export function walkOf(range: Range): string[] {
  return [range.from === undefined ? range.to : `${range.from}${range.symmetric ? '...' : '..'}${range.to}`]
}

/** What `git diff` takes. */
export async function sidesOf(repo: Repository, range: Range): Promise<string[]> {
  if (range.from === undefined) return [range.to]
  return [range.symmetric ? await requireMergeBase(repo, range.from, range.to) : range.from, range.to]
}

export async function requireMergeBase(repo: Repository, one: string, other: string): Promise<string> {
  const base = await mergeBase(repo, one, other)
  if (base) return base
  const hint = repo.layout.shallow
    ? " in this shallow clone. 'git fetch --unshallow' deepens it"
    : ': their histories are unrelated'
  throw new GatewayError('wrong_state', `The two revisions have no common ancestor${hint}.`)
}
