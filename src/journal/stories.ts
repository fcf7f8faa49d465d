import { type Static, Type } from 'typebox'
import type { Repository } from '../git/repository/repository.js'
import { sharedDocument } from './following.js'
import { checkerOf } from './storage.js'

const MOST_REFUSALS = 300
/** So that one caller in a loop cannot push out the refusals of others. */
const MOST_REFUSALS_OF_ONE = 100
const MOST_PULLS = 1000
const LONGEST_TEXT = 1500

const Refused = Type.Object({
  time: Type.String(),
  principal: Type.String(),
  tool: Type.String(),
  remote: Type.String(),
  ref: Type.String(),
  commit: Type.Union([Type.String(), Type.Null()]),
  rule: Type.String(),
  /** Redacted. */
  text: Type.String(),
  /** How often it was tried. `time` is that of the last try. */
  tries: Type.Integer(),
})
export type Refused = Static<typeof Refused>

const KnownPull = Type.Object({
  number: Type.Integer(),
  branch: Type.String(),
  base: Type.String(),
  head: Type.String(),
  /** Redacted. */
  title: Type.String(),
  url: Type.String(),
  state: Type.Enum(['open', 'closed', 'merged']),
  opened: Type.String(),
  /** The principal that opened it, or else its author on the host. */
  by: Type.String(),
  /** When it was closed or merged, or else when the gateway learnt that. */
  ended: Type.Optional(Type.String()),
})
export type KnownPull = Static<typeof KnownPull>

/** The latest pushes that were refused, oldest first. They leave no operation. */
export const refusals = sharedDocument('refusals.json', checkerOf(Type.Object({ all: Type.Array(Refused) })), {
  all: [],
})

/** The pull requests of the repository's tasks, as the gateway last saw them. */
export const knownPulls = sharedDocument('pull-requests.json', checkerOf(Type.Object({ all: Type.Array(KnownPull) })), {
  all: [],
})

export function noteRefusals(repo: Repository, refused: Omit<Refused, 'time' | 'tries'>[]): Promise<void> {
  const keyOf = ({ principal, remote, ref, commit, rule }: (typeof refused)[number]): string =>
    JSON.stringify([principal, remote, ref, commit, rule])
  return refusals.update(repo, ({ all }) => {
    const byKey = new Map(all.map((one) => [keyOf(one), one]))
    for (const one of refused.slice(0, MOST_REFUSALS_OF_ONE)) {
      const tries = (byKey.get(keyOf(one))?.tries ?? 0) + 1
      const text = one.text.length > LONGEST_TEXT ? `${one.text.slice(0, LONGEST_TEXT)}…` : one.text
      byKey.delete(keyOf(one))
      byKey.set(keyOf(one), { ...one, text, tries, time: new Date().toISOString() })
    }
    const own = [...byKey.values()].filter(({ principal }) => principal === refused[0]?.principal)
    for (const old of own.slice(0, -MOST_REFUSALS_OF_ONE)) byKey.delete(keyOf(old))
    return { all: [...byKey.values()].slice(-MOST_REFUSALS) }
  })
}

/** Who opened a pull request stays as it was first noted. */
export function notePull(repo: Repository, pull: KnownPull): Promise<void> {
  return knownPulls.update(repo, ({ all }) => {
    const known = all.find(({ number }) => number === pull.number)
    const ended = pull.state === 'open' ? undefined : (known?.ended ?? pull.ended ?? new Date().toISOString())
    const now = { ...pull, by: known?.by ?? pull.by, ended }
    return { all: known ? all.map((one) => (one === known ? now : one)) : [...all, now].slice(-MOST_PULLS) }
  })
}
