import { type Static, Type } from 'typebox'
import type { Repository } from '../git/repository/repository.js'
import { withSharedState } from './locks.js'
import { checkerOf, journalPath, readDocument, writeDocument } from './storage.js'

const VERSION = 1
const Text = Type.Optional(Type.String())

/** A document that several writes change, each under the lock of the shared state. */
export function sharedDocument<Document extends object>(
  name: string,
  check: (value: unknown) => Document,
  empty: Document,
) {
  const read = (repo: Repository): Document => readDocument(journalPath(repo, name), { [VERSION]: check }) ?? empty
  const update = (repo: Repository, change: (now: Document) => Partial<Document>): Promise<void> =>
    withSharedState(repo, () => {
      const now = read(repo)
      const next = { ...now, ...change(now) }
      if (JSON.stringify(now) !== JSON.stringify(next)) writeDocument(journalPath(repo, name), VERSION, next)
    })
  return { read, update }
}

const FollowingSchema = Type.Object({
  /** The remote's branch that the clone follows, and its tip at the last scheduled fetch. */
  branch: Text,
  tip: Text,
  /** The branch that the gateway last put the checkout on. Any other is a caller's choice. */
  placedOn: Text,
  /** Whether the last scheduled fetch failed. */
  failing: Type.Optional(Type.Boolean()),
  /** The commit whose submodules were last updated, the paths of those that exist, and why any was left behind. */
  submodules: Type.Optional(
    Type.Object({ head: Type.String(), paths: Type.Array(Type.String()), problems: Type.Array(Type.String()) }),
  ),
})

/** What a managed clone follows. Every read of the clone looks at it, so it stays small. */
export const following = sharedDocument<Static<typeof FollowingSchema>>(
  'following.json',
  checkerOf(FollowingSchema),
  {},
)

const TagsSchema = Type.Object({
  /** The remote's tags at the last scheduled fetch, by full name. */
  remote: Type.Optional(Type.Record(Type.String(), Type.String())),
  /** The tags that were made in the clone, and that the remote lacks or has elsewhere. */
  own: Type.Record(Type.String(), Type.String()),
  /** The newest entry of the log that was read to tell so. */
  lastOperation: Text,
})

export const knownTags = sharedDocument<Static<typeof TagsSchema>>('tags.json', checkerOf(TagsSchema), { own: {} })

const PurgedSchema = Type.Object({ commits: Type.Array(Type.String()) })

/** The commits that a force-push took off a branch of the remote, for as long as git has them. */
export const purged = sharedDocument<Static<typeof PurgedSchema>>('purged.json', checkerOf(PurgedSchema), {
  commits: [],
})
