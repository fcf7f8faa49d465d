import { GatewayError } from '../../errors.js'
import { remoteBranchesNamed } from '../../git/branch.js'
import { findObject } from '../../git/caches/resolver.js'
import { requireMessage } from '../../git/commit.js'
import { branchRef, listRefs, requireRefName } from '../../git/refs.js'
import type { Repository } from '../../git/repository/repository.js'
import { findCommit, resolveCommit } from '../../git/revisions.js'
import { createAnnotatedTag } from '../../git/tag.js'
import { applyChanges } from '../../journal/steps.js'
import type { Plan } from '../../writes/plan.js'

/** Annotated when it has a message. The result is the tagged commit. */
export async function planTag(
  repo: Repository,
  name: string,
  revision: string,
  message?: string,
): Promise<Plan<string>> {
  requireRefName('tag name', name)
  const ref = `refs/tags/${name}`
  // Git prefers a tag to a branch of the same spelling, so this one would stand in for the branch everywhere.
  const spellings = [ref, branchRef(name), `refs/${name}`, `refs/remotes/${name}`, `refs/remotes/${name}/HEAD`]
  const [taken] = [...(await listRefs(repo, spellings)), ...(await remoteBranchesNamed(repo, name))]
  if (taken?.name === ref) throw new GatewayError('wrong_state', `tag already exists: ${name}`)
  if (taken) throw new GatewayError('wrong_state', `A tag may not take a branch's name: ${taken.name} exists.`)
  const commit = await resolveCommit(repo, revision)
  if (message !== undefined) {
    requireMessage(message)
    repo.requireIdentity()
  }
  return {
    changes: { refs: [ref] },
    async apply(operation) {
      if (message === undefined)
        await applyChanges(operation, [{ kind: 'ref', name: ref, before: null, after: commit }], 'tag')
      else {
        // Only `git tag` can sign. It refuses a name that is taken, but does not say which object it made.
        await createAnnotatedTag(repo, name, commit, message)
        const tag = await findObject(repo, ref)
        if (tag?.type === 'tag' && (await findCommit(repo, tag.id)) === commit)
          await operation.claim([{ kind: 'ref', name: ref, before: null, after: tag.id }])
      }
      return commit
    },
  }
}
